#include "cli/sampling/values.hpp"

#include <algorithm>
#include <cmath>

#include "cli/elements.hpp"

namespace opdock::cli {
namespace {

/// An index below this is valid for any axis that it may be meant for.
int64_t index_bound(const OpSchema& op, const CallPlan& plan) {
  int64_t bound = INT8_MAX;
  const auto lower_to = [&](const Shape& shape) {
    for (const int64_t size : shape) bound = size < 0 ? bound : std::min(bound, size);
  };
  const bool has_data = !std::ranges::all_of(
      op.inputs, [&](const ArgSchema& input) { return holds_indices(op, input); });
  for (size_t index = 0; index < op.inputs.size(); ++index) {
    if (has_data && holds_indices(op, op.inputs[index])) continue;
    std::ranges::for_each(plan.shapes[index], lower_to);
  }
  for (const TensorType& output : plan.outputs) lower_to(output.shape);
  return bound;
}

/// Each index occurs as often as any other, so as many of them as `bound` are a permutation.
Tensor random_indices(Dims shape, DType dtype, int64_t bound, Domain::Indices order,
                      Random& random) {
  Tensor tensor = Tensor::empty(shape, dtype);
  std::vector<int64_t> indices(tensor.size());
  if (order != Domain::Indices::zeros) {
    for (int64_t at = 0; at < tensor.size(); ++at) indices[at] = bound - 1 - at % bound;
  }
  random.shuffle(indices);
  if (order == Domain::Indices::ascending) std::ranges::sort(indices);
  for (int64_t at = 0; at < tensor.size(); ++at) set_integer(tensor, at, indices[at]);
  return tensor;
}

Tensor random_integers(Dims shape, DType dtype, double low, double high, Random& random) {
  const auto [lowest, highest] = integer_limits(dtype);
  const auto limited = [&, lowest = lowest, highest = highest](double value) {
    return std::clamp(int64_t(std::clamp(value, -0x1p61, 0x1p61)), lowest, highest);
  };
  const int64_t first = limited(std::ceil(low));
  const int64_t count = std::max<int64_t>(limited(std::floor(high)) - first, 0) + 1;
  Tensor tensor = Tensor::empty(shape, dtype);
  for (int64_t at = 0; at < tensor.size(); ++at)
    set_integer(tensor, at, first + random.below(count));
  return tensor;
}

/// The reciprocal of a value near zero overflows a half, through no fault of a kernel.
void keep_away_from_zero(const Tensor& tensor) {
  constexpr double gap = 0.0625;
  for (int64_t at = 0; at < tensor.size(); ++at) {
    const double value = real_at(tensor, at);
    if (std::abs(value) < gap) set_real(tensor, at, value + std::copysign(gap, value));
  }
}

}  // namespace

bool holds_indices(const OpSchema& op, const ArgSchema& input) {
  if (op.pattern != Pattern::general) return false;
  return input.type.variable < 0
             ? is_integer(input.type.fixed)
             : std::ranges::all_of(op.types[input.type.variable].dtypes, is_integer);
}

Tensor random_reals(Dims shape, DType dtype, double low, double high, Random& random) {
  Tensor tensor = Tensor::empty(shape, dtype);
  with_elements(dtype, tensor.data(), [&]<class T>(T* data) {
    std::generate_n(data, tensor.size(), [&] { return T(random.between(low, high)); });
  });
  return tensor;
}

std::optional<TensorLists> random_inputs(const OpSchema& op, const CallPlan& plan,
                                         const Domain& domain, Random& random) {
  constexpr double integer_scale = 5;
  const int64_t bound = index_bound(op, plan);
  TensorLists inputs(op.inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    const ArgSchema& input = op.inputs[index];
    const DType dtype = input.type.resolve(plan.types);
    const auto range = op.check.ranges.find(input.name);
    for (const Shape& shape : plan.shapes[index]) {
      if (holds_indices(op, input) && bound == 0 && std::ranges::count(shape, 0) == 0) return {};
      Tensor& tensor = inputs[index].emplace_back();
      if (range != op.check.ranges.end()) {
        const auto draw = is_floating(dtype) ? random_reals : random_integers;
        tensor = draw(shape, dtype, range->second.first, range->second.second, random);
      } else if (holds_indices(op, input)) {
        tensor = random_indices(shape, dtype, bound, domain.indices, random);
      } else if (is_floating(dtype)) {
        tensor = random_reals(shape, dtype, domain.low, domain.high, random);
        if (is_half(dtype)) keep_away_from_zero(tensor);
      } else {
        tensor = random_integers(shape, dtype, domain.low * integer_scale,
                                 domain.high * integer_scale, random);
      }
    }
  }
  return inputs;
}

}  // namespace opdock::cli
