// Groups built by hand, for the tests that go below the public API.
#pragma once

#include "runtime/cuda/kernel_source.hpp"
#include "runtime/layout.hpp"

namespace opdock::cuda {

inline const OpdockGpuSource test_source = {sizeof(OpdockGpuSource), OPDOCK_GPU_DIALECT, R"(
template <class Attr>
void square(void* const* operands, const Attr* const*) {
  const float x = *static_cast<const float*>(operands[0]);
  *static_cast<float*>(operands[1]) = x * x;
}
template <class Attr>
void with_attrs(void* const* operands, const Attr* const* attrs) {
  float y = *static_cast<const float*>(operands[0]) * float(attrs[0]->real) + attrs[1]->integer;
  for (long i = 0; i < attrs[2]->count; ++i) y += static_cast<const double*>(attrs[2]->data)[i];
  *static_cast<float*>(operands[1]) = *static_cast<const char*>(attrs[3]->data) == '-' ? -y : y;
}
)"};

inline const OpdockKernel square_kernel = {
    .name = "Square", .gpu_source = &test_source, .gpu_function = "square"};
inline const OpdockKernel attrs_kernel = {
    .name = "WithAttrs", .gpu_source = &test_source, .gpu_function = "with_attrs"};

inline Group copy_group(const Shape& domain, DType dtype, const Shape& input_strides = {}) {
  const Shape dense = row_major_strides(domain);
  return {.domain = domain,
          .inputs = {{dtype, input_strides.empty() ? dense : input_strides}},
          .outputs = {{dtype, dense}},
          .output_values = {0}};
}

inline Group square_group(const Shape& domain, DType dtype = DType::float32,
                          const Shape& input_strides = {}) {
  Group group = copy_group(domain, dtype, input_strides);
  group.nodes = {{.kernel = &square_kernel, .inputs = {0}, .results = {dtype}}};
  group.output_values = {1};
  return group;
}

inline Group reduction_group(const Shape& domain, const std::vector<bool>& axes,
                             DType dtype = DType::float32, ReduceOp op = ReduceOp::sum) {
  return {.domain = domain,
          .inputs = {{dtype, row_major_strides(domain)}},
          .reduction = GroupReduction{op, 0, dtype, axes}};
}

inline LaunchPlan plan_of(const Group& group) { return plan_launch(group, plan_iteration(group)); }

inline KernelSource source_of(const Group& group, NodeAttrs attrs = nullptr) {
  return generate_kernel(group, plan_iteration(group), plan_of(group), fix_attrs(group, attrs));
}

}  // namespace opdock::cuda
