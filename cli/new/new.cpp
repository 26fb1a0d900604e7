// opdock new. Its templates are in share/opdock/templates: each file's name loses its ".in", and
// has the plugin's name in place of NAME.
#include <opdock/registry.hpp>

#include <algorithm>
#include <cstdio>

#include "cli/commands.hpp"
#include "cli/new/msopgen.hpp"
#include "cli/text.hpp"
#include "glue/files.hpp"
#include "registry/file.hpp"
#include "schema/fail.hpp"
#include "schema/syntax.hpp"

namespace opdock::cli {
namespace {

namespace fs = std::filesystem;
using Texts = std::map<std::string, std::string>;

std::string plugin_name_of(const fs::path& folder) {
  // These are opdock's own, or targets that CMake makes by itself.
  constexpr std::array<std::string_view, 6> taken = {"opdock", "core_ops", "all",
                                                     "clean",  "help",     "install"};
  const fs::path normal = fs::absolute(folder).lexically_normal();
  std::string name = (normal.has_filename() ? normal : normal.parent_path()).filename();
  std::ranges::replace(name, '-', '_');
  if (!is_identifier(name) || name.starts_with('_') || name.ends_with('_')) {
    throw UsageError(
        fmt::format("'{}' cannot name a plugin: expected ASCII letters, then digits, '_' or '-' "
                    "too, as in my_op",
                    name));
  }
  if (std::ranges::count(taken, name) > 0) {
    throw UsageError(fmt::format("'{}' cannot name a plugin: the name is taken", name));
  }
  return name;
}

std::string camel_case(std::string_view name) {
  std::string result;
  for (size_t at = 0; at < name.size(); ++at) {
    const bool starts_word = at == 0 || name[at - 1] == '_';
    if (name[at] != '_') result += starts_word ? char(std::toupper(name[at])) : name[at];
  }
  return result;
}

/// In one pass, so that no value is read as a template.
std::string fill_in(std::string_view text, const Texts& values) {
  std::string result;
  for (size_t start = 0; (start = text.find('@')) != std::string_view::npos;) {
    const size_t end = text.find('@', start + 1);
    result.append(text.substr(0, start)) +=
        values.at(std::string(text.substr(start + 1, end - start - 1)));
    text.remove_prefix(end + 1);
  }
  return result.append(text);
}

Texts render(const std::string& kind, const Texts& values) {
  Texts files;
  for (const std::string& folder : {std::string("common"), kind}) {
    for (const fs::directory_entry& entry :
         fs::directory_iterator(install_prefix() / "share/opdock/templates" / folder)) {
      const fs::path& path = entry.path();
      std::string name = path.stem();
      if (name.starts_with("NAME.")) name = values.at("NAME") + path.stem().extension().string();
      files[name] = fill_in(glue::read_file(path), values);
    }
  }
  return files;
}

/// All or none.
void create(const fs::path& folder, const Texts& files) {
  for (const auto& [name, text] : files) {
    if (!fs::exists(fs::symlink_status(folder / name))) continue;
    fail(ErrorKind::runtime, "{} exists already, so nothing was written", (folder / name).native());
  }
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    fail(ErrorKind::runtime, "cannot make the folder {}: {}", folder.native(), error.message());
  std::vector<fs::path> created;
  for (const auto& [name, text] : files) {
    const fs::path path = folder / name;
    if (std::FILE* file = std::fopen(path.c_str(), "wx")) {
      created.push_back(path);
      const bool is_written = std::fputs(text.c_str(), file) >= 0;
      if (std::fclose(file) == 0 && is_written) continue;
    }
    const std::string cause = last_system_error();
    for (const fs::path& each : created) fs::remove(each, error);
    fail(ErrorKind::runtime, "cannot write {}: {}", path.native(), cause);
  }
}

}  // namespace

ExitStatus new_command(const NewOptions& options) {
  if (options.folder.empty()) throw UsageError("NAME is empty");
  const std::string name = plugin_name_of(options.folder);
  std::string kind = options.general ? "general" : "elementwise";
  Texts values = {{"NAME", name}, {"OP", camel_case(name)}};
  if (!options.msopgen_file.empty()) {
    const ImportedPlugin imported = import_msopgen(options.msopgen_file, name);
    for (const std::string& warning : imported.warnings)
      fmt::print(stderr, "warning: {}\n", printable(warning));
    kind = "msopgen";
    values["OP"] = imported.first_op;
    values["SCHEMA"] = imported.schema;
    values["KERNELS"] = imported.kernels;
  }
  values["SOURCE"] = name + (kind == "elementwise" ? ".hpp" : ".cpp");
  const Texts files = render(kind, values);
  parse_schema(files.at(name + ".json"), name + ".json");  // a name may be a word of the grammar
  create(options.folder, files);

  for (const auto& [file, text] : files) print("{}\n", (fs::path(options.folder) / file).native());
  if (kind == "msopgen")
    write_output("\nIts kernels write zeros and its shapes are guesses: replace both.");
  print("\nNext: opdock build {}\n", shell_word(options.folder));
  return done;
}

}  // namespace opdock::cli
