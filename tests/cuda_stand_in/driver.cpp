// Devices, contexts, streams, events and modules. CUDA_STAND_IN_ARCHITECTURE and
// CUDA_STAND_IN_VERSION choose the cards and the driver.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>

#include "tests/cuda_stand_in/machine.hpp"

using namespace stand_in;

struct CUevent_st {
  CUcontext context;
  CUstream stream = nullptr;
  size_t mark = 0;
};

struct CUmod_st {
  CUcontext context;
  void* library;
  std::list<CUfunc_st> functions;
};

namespace {

int architecture() { return setting("CUDA_STAND_IN_ARCHITECTURE", 90); }

template <class T>
CUresult answer(T* destination, std::type_identity_t<T> value) {
  *destination = value;
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuGetErrorName(CUresult, const char** name) { return answer(name, "CUDA_ERROR_STAND_IN"); }
CUresult cuGetErrorString(CUresult, const char** text) { return answer(text, "refused"); }

CUresult cuDriverGetVersion(int* version) {
  return answer(version, setting("CUDA_STAND_IN_VERSION", 12000));
}

CUresult cuInit(unsigned flags) {
  const std::lock_guard lock(machine().mutex);
  require(flags == 0, "cuInit with flags");
  if (machine().starting_process == 0) machine().starting_process = getpid();
  return machine().starting_process == getpid() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGetCount(int* count) {
  const Call call;
  return answer(count, device_count);
}

CUresult cuDeviceGet(CUdevice* device, int index) {
  const Call call;
  return index >= 0 && index < device_count ? answer(device, index) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int capacity, CUdevice) {
  const Call call;
  std::snprintf(name, capacity, "Stand-in card");
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice) {
  const Call call;
  return answer(bytes, device_bytes);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  const Call call;
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return answer(value, architecture() / 10);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return answer(value, architecture() % 10);
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return answer(value, 1);
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  const Call call;
  return answer(context, &machine().contexts[device]);
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  const Call call;
  return answer(context, context_stack.empty() ? nullptr : context_stack.back());
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  const Call call;
  require(context != nullptr, "a push of no context");
  context_stack.push_back(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext* context) {
  const Call call;
  *context = call.context();
  context_stack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  const Call call;
  require(machine().captures == 0, "cuCtxSynchronize during a capture");
  CUstream legacy = call.stream(nullptr);
  legacy->run_until(legacy->mark());
  for (CUstream_st& stream : call.context()->other_streams) stream.run_until(stream.mark());
  release_above_thresholds();
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  const Call call;
  if (flags != CU_STREAM_NON_BLOCKING) return CUDA_ERROR_NOT_SUPPORTED;
  return answer(stream, &call.context()->other_streams.emplace_back(CUstream_st{call.context()}));
}

CUresult cuStreamSynchronize(CUstream handle) {
  const Call call;
  CUstream stream = call.uncaptured_stream(handle);
  stream->run_until(stream->mark());
  release_above_thresholds();
  return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  const Call call;
  call.stream(stream)->add([=] { function(data); });
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  const Call call;
  return answer(event, new CUevent_st{call.context()});
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  const Call call;
  require(event->context == call.context(), "an event of another context");
  event->stream = call.stream(handle);
  event->mark = event->stream->mark();
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned) {
  const Call call;
  CUstream waiter = call.stream(handle);
  require(event->stream != nullptr, "a wait for an event that was never recorded");
  require(event->stream->capture == waiter->capture, "a wait into or out of a capture");
  waiter->add([recorded = *event] { recorded.stream->run_until(recorded.mark); });
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event) {
  const Call call;
  delete event;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  const Call call;
  call.refuse_under_capture();
  const auto* header = static_cast<const ImageHeader*>(image);
  if (header->architecture > architecture() ||
      (!header->is_ptx && header->architecture / 10 != architecture() / 10)) {
    return CUDA_ERROR_NO_BINARY_FOR_GPU;
  }
  // It stays open: the loader would take a descriptor's second use for the first library.
  const int file = memfd_create("kernel", MFD_CLOEXEC);
  require(write(file, header + 1, header->bytes) == ssize_t(header->bytes),
          "a module is cut short");
  void* library = dlopen(fmt::format("/proc/self/fd/{}", file).c_str(), RTLD_NOW);
  if (!library) die(dlerror());
  static auto& modules = *new std::list<CUmod_st>;
  return answer(module, &modules.emplace_back(CUmod_st{call.context(), library}));
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const Call call;
  const void* entry = dlsym(module->library, fmt::format("entry_{}", name).c_str());
  if (!entry) return CUDA_ERROR_NOT_FOUND;
  module->functions.push_back({module->context, static_cast<const Entry*>(entry)});
  return answer(function, &module->functions.back());
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  const Call call;
  call.stream(stream)->add(prepare_launch(call, {function, grid_x, grid_y, grid_z, block_x, block_y,
                                                 block_z, shared_bytes, parameters, extra}));
  return CUDA_SUCCESS;
}
