#include "runtime/ascend/copy.hpp"

#include <opdock/ascend/launcher.hpp>

#include "schema/fail.hpp"

namespace opdock::ascend {
namespace {

class BackendLauncher final : public Launcher {
 public:
  BackendLauncher(Backend& backend, Stream stream)
      : Launcher(stream), backend_(backend), stream_(stream) {}

  ~BackendLauncher() {
    for (const auto& [memory, bytes] : blocks_) backend_.release(memory, bytes, stream_);
  }

 private:
  void* symbol(const char* name) override { return backend_.vendor_symbol(name); }

  void* allocate(int64_t bytes) override {
    return blocks_.emplace_back(backend_.allocate(bytes, stream_), bytes).first;
  }

  void fail(OpdockStatus kind, const std::string& text) override {
    throw Error(ErrorKind(kind), text);
  }

  Backend& backend_;
  Stream stream_;
  std::vector<std::pair<void*, int64_t>> blocks_;
};

/// The same elements, in the opposite order along one axis.
void reverse(Tensor& tensor, int axis) {
  tensor.advance((tensor.dims[axis] - 1) * tensor.strides[axis]);
  tensor.strides[axis] *= -1;
}

/// A copy of a row-major tensor, reversed along one axis.
Tensor flipped(Launcher& launcher, const Tensor& tensor, int axis) {
  const int64_t inner = tensor.strides[axis], length = tensor.dims[axis], middle = 1;
  const int64_t shape[] = {tensor.size() / (length * inner), length, inner};
  const Tensor result = launcher.temporary(tensor.dtype, tensor.shape());
  // Only bits move, and the aclnnFlip of 8.1 has no bfloat16.
  const DataType dtype = tensor.dtype == DataType::bfloat16 ? DataType::float16 : tensor.dtype;
  launcher.run("aclnnFlip", Tensor(tensor.data, dtype, {shape, 3}), Span(&middle, 1),
               Tensor(result.data, dtype, {shape, 3}));
  return result;
}

/// aclnn takes no negative stride. Where the source runs against the destination, it is read
/// forwards and then flipped.
void copy(Launcher& launcher, Tensor from, Tensor to) {
  std::vector<int> opposed_axes;
  for (int axis = 0; axis < to.rank; ++axis) {
    if (to.strides[axis] < 0) {
      reverse(to, axis);
      reverse(from, axis);
    }
    if (from.strides[axis] < 0) {
      reverse(from, axis);
      opposed_axes.push_back(axis);
    }
  }
  if (!opposed_axes.empty()) {
    const Tensor dense = launcher.temporary(from.dtype, from.shape());
    launcher.elementwise("aclnnInplaceCopy", dense, from);
    from = dense;
    for (const int axis : opposed_axes) from = flipped(launcher, from, axis);
  }
  launcher.elementwise("aclnnInplaceCopy", to, from);
}

void fill(Launcher& launcher, Scalar value, Tensor to) {
  for (int axis = 0; axis < to.rank; ++axis) {
    if (to.strides[axis] < 0) reverse(to, axis);
  }
  launcher.elementwise("aclnnInplaceFillScalar", to, value);
}

class CopyLaunch final : public GroupLaunch {
 public:
  CopyLaunch(Backend& backend, Device device, const GroupOperand& source, Iteration iteration)
      : backend_(backend),
        device_(device),
        dtype_(source.dtype),
        fills_(source.is_scalar),
        iteration_(std::move(iteration)) {}

  void run(void* const* pointers, const OpdockAttr* const* const* /*attrs*/) const override {
    backend_.with_device_current([&] {
      BackendLauncher launcher(backend_, current_stream(device_));
      if (fills_) {
        const Scalar value(pointers[0], data_type_of(to_abi(compute_dtype(dtype_))));
        fill(launcher, value, operand(pointers, 1));
      } else {
        copy(launcher, operand(pointers, 0), operand(pointers, 1));
      }
    });
  }

 private:
  Tensor operand(void* const* pointers, size_t index) const {
    Tensor tensor(pointers[index], data_type_of(to_abi(dtype_)),
                  {iteration_.shape.data(), std::ssize(iteration_.shape)});
    std::copy(iteration_.strides[index].begin(), iteration_.strides[index].end(), tensor.strides);
    return tensor;
  }

  Backend& backend_;
  Device device_;
  DType dtype_;
  bool fills_;
  Iteration iteration_;
};

}  // namespace

std::unique_ptr<GroupLaunch> compile_copy(Backend& backend, Device device, const Group& group,
                                          const Iteration& iteration) {
  if (!group.nodes.empty() || group.reduction || group.inputs.size() != 1 ||
      group.outputs.size() != 1 || group.inputs[0].dtype != group.outputs[0].dtype) {
    fail(ErrorKind::runtime, "{} was given a fused group, and only copies and fills",
         to_string(device));
  }
  return std::make_unique<CopyLaunch>(backend, device, group.inputs[0], iteration);
}

}  // namespace opdock::ascend
