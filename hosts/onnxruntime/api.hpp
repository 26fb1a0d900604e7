// Calling ONNX Runtime, with exceptions on our side and statuses on its side.
#pragma once

#include <opdock/call.hpp>

#include <atomic>

#include "hosts/onnxruntime/abi.hpp"

namespace opdock::ort {

/// Set at registration.
inline std::atomic<const Api*> api = nullptr;

template <size_t place, class Signature>
struct ApiFunction {
  template <class... Arguments>
  auto operator()(Arguments... arguments) const {
    return reinterpret_cast<Signature*>(api.load(std::memory_order_relaxed)[place])(arguments...);
  }
};

#define OPDOCK_DECLARE(name, place, signature) inline constexpr ApiFunction<place, signature> name;
OPDOCK_ORT_FUNCTIONS(OPDOCK_DECLARE)
#undef OPDOCK_DECLARE

/// These take ownership of the status.
bool succeeded(Status* status);
void check(Status* status);

template <class Body>
Status* status_of(const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const Error& error) {
    const bool is_misuse = error.kind() == ErrorKind::type || error.kind() == ErrorKind::value;
    return CreateStatus(is_misuse ? invalid_argument : failed, error.what());
  } catch (const std::exception& error) {
    return CreateStatus(failed, error.what());
  }
}

using OwnedTypeAndShape = std::unique_ptr<TypeAndShape, decltype(ReleaseTensorTypeAndShapeInfo)>;

inline int code_of(DType dtype) { return dtype_codes[size_t(dtype)]; }

/// Throws, naming the op, for a dtype that opdock does not have.
DType dtype_of(const OpSchema& op, int64_t code);

/// A size that is not known is -1.
TensorType type_of(const OpSchema& op, const TypeAndShape* info);

}  // namespace opdock::ort
