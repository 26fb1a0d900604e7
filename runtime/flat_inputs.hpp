#pragma once

#include <opdock/schema.hpp>

namespace opdock {

/// How many of `total` entries in a flat list go to each input of `op`. A single input takes one,
/// while any are left. Variadic inputs have the `list_sizes`; with null they share equally what the
/// required inputs, and the optional ones before the last list, leave. Throws a type error.
void count_flat_inputs(const OpSchema& op, size_t total, const int64_t* list_sizes,
                       std::span<size_t> counts);

}  // namespace opdock
