#include "runtime/graph/kernel_choice.hpp"

#include <algorithm>

#include "runtime/autograd/gradient_needs.hpp"
#include "runtime/backend.hpp"
#include "schema/fail.hpp"

namespace opdock {
namespace {

template <class Matches>
std::optional<Kernel> find_on_device(const CheckedCall& call, Matches matches) {
  for (const KernelSchema& kernel : call.schema().kernels) {
    if (kernel.device == call.device.kind && matches(kernel)) return find_kernel(call, kernel);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Kernel> find_kernel(const CheckedCall& call, const KernelSchema& schema) {
  const auto& built = call.op->kernels[&schema - call.schema().kernels.data()];
  const auto found = built.find(join_dtypes(call.types));
  if (found == built.end()) return std::nullopt;
  return Kernel{&schema, &found->second};
}

std::optional<Kernel> find_forward_kernel(const CheckedCall& call) {
  return find_on_device(call, [](const KernelSchema& kernel) { return !kernel.is_backward(); });
}

std::optional<Kernel> find_backward_kernel(const CheckedCall& call, size_t input) {
  return find_on_device(call,
                        [&](const KernelSchema& kernel) { return writes_gradient(kernel, input); });
}

bool is_plain_reduction(const CheckedCall& call) {
  const OpSchema& schema = call.schema();
  return schema.pattern == Pattern::reduction && schema.inputs.size() == 1 &&
         std::none_of(schema.kernels.begin(), schema.kernels.end(),
                      [](const KernelSchema& kernel) { return kernel.is_element_function; }) &&
         backend_of(call.device).runs_element_functions();
}

void refuse_without_kernel(const CheckedCall& call) {
  const OpSchema& schema = call.schema();
  const std::string_view device = name_of(call.device.kind);
  for (const KernelSchema& kernel : schema.kernels) {
    if (kernel.device != call.device.kind || kernel.is_backward()) continue;
    for (size_t variable = 0; variable < call.types.size(); ++variable) {
      const std::vector<DType>& dtypes = kernel.dtypes[variable];
      if (std::find(dtypes.begin(), dtypes.end(), call.types[variable]) != dtypes.end()) continue;
      fail(ErrorKind::type, "{}: {} is not supported on {}, expected one of {}", schema.name,
           name_of(call.types[variable]), device, join_dtypes(dtypes));
    }
    fail(ErrorKind::device, "{}: {} was built without its {} kernel", schema.name,
         call.op->plugin->path.string(), device);
  }
  fail(ErrorKind::device, "{}: there is no kernel for {}, and no formula", schema.name, device);
}

}  // namespace opdock
