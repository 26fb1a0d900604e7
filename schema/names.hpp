// Finding an op's declarations by name.
#pragma once

#include <opdock/schema.hpp>

namespace opdock {

/// The place of the item called `name`, or -1.
template <class Named>
int index_of(const std::vector<Named>& items, std::string_view name) {
  for (size_t i = 0; i < items.size(); ++i) {
    if (items[i].name == name) return int(i);
  }
  return -1;
}

template <class Named>
std::vector<std::string> names_of(const Named& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

/// "x", or "xs[2]" for an item of a variadic argument.
std::string label_of(const ArgSchema& argument, size_t item);

}  // namespace opdock
