// Allocations and copies. A device address cannot be read by the host: its bytes are elsewhere.
#include <cstring>

#include "machine.hpp"

namespace stand_in {
namespace {

constexpr size_t device_capacity = size_t{8} << 30;
constexpr uintptr_t first_device_address = uintptr_t{0x00a5} << 48;  // outside any address space

uintptr_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

/// The next address that is a multiple of 64 and not of 128.
uintptr_t barely_aligned(uintptr_t address) { return (address + 63) / 128 * 128 + 64; }

void* allocate(int device, size_t size) {
  static uintptr_t next_device_address = first_device_address;
  if (size == 0) fail(invalid_parameter, "the size is 0");
  const size_t used = device == pinned_host ? 0 : machine().devices[device].used_bytes;
  if (take_injected("allocation") || size > device_capacity - used) {
    fail(allocation_failed, "out of memory for %zu bytes", size);
  }
  auto allocation = std::make_shared<Allocation>();
  allocation->device = device;
  allocation->size = size;
  allocation->storage.assign(size + 128, junk);
  const uintptr_t storage = address_of(allocation->storage.data());
  allocation->bytes = allocation->storage.data() + (barely_aligned(storage) - storage);
  if (device == pinned_host) {
    allocation->address = address_of(allocation->bytes);
  } else {
    allocation->address = barely_aligned(next_device_address);
    next_device_address = allocation->address + size + 64;
    machine().devices[device].used_bytes += size;
  }
  machine().allocations[allocation->address] = allocation;
  return reinterpret_cast<void*>(allocation->address);  // NOLINT(performance-no-int-to-ptr)
}

void release(const void* memory, bool on_host) {
  if (!memory) fail(invalid_parameter, "the pointer is null");
  const auto found = machine().allocations.find(address_of(memory));
  if (found == machine().allocations.end()) fail(violation, "not the start of a live allocation");
  const auto allocation = found->second;
  if ((allocation->device == pinned_host) != on_host) fail(violation, "from the other allocator");
  require_no_conflict({allocation, 0, allocation->size, true}, nullptr);
  if (!on_host) machine().devices[allocation->device].used_bytes -= allocation->size;
  machine().allocations.erase(found);
}

/// Has no allocation when the bytes are ordinary host memory.
Range find_range(uintptr_t address, size_t size, const char* what) {
  auto found = machine().allocations.upper_bound(address);
  if (found != machine().allocations.begin()) {
    const auto& allocation = (--found)->second;
    const size_t begin = address - allocation->address;
    if (begin < allocation->size) {
      if (size > allocation->size - begin) fail(violation, "%s runs past its allocation", what);
      return {allocation, begin, begin + size};
    }
  }
  if (address >= first_device_address) fail(violation, "%s is not in a live allocation", what);
  return {};
}

bool is_on_device(const Range& range) {
  return range.allocation && range.allocation->device != pinned_host;
}

void check_count(size_t count, size_t limit) {
  if (count > limit) fail(runtime_invalid_parameter, "count %zu exceeds %zu", count, limit);
  if (count == 0) fail(violation, "a count of 0 fails on some versions");
}

struct Copy {
  Range to, from;
};

Copy check_copy(void* to, size_t limit, const void* from, size_t count, CopyKind kind) {
  current_context();
  check_count(count, limit);
  if (!to || !from) fail(invalid_parameter, "a pointer is null");
  if (kind < host_to_host || kind > deduced) fail(invalid_parameter, "bad kind %d", kind);
  Copy copy{find_range(address_of(to), count, "the destination"),
            find_range(address_of(from), count, "the source")};
  copy.to.written = true;
  if (kind != deduced && kind != is_on_device(copy.to) + 2 * is_on_device(copy.from)) {
    fail(violation, "the kind %d contradicts the pointers", kind);
  }
  if (copy.to.overlaps(copy.from)) fail(violation, "the two ranges overlap");
  return copy;
}

Range check_set(void* memory, size_t limit, size_t count) {
  current_context();
  check_count(count, limit);
  Range range = find_range(address_of(memory), count, "the destination");
  if (!range.allocation) fail(violation, "the memory is not from ACL");
  range.written = true;
  return range;
}

/// Where the bytes of an immediate copy or fill are.
void* bytes_now(const Range& range, const void* pointer) {
  if (!range.allocation) return const_cast<void*>(pointer);
  require_current_device(range);
  require_no_conflict(range, nullptr);
  return range.bytes();
}

}  // namespace

Range device_range(uintptr_t address, size_t size, const char* what) {
  Range range = find_range(address, size, what);
  if (!is_on_device(range)) fail(violation, "%s is not device memory", what);
  return range;
}

void require_current_device(const Range& range) {
  if (is_on_device(range) && range.allocation->device != current_context().device) {
    fail(violation, "the memory is of device %d, and device %d is current",
         range.allocation->device, current_context().device);
  }
}

Status aclrtMalloc(void** memory, size_t size, AllocationPolicy policy) {
  return guarded(__func__, [&] {
    if (policy < 0 || policy > 7) fail(invalid_parameter, "bad policy %d", policy);
    void*& result = required(memory);
    result = allocate(current_context().device, size);
  });
}

Status aclrtMallocHost(void** memory, size_t size) {
  return guarded(__func__, [&] {
    current_context();
    void*& result = required(memory);
    result = allocate(pinned_host, size);
  });
}

Status aclrtFree(void* memory) {
  return guarded(__func__, [&] {
    current_context();
    release(memory, false);
  });
}

Status aclrtFreeHost(void* memory) {
  return guarded(__func__, [&] { release(memory, true); });
}

Status aclrtMemcpy(void* to, size_t limit, const void* from, size_t count, CopyKind kind) {
  return guarded(__func__, [&] {
    const Copy copy = check_copy(to, limit, from, count, kind);
    std::memcpy(bytes_now(copy.to, to), bytes_now(copy.from, from), count);
  });
}

Status aclrtMemcpyAsync(void* to, size_t limit, const void* from, size_t count, CopyKind kind,
                        void* stream) {
  return guarded(__func__, [&] {
    const auto target = own_stream(stream);
    const Copy copy = check_copy(to, limit, from, count, kind);
    if (!is_on_device(copy.to) && !is_on_device(copy.from)) {
      fail(unsupported_feature, "no asynchronous copy from host to host");
    }
    if (!copy.to.allocation || !copy.from.allocation) fail(violation, "pageable host memory");
    if (is_on_device(copy.to) && is_on_device(copy.from) &&
        (address_of(to) | address_of(from)) % 64 != 0) {
      fail(violation, "a device-to-device copy needs addresses aligned to 64 bytes");
    }
    submit(target, {copy.to, copy.from},
           [copy, count] { std::memcpy(copy.to.bytes(), copy.from.bytes(), count); });
  });
}

Status aclrtMemset(void* memory, size_t limit, int32_t value, size_t count) {
  return guarded(__func__, [&] {
    std::memset(bytes_now(check_set(memory, limit, count), memory), value, count);
  });
}

Status aclrtMemsetAsync(void* memory, size_t limit, int32_t value, size_t count, void* stream) {
  return guarded(__func__, [&] {
    const auto target = own_stream(stream);
    const Range range = check_set(memory, limit, count);
    submit(target, {range}, [=] { std::memset(range.bytes(), value, count); });
  });
}

Status aclrtGetMemInfo(MemoryAttribute, size_t* free, size_t* total) {
  return guarded(__func__, [&] {
    required(free) = device_capacity - machine().devices[current_context().device].used_bytes;
    required(total) = device_capacity;
  });
}

}  // namespace stand_in
