// Python values in as tensors, and results back out in the same kind.
#pragma once

#include "hosts.hpp"
#include "label.hpp"
#include "tensor_object.hpp"

namespace opdock::python {

/// The arrays of one call. While it lives, work goes on their library's current stream.
class Exchange {
 public:
  enum class Purpose : uint8_t {
    call,      // an op or a jitted function, which a host's bridge can take over
    compute,   // other work on the arrays' behalf
    transfer,  // the tensor stays with opdock, and so does the choice of stream
  };

  explicit Exchange(Purpose purpose) : purpose_(purpose) {}

  /// An array, a number or nested lists. Null only when `needs_bridge`.
  Tensor take(nb::handle value, const Label& label) {
    if (Py_TYPE(value.ptr()) != tensor_type) return take_other(value, label);
    note_kind(own_host, value);
    return unwrap_tensor(value);
  }

  /// Whether a host is tracing or differentiating one of the arrays, and so must make the call.
  bool needs_bridge() const { return bridge_ != nullptr; }
  nb::object call_bridge(nb::handle function, const Arguments& arguments) const;

  /// After the work: tells the arrays' owners of writes, and secures memory that is still in use.
  /// The caller has dropped the tensors that it took.
  void finish() {
    if (!loans_.empty()) settle_loans();
  }

  /// A result, of the kind of the first array that is not NumPy's, or else of NumPy's. Inside jit
  /// and grad, and where there is no array, it is an opdock Tensor.
  nb::object give(Tensor result) const {
    return host_->kind == Host::Kind::opdock ? wrap_result(std::move(result))
                                             : give_other(std::move(result));
  }

  /// The array that sets the results' kind, or null. The caller's arguments keep it alive.
  nb::handle model() const { return model_; }

  /// Gives results of `model`'s kind, on its stream, without reading it.
  void follow(nb::handle model, Device device);

 private:
  /// An array whose owner must hear of a write.
  struct Loan {
    Tensor tensor;
    nb::object original;
    nb::object stand_in;  // what `tensor` borrows; null where torch's memory is read directly
    const Host* host;
  };

  static const Host own_host, no_host;

  void note_kind(const Host& host, nb::handle value) {
    if (host_->kind >= Host::Kind::opdock || host.kind <= host_->kind) return;
    host_ = &host;
    model_ = value;
  }

  Tensor take_other(nb::handle value, const Label& label);
  Tensor take_numpy(nb::handle value, const Host& host, const Label& label);
  Tensor take_foreign(nb::handle value, const Host& host, const Label& label);
  void use_stream_of(nb::handle value, const Host& host, Device device);
  void settle_loans();
  nb::object give_other(Tensor result) const;

  Purpose purpose_;
  const Host* host_ = &no_host;
  nb::handle model_;
  const Host* bridge_ = nullptr;
  std::optional<StreamGuard> stream_;
  SmallVector<Loan, 3> loans_;
};

}  // namespace opdock::python
