#pragma once

#include <cstdint>

// The floats in the spectrum of one row.
constexpr int64_t spectrum_size(int64_t n) { return 2 * (n / 2 + 1); }

// The gradient is the inverse transform of the cotangent times these weights. The inverse counts
// each bin twice, for its mirror image, except the real ones at frequencies 0 and n / 2.
constexpr float gradient_weight(int64_t at, int64_t n) {
  const int64_t bin = at / 2;
  const bool is_imaginary_part = at % 2 == 1;
  if (bin != 0 && 2 * bin != n) return 0.5F;
  return is_imaginary_part ? 0.0F : 1.0F;
}
