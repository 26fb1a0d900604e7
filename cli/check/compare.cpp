#include "cli/check/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/elements.hpp"
#include "cli/sampling/random.hpp"
#include "runtime/layout.hpp"
#include "schema/text.hpp"

namespace opdock::cli {
namespace {

constexpr int nudge_count = 16;

struct Tolerance {
  double relative, absolute;
};

Tolerance usual_tolerance(DType precision) {
  if (is_half(precision)) return {4 * epsilon_of(precision), 2 * epsilon_of(precision)};
  // float64 kernels often hold constants that were written for float32.
  return precision == DType::float32 ? Tolerance{1e-4, 1e-5} : Tolerance{1e-6, 1e-7};
}

/// The author's numbers are meant for float32 and wider, so they only ever loosen a half's.
Tolerance with_limits(Tolerance usual, const CheckSchema& limits, DType precision) {
  const auto choose = [&](std::optional<double> given, double own) {
    return is_half(precision) ? std::max(given.value_or(0), own) : given.value_or(own);
  };
  return {choose(limits.rtol, usual.relative), choose(limits.atol, usual.absolute)};
}

double mean_magnitude(const Tensor& tensor) {
  double sum = 0;
  for (int64_t at = 0; at < tensor.size(); ++at) {
    if (const double size = std::abs(real_at(tensor, at)); size < 6e4) sum += size;
  }
  return sum / double(std::max<int64_t>(tensor.size(), 1));
}

Tolerance tolerance_for(const CheckSchema& limits, const Case& test, DType precision,
                        const Tensor& expected) {
  const auto terms = double(test.largest_input_size());
  const double plain_loop_error = terms * epsilon_of(compute_dtype(precision)) / 16;
  const double terms_each = terms / double(std::max<int64_t>(expected.size(), 1));
  const double scale = std::max({1.0, mean_magnitude(expected), std::sqrt(terms_each)});
  const Tolerance usual = usual_tolerance(precision);
  return with_limits(
      {usual.relative + plain_loop_error, (usual.absolute + plain_loop_error / 16) * scale}, limits,
      precision);
}

bool is_close(double got, double expected, Tolerance tolerance, double room = 0) {
  return got == expected ||
         (std::isfinite(expected) &&
          std::abs(got - expected) <=
              tolerance.absolute + tolerance.relative * std::abs(expected) + room);
}

/// An overflow, or a dtype's limit that stands for infinity.
bool are_both_huge(double got, double expected, DType dtype) {
  const double huge = dtype == DType::float16 ? 6e4 : dtype == DType::float64 ? 1e308 : 3e38;
  return std::abs(got) >= huge && std::abs(expected) >= huge && (got > 0) == (expected > 0);
}

std::string mismatch_text(const Named& got, const Tensor& expected, int64_t at,
                          std::string_view says) {
  return fmt::format("{} is {}, and {} {}", element_name(got, at), element_text(got.tensor, at),
                     says, element_text(expected, at));
}

std::optional<std::string> shape_mismatch(const Named& got, const Tensor& expected,
                                          std::string_view says) {
  if (same_dims(got.tensor.shape(), expected.shape())) return std::nullopt;
  return fmt::format("{} has shape {}, and {} {}", got.name, format_shape(got.tensor.shape()), says,
                     format_shape(expected.shape()));
}

/// Moves each floating input by one to three rounding errors. Two rounds in a row move in opposite
/// ways.
Case nudged(const Case& test, DType precision, int round) {
  Random random(test.seed + round / 2, "nudges");
  const double step = (round % 2 ? -1 : 1) * epsilon_of(precision);
  Case moved = test;
  for (Tensors& list : moved.inputs) {
    for (Tensor& tensor : list) {
      if (!is_floating(tensor.dtype())) continue;
      tensor = copy_to_cpu(tensor);
      for (int64_t at = 0; at < tensor.size(); ++at) {
        const double change = random.between(1, 3) * (random.one_in(2) ? step : -step);
        set_real(tensor, at, real_at(tensor, at) * (1 + change));
      }
    }
  }
  return moved;
}

struct Suspect {
  size_t result;
  int64_t index;
  Tolerance tolerance;
};

}  // namespace

double epsilon_of(DType dtype) {
  if (is_half(dtype)) return dtype == DType::float16 ? 0x1p-10 : 0x1p-7;
  return dtype == DType::float32 ? 0x1p-23 : 0x1p-52;
}

DType precision_of(const Case& test, const NamedTensors& results) {
  DType precision = DType::float64;
  const auto consider = [&](const Tensor& tensor) {
    if (is_floating(tensor.dtype()) && epsilon_of(tensor.dtype()) > epsilon_of(precision)) {
      precision = tensor.dtype();
    }
  };
  for (const Tensors& list : test.inputs) std::ranges::for_each(list, consider);
  std::ranges::for_each(results, consider, &Named::tensor);
  return precision;
}

std::optional<std::string> disagreement(const CheckSchema& limits, const Case& test,
                                        const NamedTensors& got, const Reference& reference) {
  const NamedTensors expected = reference.compute(reference.test);
  const DType precision = precision_of(test, got);
  std::vector<Suspect> suspects;
  for (size_t result = 0; result < got.size(); ++result) {
    const Tensor &ours = got[result].tensor, &theirs = expected[result].tensor;
    if (auto text = shape_mismatch(got[result], theirs, reference.says)) return text;
    const bool is_real = is_floating(ours.dtype());
    const Tolerance tolerance =
        is_real ? tolerance_for(limits, test, precision, theirs) : Tolerance{};
    for (int64_t at = 0; at < ours.size(); ++at) {
      const double a = real_at(ours, at), b = real_at(theirs, at);
      // Where the reference is NaN the input is outside its domain, and any answer will do.
      const bool agrees =
          is_real ? is_close(a, b, tolerance) || std::isnan(b) || are_both_huge(a, b, ours.dtype())
                  : integer_at(ours, at) == integer_at(theirs, at);
      if (!agrees) suspects.push_back({result, at, tolerance});
    }
  }
  const auto excuse = [&](const auto& compute, const Case& start, const NamedTensors& unmoved) {
    for (int round = 0; compute && round < nudge_count && !suspects.empty(); ++round) {
      NamedTensors moved;
      try {
        moved = compute(nudged(start, precision, round));
      } catch (const Error&) {
        continue;  // the nudge has left the op's domain
      }
      std::erase_if(suspects, [&](const Suspect& suspect) {
        const auto [result, at, tolerance] = suspect;
        if (shape_mismatch(moved[result], unmoved[result].tensor, "")) return true;
        const double before = real_at(unmoved[result].tensor, at);
        const double after = real_at(moved[result].tensor, at);
        if (before == after || std::isnan(before)) return false;
        const double shift = std::abs(after - before);
        return !std::isfinite(shift) ||
               is_close(real_at(got[result].tensor, at), real_at(expected[result].tensor, at),
                        tolerance, 2 * shift);
      });
    }
  };
  excuse(reference.compute, reference.test, expected);
  excuse(reference.compute_checked, test, got);
  if (suspects.empty()) return std::nullopt;
  const Suspect& first = suspects.front();
  return mismatch_text(got[first.result], expected[first.result].tensor, first.index,
                       reference.says);
}

std::optional<std::string> disagreement(const CheckSchema& limits, const Case& test,
                                        const Named& got, const Tensor& written) {
  constexpr std::string_view says = "the example says";
  if (auto text = shape_mismatch(got, written, says)) return text;
  const DType precision = precision_of(test, {got});
  const Tolerance tolerance = with_limits(
      usual_tolerance(is_half(precision) ? precision : DType::float32), limits, precision);
  for (int64_t at = 0; at < written.size(); ++at) {
    const double a = real_at(got.tensor, at), b = real_at(written, at);
    const bool agrees = is_floating(written.dtype())
                            ? is_close(a, b, tolerance) || (std::isnan(a) && std::isnan(b))
                            : integer_at(got.tensor, at) == integer_at(written, at);
    if (!agrees) return mismatch_text(got, written, at, says);
  }
  return std::nullopt;
}

}  // namespace opdock::cli
