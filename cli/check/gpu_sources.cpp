#include <fmt/core.h>

#include "cli/check/events.hpp"
#include "runtime/cuda/kernel_compiler.hpp"

namespace opdock::cli {

void check_gpu_source(const Op& op, std::string_view only_types, bool every_dtype,
                      const Tell& tell) {
  Op single = op;  // with one kernel at a time, so that a failure has its dtypes
  for (auto& by_types : single.kernels) by_types.clear();
  for (size_t index = 0; index < op.kernels.size(); ++index) {
    bool has_compiled = false;
    for (const auto& [types, kernel] : op.kernels[index]) {
      if (!kernel.gpu_source || (!only_types.empty() && types != only_types)) continue;
      if (std::exchange(has_compiled, true) && !every_dtype) {
        tell(Event::gap(
            "the GPU source in more than one dtype, as the plugin is large; --op does all"));
        break;
      }
      tell({Event::Kind::step, {"", "compiling the GPU source"}, types});
      single.kernels[index] = {{types, kernel}};
      try {
        cuda::compile_element_kernels(single);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::device) {
          return tell({Event::Kind::finding, {"GPU source", error.what()}, types});
        }
        return tell(Event::gap(fmt::format("the GPU source: {}", error.what())));
      }
      tell({Event::Kind::case_done});
    }
    single.kernels[index].clear();
  }
}

}  // namespace opdock::cli
