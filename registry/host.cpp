#include "registry/host.hpp"

#include <array>
#include <cstdlib>
#include <utility>

#include "schema/fail.hpp"

namespace opdock {
namespace {

constexpr std::array<std::string_view, 3> isa_names = {"baseline", "avx2", "avx512"};

thread_local std::string error_text;

void set_error(const char* text) noexcept {
  try {
    error_text = text ? text : "";
  } catch (const std::bad_alloc&) {
    error_text = "out of memory";  // short enough to need none
  }
}

CallServices& services_of(const OpdockCall* call) {
  if (!call || !call->runtime) fail(ErrorKind::runtime, "a host function needs the kernel's call");
  return *static_cast<CallServices*>(call->runtime);
}

std::span<const int64_t> shape_of(int32_t rank, const int64_t* shape) {
  if (rank < 0 || rank > OPDOCK_MAX_RANK) {
    fail(ErrorKind::value, "an output has rank {}, expected 0 to {}", rank, OPDOCK_MAX_RANK);
  }
  if (rank > 0 && !shape) fail(ErrorKind::value, "an output of rank {} has a null shape", rank);
  return {shape, size_t(rank)};
}

OpdockStatus parallel_for(const OpdockCall* call, int64_t count, int64_t grain, OpdockLoopBody body,
                          void* context) {
  return to_status([&] { services_of(call).parallel_for(count, grain, body, context); });
}

OpdockStatus workspace(const OpdockCall* call, int64_t bytes, void** memory) {
  return to_status([&] { *memory = services_of(call).workspace(bytes); });
}

OpdockStatus symbol_size(const OpdockCall* call, const char* symbol, int64_t* size) {
  return to_status([&] { *size = services_of(call).symbol_size(symbol); });
}

OpdockStatus allocate_output(const OpdockCall* call, const OpdockTensor* output, int32_t rank,
                             const int64_t* shape) {
  return to_status([&] { services_of(call).allocate_output(output, shape_of(rank, shape)); });
}

OpdockStatus set_layout(const OpdockCall* call, const OpdockTensor* output, int32_t rank,
                        const int64_t* shape, const int64_t* strides, int64_t offset) {
  return to_status(
      [&] { services_of(call).set_layout(output, shape_of(rank, shape), strides, offset); });
}

OpdockStatus vendor_symbol(const OpdockCall* call, const char* name, void** address) {
  return to_status([&] { *address = services_of(call).vendor_symbol(name); });
}

uint32_t hardware_isa() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  // Every CPU with AVX2 and FMA has F16C.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return OPDOCK_ISA_BASELINE;
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return has_avx512 ? OPDOCK_ISA_AVX512 : OPDOCK_ISA_AVX2;
#else
  return OPDOCK_ISA_BASELINE;
#endif
}

uint32_t choose_isa() {
  const char* wanted = std::getenv("OPDOCK_ISA");
  if (!wanted || !*wanted) return hardware_isa();
  for (uint32_t isa = 0; isa < isa_names.size(); ++isa) {
    if (isa_names[isa] == wanted) return std::min(isa, hardware_isa());
  }
  fail(ErrorKind::value, "OPDOCK_ISA is '{}', expected baseline, avx2 or avx512", wanted);
}

}  // namespace

const OpdockHost& host_table() {
  static const OpdockHost table = {
      .struct_size = sizeof(OpdockHost),
      .abi_version = OPDOCK_ABI_VERSION,
      .isa = cpu_isa(),
      .set_error = set_error,
      .error_text = thread_error_text,
      .parallel_for = parallel_for,
      .workspace = workspace,
      .symbol_size = symbol_size,
      .allocate_output = allocate_output,
      .set_layout = set_layout,
      .vendor_symbol = vendor_symbol,
  };
  return table;
}

uint32_t cpu_isa() {
  static const uint32_t isa = choose_isa();
  return isa;
}

std::string_view isa_name(uint32_t isa) { return isa_names.at(isa); }

const char* thread_error_text() { return error_text.c_str(); }

OpdockStatus status_of_current_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    set_error(error.what());
    return OpdockStatus(error.kind());
  } catch (const std::bad_alloc&) {
    set_error("out of memory");
    return OPDOCK_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    set_error(error.what());
  } catch (...) {
    set_error("an exception of an unknown type");
  }
  return OPDOCK_RUNTIME_ERROR;
}

void throw_plugin_error(OpdockStatus status, std::string_view op) {
  const bool is_known = status >= OPDOCK_RUNTIME_ERROR && status <= OPDOCK_DEVICE_ERROR;
  const ErrorKind kind = is_known ? ErrorKind(status) : ErrorKind::runtime;
  std::string text = std::exchange(error_text, {});
  if (text.empty()) text = fmt::format("it failed with status {} and gave no reason", status);
  fail(kind, "{}{}{}", op, op.empty() ? "" : ": ", text);
}

}  // namespace opdock
