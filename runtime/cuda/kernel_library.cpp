#include "runtime/cuda/kernel_library.hpp"

#include <fmt/format.h>

#include "runtime/cuda/kernel_compiler.hpp"

namespace opdock::cuda {

nvrtc::Compiler open_compiler_for(const CardInfo& card) {
  constexpr int oldest_architecture_of_13 = 75;
  return nvrtc::Compiler::open(
      card.architecture < oldest_architecture_of_13 ? 12 : Driver::get().version / 1000);
}

KernelLibrary::Tools::Tools(const CardInfo& card)
    : compiler(open_compiler_for(card)), target(choose_target(compiler, card.architecture)) {}

Kernel KernelLibrary::find_or_compile(const KernelSource& source) {
  // Plugins are never unmapped, so an address stands for its text.
  std::string key = source.body;
  for (const OpdockGpuSource* each : source.plugin_sources)
    key += fmt::format("{}", fmt::ptr(each));

  std::unique_lock lock(mutex_);
  if (!tools_) tools_ = std::make_unique<Tools>(card_.info);
  Entry& entry = entries_[std::move(key)];
  lock.unlock();

  const std::lock_guard compiling(entry.compiling);
  if (entry.kernel.main) return entry.kernel;
  const RelaxedCapture relaxed(card_.driver);
  CUmodule module = load_module(source);
  const auto function = [&](bool exists, const char* name) {
    CUfunction found = nullptr;
    if (exists)
      card_.driver.check(card_.driver.get_function(&found, module, name), "to load a kernel");
    return found;
  };
  entry.kernel = {function(true, source.name.c_str()),
                  function(source.has_second_pass, KernelSource::second_pass_name),
                  function(source.parameters.is_indirect(), KernelSource::piece_name)};
  return entry.kernel;
}

CUmodule KernelLibrary::load_module(const KernelSource& source) {
  const Driver& driver = card_.driver;
  auto& [compiler, target, disk] = *tools_;
  const std::string key = fmt::format("NVRTC {} {}\n{}", compiler.version(),
                                      fmt::join(compiler.options(target), " "), source.text());
  CUmodule module = nullptr;
  const std::optional<std::string> cached = disk.find(key);
  if (cached && driver.load_module(&module, cached->data()) == CUDA_SUCCESS) return module;

  const std::string image = compile_kernel(compiler, source, target);
  driver.check(driver.load_module(&module, image.data()),
               fmt::format("to load NVRTC {}'s {} for sm_{} on {}, whose driver is for CUDA {}",
                           compiler.version(), target.ptx ? "PTX" : "code", target.architecture,
                           card_.info.description(), driver.version_text()));
  disk.store(key, image);
  return module;
}

}  // namespace opdock::cuda
