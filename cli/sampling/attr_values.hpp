#pragma once

#include <opdock/schema.hpp>

#include "cli/sampling/random.hpp"

namespace opdock::cli {

/// A value for `attr` that an op's author would likely expect. One with a default stays near it, as
/// few schemas spell out their limits. `shape` is that of an input, for lists that describe one.
AttrValue guess_attr(const OpSchema& op, const AttrSchema& attr, const Shape& shape,
                     Random& random);

}  // namespace opdock::cli
