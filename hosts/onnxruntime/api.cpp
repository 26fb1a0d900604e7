#include "hosts/onnxruntime/api.hpp"

#include <algorithm>

#include "schema/fail.hpp"

namespace opdock::ort {

bool succeeded(Status* status) {
  if (status) ReleaseStatus(status);
  return !status;
}

void check(Status* status) {
  if (!status) return;
  const std::unique_ptr<Status, decltype(ReleaseStatus)> owned(status);
  throw Error(ErrorKind::runtime, GetErrorMessage(status));
}

DType dtype_of(const OpSchema& op, int64_t code) {
  const auto* found = std::ranges::find(dtype_codes, code);
  if (found == dtype_codes.end()) {
    fail(ErrorKind::type, "{}: opdock has no dtype for ONNX's element type {}", op.name, code);
  }
  return DType(found - dtype_codes.begin());
}

TensorType type_of(const OpSchema& op, const TypeAndShape* info) {
  int code = 0;
  size_t rank = 0;
  check(GetTensorElementType(info, &code));
  check(GetDimensionsCount(info, &rank));
  TensorType type{dtype_of(op, code), Shape(rank)};
  check(GetDimensions(info, type.shape.data(), rank));
  return type;
}

}  // namespace opdock::ort
