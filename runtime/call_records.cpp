#include "runtime/call_records.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/backend.hpp"
#include "runtime/layout.hpp"
#include "schema/fail.hpp"

namespace opdock {
namespace {

[[noreturn]] void refuse(std::string_view service) {
  fail(ErrorKind::runtime, "{} is not available in this kind of function", service);
}

}  // namespace

void CallShape::add_argument(std::span<const std::optional<OpdockTensor>> argument) {
  counts.push_back(int64_t(argument.size()));
  for (const auto& tensor : argument) tensors.push_back(tensor.value_or(OpdockTensor{.rank = -1}));
}

OpdockTensor describe(DType dtype, Dims shape, Dims strides, Device device) {
  return {.device = to_abi(device),
          .rank = int32_t(shape.size()),
          .dtype = to_abi(dtype),
          .shape = shape.data(),
          .strides = strides.data()};
}

CallRecords::CallRecords(const CallShape& shape, std::span<const OpdockAttr* const> attrs,
                         CallServices& services)
    : shape_(shape),
      tensors_(shape.tensors.size()),
      tensor_pointers_(shape.tensors.size()),
      arguments_(shape.counts.size()),
      argument_pointers_(shape.counts.size()),
      call_{.struct_size = sizeof(OpdockCall),
            .device = to_abi(shape.device),
            .stream = current_stream(shape.device),
            .input_count = int64_t(shape.input_count),
            .inputs = argument_pointers_.data(),
            .output_count = int64_t(shape.counts.size() - shape.input_count),
            .outputs = argument_pointers_.data() + shape.input_count,
            .attr_count = int64_t(attrs.size()),
            .attrs = attrs.data(),
            .runtime = &services} {
  for (size_t index = 0; index < shape.tensors.size(); ++index) {
    tensors_[index] = shape.tensors[index];
    tensor_pointers_[index] = tensors_[index].rank < 0 ? nullptr : &tensors_[index];
  }
  const OpdockTensor* const* next = tensor_pointers_.data();
  for (size_t index = 0; index < shape.counts.size(); ++index) {
    arguments_[index] = {sizeof(OpdockArgument), shape.counts[index], next};
    argument_pointers_[index] = &arguments_[index];
    next += shape.counts[index];
  }
}

size_t CallRecords::index_of_output(const OpdockTensor* output) {
  const auto inputs_end = shape_.counts.begin() + int64_t(shape_.input_count);
  const auto first = size_t(std::accumulate(shape_.counts.begin(), inputs_end, int64_t{0}));
  const size_t index =
      (reinterpret_cast<uintptr_t>(output) - reinterpret_cast<uintptr_t>(tensors_.data())) /
      sizeof(OpdockTensor);
  if (index < first || index >= shape_.tensors.size()) {
    fail(ErrorKind::runtime, "the tensor is not an output of this call");
  }
  return index;
}

int64_t BasicServices::symbol_size(std::string_view symbol) {
  if (symbol.starts_with('*')) symbol.remove_prefix(1);
  const auto found =
      std::find_if(symbols_.begin(), symbols_.end(),
                   [&](const Symbol<int64_t>& known) { return known.name == symbol; });
  if (found == symbols_.end()) {
    fail(ErrorKind::runtime, "no input of this call binds the shape symbol '{}'", symbol);
  }
  return element_count(found->sizes);
}

void BasicServices::parallel_for(int64_t, int64_t, OpdockLoopBody, void*) {
  refuse("parallel_for");
}
void* BasicServices::workspace(int64_t) { refuse("workspace"); }
void* BasicServices::vendor_symbol(const char*) { refuse("vendor_symbol"); }

void BasicServices::allocate_output(const OpdockTensor*, std::span<const int64_t>) {
  refuse("allocate_output");
}

void BasicServices::set_layout(const OpdockTensor*, std::span<const int64_t>, const int64_t*,
                               int64_t) {
  refuse("set_layout");
}

}  // namespace opdock
