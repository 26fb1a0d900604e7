#pragma once

#include <opdock/schema.hpp>

namespace opdock {

/// The outputs, each after those that its formula uses. Leaves out any that wait for themselves.
std::vector<size_t> formula_order(const OpSchema& op);

}  // namespace opdock
