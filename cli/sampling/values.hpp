// Random inputs for a planned call.
#pragma once

#include "cli/arguments.hpp"
#include "cli/sampling/call_plan.hpp"

namespace opdock::cli {

/// Where the values lie, for inputs without `check.ranges`.
struct Domain {
  enum class Indices : uint8_t { shuffled, ascending, zeros };

  double low, high;
  Indices indices;
};

/// To try in turn until an op takes one: any sign, positive, below 1, above 1.
inline constexpr std::array<Domain, 4> usual_domains = {{
    {-2, 2, Domain::Indices::shuffled},
    {0.25, 2, Domain::Indices::shuffled},
    {0.05, 0.95, Domain::Indices::ascending},
    {1.1, 3, Domain::Indices::zeros},
}};

/// Whether a general op's input can only be an integer, and so likely holds indices or lengths.
bool holds_indices(const OpSchema& op, const ArgSchema& input);

Tensor random_reals(Dims shape, DType dtype, double low, double high, Random& random);

/// On the CPU. No value when an input needs indices, and an empty axis leaves no valid one.
std::optional<TensorLists> random_inputs(const OpSchema& op, const CallPlan& plan,
                                         const Domain& domain, Random& random);

}  // namespace opdock::cli
