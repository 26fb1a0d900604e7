#include "schema/formula_order.hpp"

#include <unordered_map>

namespace opdock {

std::vector<size_t> formula_order(const OpSchema& op) {
  std::unordered_map<std::string_view, size_t> places;
  for (size_t output = 0; output < op.outputs.size(); ++output) {
    places.emplace(op.outputs[output].name, output);
  }
  std::vector<std::vector<size_t>> users(op.outputs.size());
  std::vector<size_t> awaited(op.outputs.size()), order;
  for (size_t output = 0; output < op.outputs.size(); ++output) {
    if (const std::optional<Expression>& formula = op.outputs[output].formula) {
      for (const std::string& name : names_in(formula->root)) {
        const auto used = places.find(name);
        if (used == places.end()) continue;
        users[used->second].push_back(output);
        ++awaited[output];
      }
    }
    if (awaited[output] == 0) order.push_back(output);
  }
  for (size_t next = 0; next < order.size(); ++next) {
    for (const size_t user : users[order[next]]) {
      if (--awaited[user] == 0) order.push_back(user);
    }
  }
  return order;
}

}  // namespace opdock
