// Part of the standard library, for the GPU text of element functions. See docs/math.md.
#pragma once

#include <cstdint>
