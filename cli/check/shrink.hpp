#pragma once

#include <functional>

#include "cli/check/case.hpp"

namespace opdock::cli {

/// Cuts down the inputs of a failing case for as long as `still_fails`.
Case shrink(Case test, const std::function<bool(const Case&)>& still_fails);

}  // namespace opdock::cli
