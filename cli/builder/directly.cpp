#include <boost/interprocess/sync/file_lock.hpp>
#include <future>
#include <mutex>

#include "cli/builder/project.hpp"
#include "cli/builder/step.hpp"
#include "cli/builder/toolchain.hpp"
#include "cli/builder/ways.hpp"
#include "glue/gpu_text.hpp"
#include "glue/recipe.hpp"
#include "schema/fail.hpp"

namespace opdock::cli {
namespace {

namespace fs = std::filesystem;
using glue::Path;
using glue::recipe;
using glue::SourceKind;
using glue::Unit;
using glue::Words;
using glue::operator+=;

using Job = std::function<void()>;

/// Starts no more jobs after a failure, and then throws it.
void run_in_parallel(const std::vector<Job>& jobs) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    try {
      for (size_t index = next++; index < jobs.size(); index = next++) jobs[index]();
    } catch (...) {
      next = jobs.size();
      throw;
    }
  };
  std::vector<std::future<void>> workers(std::min<size_t>(job_count(), jobs.size()));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  for (std::future<void>& worker : workers) worker.get();
}

Path with_suffix(Path file, const char* suffix) { return file += suffix; }

class DirectBuild {
 public:
  DirectBuild(const Path& folder, Path work) : work_(std::move(work)) {
    includes_ = {"-I" + (glue::installation() / "include").string()};
    // Not -I for the folder itself, where a file called math.h would hide the real one.
    includes_ += {"-iquote", folder};
    if (fs::is_directory(folder / "include")) includes_ += {"-I" + (folder / "include").string()};
    flags_ = words_of_variable("CPPFLAGS");
    flags_ += words_of_variable("CXXFLAGS");
  }

  bool has_nvcc() const { return nvcc_.has_value(); }

  void build(const std::vector<Unit>& units, const Path& plugin) const {
    std::vector<Job> jobs;
    std::vector<Path> objects;
    bool uses_cuda = false;
    for (const Unit& unit : units) {
      if (unit.kind == SourceKind::cuda && !nvcc_) {
        fmt::print(stderr,
                   "warning: the CUDA kernels of {} are left out, because there is no nvcc or "
                   "OPDOCK_CUDA is off\n",
                   unit.source.string());
      }
      if (!unit.is_needed) continue;
      uses_cuda = uses_cuda || unit.kind == SourceKind::cuda;
      objects.push_back(unit.file(".o"));
      jobs.emplace_back([&] { build_unit(unit); });
    }
    const Path table = glue::table_unit(work_), table_object = Path(table).replace_extension(".o");
    objects.push_back(table_object);
    jobs.emplace_back([&] { compile(cpp_command(table, table_object), table, table_object); });
    run_in_parallel(jobs);
    link(objects, uses_cuda, plugin);
  }

 private:
  Words cpp_command(const Path& unit, const Path& object) const {
    Words command = compiler_;
    command += {"-std=c++17", "-DNDEBUG", "-pipe"};
    command += recipe().optimise;
    if (is_clang(compiler_)) command += recipe().optimise_with_clang;
    command += includes_;
    command += flags_;
    command += recipe().compile;
    return command += {"-MD", "-MF", with_suffix(object, ".d"), "-c", unit, "-o", object};
  }

  /// Those that say where headers are and what macros mean.
  Words preprocessor_flags() const {
    Words flags = includes_;
    for (auto flag = flags_.begin(); flag != flags_.end(); ++flag) {
      for (const std::string_view option : {"-I", "-D", "-U", "-isystem", "-iquote"}) {
        if (!flag->starts_with(option)) continue;
        flags.push_back(*flag);
        if (*flag == option && flag + 1 != flags_.end()) flags.push_back(*++flag);
        break;
      }
    }
    return flags;
  }

