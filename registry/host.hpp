// The table of functions that plugins get, and the errors that they report through it.
#pragma once

#include <opdock/abi/host.h>

#include <span>
#include <string_view>

namespace opdock {

/// What `OpdockCall::runtime` points to. The host table forwards here, and turns what these throw
/// into a status, so the registry needs nothing of the runtime above it.
class CallServices {
 public:
  virtual void parallel_for(int64_t count, int64_t grain, OpdockLoopBody body, void* context) = 0;
  virtual void* workspace(int64_t bytes) = 0;
  virtual int64_t symbol_size(std::string_view symbol) = 0;
  virtual void allocate_output(const OpdockTensor* output, std::span<const int64_t> shape) = 0;
  virtual void set_layout(const OpdockTensor* output, std::span<const int64_t> shape,
                          const int64_t* strides, int64_t offset) = 0;
  virtual void* vendor_symbol(const char* name) = 0;

 protected:
  ~CallServices() = default;
};

const OpdockHost& host_table();

/// The best OPDOCK_ISA_* of this CPU, lowered by OPDOCK_ISA=baseline|avx2|avx512.
uint32_t cpu_isa();
std::string_view isa_name(uint32_t isa);

/// Throws the calling thread's error text, which it clears, as "`op`: text", or the text alone when
/// `op` is empty.
[[noreturn]] void throw_plugin_error(OpdockStatus status, std::string_view op);

const char* thread_error_text();

/// Inside a catch block: makes the exception's message the thread's error text.
OpdockStatus status_of_current_exception() noexcept;

/// The boundary between C++ and a caller in C.
template <class Work>
OpdockStatus to_status(const Work& work) noexcept {
  try {
    work();
    return OPDOCK_OK;
  } catch (...) {
    return status_of_current_exception();
  }
}

}  // namespace opdock
