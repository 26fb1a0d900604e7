// Device memory: pools, copies, and the check of each access.
#include <sys/mman.h>

#include <bit>
#include <cstring>
#include <utility>

#include "tests/cuda_stand_in/machine.hpp"

using namespace stand_in;

namespace {

constexpr size_t arena_bytes = size_t{1} << 37;
constexpr size_t largest_poisoned = size_t{1} << 26;

struct Allocation {
  size_t bytes;
  CUmemoryPool pool;
  cuuint64_t capture_id;  // of the graph that owns it, or 0
  bool is_live = false;   // in stream order
  bool is_freed = false;  // in the host's order
};

char* const arena = static_cast<char*>(
    mmap(nullptr, arena_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
size_t arena_used = 0;
auto& allocations = *new std::map<const char*, Allocation, std::greater<>>;

char* place(CUmemoryPool pool, size_t bytes) {
  if (const auto found = pool->unused.find(bytes); found != pool->unused.end()) {
    return pool->unused.extract(found).mapped();
  }
  if (pool->reserved() + bytes > device_bytes) return nullptr;
  char* address = arena + arena_used;
  arena_used += (bytes / 256 + 2) * 256;
  require(arena_used <= arena_bytes, "its addresses are used up");
  return address;
}

void trim(CUmemoryPool pool, size_t bytes) {
  while (!pool->unused.empty() && pool->reserved() > bytes)
    pool->unused.erase(pool->unused.begin());
}

/// As with pinned memory, the host's side is touched only when the stream gets there.
CUresult copy(CUstream stream, void* to, const void* from, size_t bytes, bool is_upload) {
  stream->add([=] {
    require(check_device_access(is_upload ? to : from, bytes), "a copy without device memory");
    with_device_memory([=] { std::memcpy(to, from, bytes); });
  });
  return CUDA_SUCCESS;
}

}  // namespace

size_t CUmemPoolHandle_st::reserved() const {
  size_t sum = used;
  for (const auto& [bytes, address] : unused) sum += bytes;
  return sum;
}

void stand_in::with_device_memory(const Work& work) {
  require(mprotect(arena, arena_used, PROT_READ | PROT_WRITE) == 0, "its memory did not open");
  work();
  mprotect(arena, arena_used, PROT_NONE);
}

bool stand_in::check_device_access(const void* address, size_t bytes) {
  const auto* first = static_cast<const char*>(address);
  if (first < arena || first >= arena + arena_bytes) return false;
  const auto& [start, allocation] = *allocations.lower_bound(first);
  require(first + bytes <= start + allocation.bytes,
          "out of bounds: {} bytes at offset {} of {} bytes", bytes, first - start,
          allocation.bytes);
  require(allocation.is_live, "memory used after its free, or before its allocation");
  return true;
}

void stand_in::release_above_thresholds() {
  for (CUmemPoolHandle_st& pool : machine().pools) trim(&pool, pool.threshold);
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  const Call call;
  call.refuse_under_capture();
  require(properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
              properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
              &machine().contexts[properties->location.id] == call.context(),
          "a pool that is not of the current device's memory");
  *pool = &machine().pools.emplace_back();
  return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  const Call call;
  if (attribute != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) return CUDA_ERROR_INVALID_VALUE;
  pool->threshold = *static_cast<cuuint64_t*>(value);
  return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  const Call call;
  const bool is_used = attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT;
  if (!is_used && attribute != CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
    return CUDA_ERROR_INVALID_VALUE;
  *static_cast<cuuint64_t*>(value) = is_used ? pool->used : pool->reserved();
  return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t bytes) {
  const Call call;
  trim(pool, bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* result, size_t bytes, CUmemoryPool pool,
                                 CUstream handle) {
  const Call call;
  CUstream stream = call.stream(handle);
  if (!stream->capture) call.uncaptured_stream(handle);
  require(bytes > 0, "an allocation of no bytes");
  char* address = place(pool, bytes);
  if (!address) return CUDA_ERROR_OUT_OF_MEMORY;
  if (!stream->capture) pool->used += bytes;
  Allocation& allocation = allocations[address] = {bytes, pool, stream->capture_id};
  stream->add([&allocation, address] {
    allocation.is_live = true;
    if (allocation.bytes > largest_poisoned) return;
    with_device_memory([&] { std::memset(address, 0xfe, allocation.bytes); });
  });
  *result = std::bit_cast<CUdeviceptr>(address);
  return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream handle) {
  const Call call;
  char* address = std::bit_cast<char*>(pointer);
  const auto found = allocations.find(address);
  require(found != allocations.end() && !found->second.is_freed, "a free of what is not allocated");
  Allocation& allocation = found->second;
  allocation.is_freed = true;
  CUstream stream = call.stream(handle);
  if (stream->capture) {
    require(allocation.capture_id == stream->capture_id, "a captured free of others' memory");
    stream->add([&allocation] { allocation.is_live = false; });
    return CUDA_SUCCESS;
  }
  call.uncaptured_stream(handle)->run_until(stream->mark());
  if (allocation.capture_id != 0) {
    return std::exchange(allocation.is_live, false) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  }
  require(allocation.is_live, "a free that is not ordered after its allocation");
  allocation.is_live = false;
  allocation.pool->used -= allocation.bytes;
  auto& unused = allocation.pool->unused;
  unused.emplace_hint(unused.lower_bound(allocation.bytes), allocation.bytes, address);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  const Call call;
  return copy(call.uncaptured_stream(stream), std::bit_cast<void*>(to), from, bytes, true);
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  const Call call;
  return copy(call.uncaptured_stream(stream), to, std::bit_cast<void*>(from), bytes, false);
}