  Words cuda_command(const Unit& unit) const {
    Words flags = {"-DNDEBUG"};
    // nvcc knows only -I.
    for (const std::string& flag : preprocessor_flags()) {
      flags.push_back(flag.starts_with("-iquote") ? "-I" + flag.substr(7) : flag);
    }
    if (compiler_.size() == 1) flags += {"-ccbin", compiler_[0]};
    return glue::nvcc_command(nvcc_.value_or(""), cuda_architectures(),
                              flags += words_of_variable("CUDAFLAGS"), unit.translation_unit(),
                              unit.file(".o"));
  }

  static void compile(const Words& command, const Path& source, const Path& object) {
    Step step(object, command, with_suffix(object, ".done"), with_suffix(object, ".d"));
    if (!step.start()) return;
    fmt::print(stderr, "Compiling {}\n", source.filename().string());
    if (!glue::run_program(command)) {
      fail(ErrorKind::runtime, "{} does not compile", source.string());
    }
    step.finish();
  }

  void build_unit(const Unit& unit) const {
    if (unit.kind == SourceKind::cuda) {
      compile(cuda_command(unit), unit.source, unit.file(".o"));
      return;
    }
    const Words command = cpp_command(unit.translation_unit(), unit.file(".o"));
    Step gpu_text(unit.gpu_literal(), command, unit.file(".gpu.done"), unit.file(".gpu.d"));
    std::future<void> check;
    if (unit.has_gpu_text && gpu_text.start()) {
      glue::make_gpu_text(unit, compiler_, preprocessor_flags());
      check = std::async(std::launch::async, [&] {
        glue::check_gpu_text(unit);
        gpu_text.finish();
      });
    }
    compile(command, unit.source, unit.file(".o"));
    if (check.valid()) check.get();
  }

  /// A process that has the old plugin loaded, or loads it meanwhile, never sees half a file.
  void link(const std::vector<Path>& objects, bool uses_cuda, const Path& plugin) const {
    const Path linked = work_ / "plugin.partial";
    Words command = compiler_;
    command += flags_;
    command += recipe().link;
    const auto is_sanitizer = [](const std::string& flag) {
      return flag.starts_with("-fsanitize");
    };
    if (std::ranges::none_of(command, is_sanitizer)) command += recipe().link_unless_sanitized;
    command += {"-shared", "-Xlinker",
                "--version-script=" + (glue::share_folder() / "plugin.map").string(), "-o", linked};
    command.push_back("@" + glue::link_options(work_).string());
    command.insert(command.end(), objects.begin(), objects.end());
    if (uses_cuda && nvcc_) {
      const Path toolkit = nvcc_->parent_path().parent_path();
      command += {"-L", toolkit / "lib64", "-L", toolkit / "lib"};
      command += {"-lcudart_static", "-ldl", "-lrt", "-pthread"};
    }
    command += words_of_variable("LDFLAGS");
    command += words_of_variable("LDLIBS");

    std::vector<Path> inputs = objects;
    inputs.push_back(glue::link_options(work_));
    Step step(plugin, command, work_ / "plugin.done", "", inputs);
    if (!step.start()) return;
    if (!glue::run_program(command)) fail(ErrorKind::runtime, "{} does not link", plugin.string());
    fs::rename(linked, plugin);
    step.finish();
  }

  Path work_;
  Words compiler_ = find_compiler();
  std::optional<Path> nvcc_ = find_nvcc();
  Words includes_, flags_;
};

}  // namespace

Path build_directly(const Path& folder) {
  const PluginSchema schema = glue::read_schema(find_schema(folder));
  const Path work = folder / "build" / (schema.name + ".objects");
  std::vector<Unit> units = find_units(folder, work);
  const DirectBuild direct(folder, work);

  // Two builds of one folder take turns.
  fs::create_directories(work);
  const Path lock_path = work / "build.lock";
  glue::write_if_changed(lock_path, "");
  boost::interprocess::file_lock lock_file(lock_path.c_str());
  const std::scoped_lock lock(lock_file);

  glue::generate(schema, work, units, direct.has_nvcc());
  Path plugin = folder / "build" / ("lib" + schema.name + ".so");
  direct.build(units, plugin);
  return plugin;
}

}  // namespace opdock::cli
