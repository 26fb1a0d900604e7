// The handlers behind opdock.jax. A call's first attribute is the key of a published graph.
#include <boost/container/small_vector.hpp>

#include "hosts/flat/published.hpp"
#include "hosts/xla/abi.hpp"
#include "schema/fail.hpp"

namespace opdock::xla {
namespace {

using Operands = boost::container::small_vector<Tensor, 8>;

Operands borrow(const Buffers& list, Device device, bool read_only) {
  Operands tensors;
  for (const Buffer* buffer : std::span(list.buffers, size_t(list.count))) {
    const auto* code = std::ranges::find(dtype_codes, buffer->dtype);
    if (code == dtype_codes.end())
      fail(ErrorKind::type, "XLA's dtype {} is unknown", buffer->dtype);
    tensors.push_back(Tensor::borrow(buffer->data, {buffer->dims, size_t(buffer->rank)}, {},
                                     DType(code - dtype_codes.begin()), device, {}, read_only));
  }
  return tensors;
}

void run(const CallFrame& frame, Device device) {
  const auto* key = static_cast<const Scalar*>(frame.attributes.values[0]);
  const CompiledGraph& graph = hosts::published(*static_cast<const int64_t*>(key->value), device);
  const Operands inputs = borrow(frame.inputs, device, true);
  Operands outputs = borrow(frame.outputs, device, false);
  graph.run({inputs.data(), inputs.size()}, {outputs.data(), outputs.size()});
}

Failure* run_on_cpu(const CallFrame& frame) {
  run(frame, {});
  return nullptr;
}

Failure* run_on_cuda(const CallFrame& frame) {
  Query<int32_t> ordinal{sizeof ordinal, nullptr, frame.context, 0};
  Query<void*> stream{sizeof stream, nullptr, frame.context, nullptr};
  if (Failure* failure = frame.api->get_device_ordinal(&ordinal)) return failure;
  if (Failure* failure = frame.api->get_stream(&stream)) return failure;
  const Device device{DeviceKind::cuda, int16_t(ordinal.answer)};
  const StreamGuard guard(device, stream.answer);
  run(frame, device);
  return nullptr;
}

int code_of(const std::exception& exception) {
  const auto* error = dynamic_cast<const Error*>(&exception);
  if (!error) return internal;
  if (error->kind() == ErrorKind::out_of_memory) return resource_exhausted;
  return error->kind() == ErrorKind::type || error->kind() == ErrorKind::value ? invalid_argument
                                                                               : internal;
}

Failure* handle(const CallFrame& frame, Failure* (*run_on_device)(const CallFrame&)) noexcept {
  if (frame.extensions && frame.extensions->type == metadata_extension) {
    Metadata& metadata = *reinterpret_cast<MetadataExtension*>(frame.extensions)->metadata;
    metadata.version = {sizeof(Version), nullptr, 0, 1};
    metadata.traits = 0;
    return nullptr;
  }
  try {
    return run_on_device(frame);
  } catch (const std::exception& exception) {
    NewFailure failure{sizeof failure, nullptr, exception.what(), code_of(exception)};
    return frame.api->create_failure(&failure);
  }
}

}  // namespace

extern "C" Failure* opdock_xla_cpu(const CallFrame* frame) { return handle(*frame, run_on_cpu); }
extern "C" Failure* opdock_xla_cuda(const CallFrame* frame) { return handle(*frame, run_on_cuda); }

}  // namespace opdock::xla
