#include "runtime/autograd/saved_tensor.hpp"

#include "runtime/graph/trace.hpp"
#include "runtime/tensor_memory.hpp"
#include "schema/fail.hpp"

namespace opdock {

SavedTensor::SavedTensor(Tensor tensor)
    : tensor_(std::move(tensor)), version_(storage_of(innermost(tensor_)).version) {
  ++storage_of(innermost(tensor_)).saved_by;
}

SavedTensor::~SavedTensor() {
  if (tensor_) --storage_of(innermost(tensor_)).saved_by;
}

const Tensor& SavedTensor::get(std::string_view name) const {
  if (storage_of(innermost(tensor_)).version != version_) {
    fail(ErrorKind::runtime,
         "{}: a tensor that its gradient needs was written to after the call; write to a copy, or "
         "take the gradient first",
         name);
  }
  return tensor_;
}

}  // namespace opdock
