// Where a run-time attribute decides `a if c else b`, both sides are computed. The side that is not
// taken may hold infinities, as `x / k if k != 0 else x` does, and so would pass back NaN.
#pragma once

#include <opdock/expression.hpp>

#include <functional>

namespace opdock {

/// Rewrites each such side so that no gradient reaches its tensors unless it is taken.
void shield_untaken_branches(Expr& expr, const std::function<bool(const Expr&)>& is_run_time_test,
                             const std::function<bool(const std::string&)>& is_differentiated);

}  // namespace opdock
