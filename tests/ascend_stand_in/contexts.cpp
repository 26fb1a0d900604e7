// Devices and each thread's current context.
#include "machine.hpp"

namespace stand_in {
namespace {

thread_local Handle bound_context = nullptr;

Machine::Device& device_at(int32_t index) {
  if (index < 0 || index >= device_count) fail(invalid_device, "there is no device %d", index);
  return machine().devices[index];
}

void* create_context(int device) {
  void* handle = new_handle();
  auto stream = std::make_shared<Stream>();
  stream->context = handle;
  stream->device = device;
  machine().contexts[handle] = {device, stream};
  return handle;
}

void destroy_context(Handle context) {
  const auto streams = streams_of(context);
  if (streams.size() > 1) fail(violation, "the context still has streams");
  if (!streams[0]->queue.empty()) fail(violation, "the context still has queued work");
  machine().contexts.erase(context);
}

const Context& live_context(Handle context) {
  if (!context) fail(invalid_parameter, "the context is null");
  const auto found = machine().contexts.find(context);
  if (found == machine().contexts.end()) fail(violation, "the context is destroyed or unknown");
  return found->second;
}

void reset_device(int32_t index, bool force) {
  Machine::Device& device = device_at(index);
  if (device.references == 0) fail(violation, "device %d is not set", index);
  if (force || device.references == 1) {
    destroy_context(device.default_context);
    device.default_context = nullptr;
  }
  device.references = force ? 0 : device.references - 1;
}

}  // namespace

Handle current_context_handle() {
  if (!machine().contexts.count(bound_context)) fail(no_context, "this thread has no context");
  return bound_context;
}

const Context& current_context() { return machine().contexts.at(current_context_handle()); }

Status aclrtGetDeviceCount(uint32_t* count) {
  return guarded(__func__, [&] { required(count) = device_count; });
}

Status aclrtSetDevice(int32_t index) {
  return guarded(__func__, [&] {
    Machine::Device& device = device_at(index);
    if (device.references++ == 0) device.default_context = create_context(index);
    bound_context = device.default_context;
  });
}

Status aclrtGetDevice(int32_t* index) {
  return guarded(__func__, [&] { required(index) = current_context().device; });
}

Status aclrtResetDevice(int32_t index) {
  return guarded(__func__, [&] { reset_device(index, false); });
}

Status aclrtResetDeviceForce(int32_t index) {
  return guarded(__func__, [&] { reset_device(index, true); });
}

Status aclrtCreateContext(void** context, int32_t index) {
  return guarded(__func__, [&] {
    device_at(index);
    void*& result = required(context);
    bound_context = result = create_context(index);
  });
}

Status aclrtDestroyContext(void* context) {
  return guarded(__func__, [&] {
    if (device_at(live_context(context).device).default_context == context) {
      fail(runtime_invalid_parameter, "a default context cannot be destroyed");
    }
    destroy_context(context);
  });
}

Status aclrtSetCurrentContext(void* context) {
  return guarded(__func__, [&] {
    live_context(context);
    bound_context = context;
  });
}

Status aclrtGetCurrentContext(void** context) {
  return guarded(__func__,
                 [&] { required(context) = const_cast<void*>(current_context_handle()); });
}

}  // namespace stand_in
