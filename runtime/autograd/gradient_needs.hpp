// What an op's schema says about its gradients.
#pragma once

#include "runtime/invocation.hpp"

namespace opdock {

/// Whose values the gradient of each input reads.
struct GradientNeeds {
  std::vector<std::vector<bool>> inputs, outputs;  // by differentiated input, then by argument
};

const GradientNeeds& gradient_needs(const Op& op);

bool writes_gradient(const KernelSchema& kernel, size_t input);

/// Whether the op says how to differentiate it, apart from having a formula.
bool has_own_gradient(const OpSchema& op);

/// Whether formulas alone give every gradient that a vjp invocation wants.
bool has_gradient_formulas(const Invocation& invocation);

}  // namespace opdock
