#include <algorithm>
#include <cmath>

#include "cli/check/events.hpp"
#include "cli/elements.hpp"

namespace opdock::cli {
namespace {

constexpr size_t most_combinations = 256;

/// `like`, filled with each edge value in turn.
Tensors edge_tensors(const OpSchema& op, const ArgSchema& input, const Tensor& like) {
  const DType dtype = like.dtype();
  std::vector<double> values;
  if (is_integer(dtype)) values = {0, 1};
  if (is_integer(dtype) && dtype != DType::uint8) {
    values.insert(values.end(), {-1, double(integer_limits(dtype).first)});
  }
  if (is_floating(dtype) && op.pattern != Pattern::general) values = {0, NAN, INFINITY, -INFINITY};
  if (const auto range = op.check.ranges.find(input.name); range != op.check.ranges.end()) {
    std::erase_if(values, [&](double value) {
      return !(value >= range->second.first && value <= range->second.second);
    });
  }
  Tensors tensors;
  for (const double value : values) {
    const Tensor& tensor = tensors.emplace_back(Tensor::empty(like.shape(), dtype));
    for (int64_t at = 0; at < tensor.size(); ++at) set_real(tensor, at, value);
  }
  return tensors;
}

}  // namespace

void try_edge_values(const Op& op, const Case& start, const Tell& tell) {
  const OpSchema& schema = *op.schema;
  std::vector<Case> cases = {start};
  // Each earlier combination with each value, and past the limit only the first one.
  const auto extend = [&](const auto& values, const auto& set) {
    const size_t count = cases.size() * values.size() > most_combinations ? 1 : cases.size();
    for (size_t earlier = 0; earlier < count; ++earlier) {
      for (const auto& value : values) {
        Case changed = cases[earlier];
        set(changed, value);
        cases.push_back(std::move(changed));
      }
    }
  };
  for (size_t index = 0; index < start.inputs.size(); ++index) {
    for (size_t item = 0; item < start.inputs[index].size(); ++item) {
      extend(edge_tensors(schema, schema.inputs[index], start.inputs[index][item]),
             [&](Case& test, const Tensor& tensor) { test.inputs[index][item] = tensor; });
    }
  }
  for (size_t index = 0; index < start.attrs.size(); ++index) {
    if (schema.attrs[index].type != AttrType::int_) continue;
    extend(Shape{0, -1}, [&](Case& test, int64_t value) { test.attrs[index] = value; });
  }
  for (const Case& test : std::span(cases).subspan(1)) {
    tell(Event::about(Event::Kind::edge_step, {"", "running forward"}, schema, test));
    try {
      run_forward(op, test, {});
    } catch (const Error&) {
      continue;  // an error is a fine answer to these
    }
  }
}

}  // namespace opdock::cli
