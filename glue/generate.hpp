// Schema and sources in, a plugin's boilerplate out: one unit per source, and one for the table.
#pragma once

#include <opdock/schema.hpp>

#include "glue/sources.hpp"

namespace opdock::glue {

inline constexpr std::string_view generated_notice = "// Written by opdock-glue. Do not edit.\n";

/// The generated files of one source. sdk/cmake/opdock_add_plugin.cmake knows their names too.
struct Unit {
  /// `name` is an identifier that no other unit of the plugin has.
  Unit(Path folder, std::string name, Path source);

  Path folder;
  std::string name;
  Path source;
  SourceKind kind;

  // Set by generate().
  bool is_needed = false;
  bool has_gpu_text = false;

  Path file(std::string_view suffix) const { return folder / (name + std::string(suffix)); }
  Path translation_unit() const { return file(kind == SourceKind::cuda ? ".cu" : ".cpp"); }
  Path gpu_input() const { return file(".gpu.in"); }
  Path gpu_literal() const { return file(".gpu.inc"); }
};

PluginSchema read_schema(const Path& file);

inline Path table_unit(const Path& folder) { return folder / "plugin-table.cpp"; }

/// A response file for the link.
inline Path link_options(const Path& folder) { return folder / "plugin-link.rsp"; }

/// Writes into `folder` the files that have changed, and returns the sources and headers that it
/// read. Without nvcc, the table leaves out the kernels of .cu sources.
std::vector<Path> generate(const PluginSchema& schema, const Path& folder, std::vector<Unit>& units,
                           bool has_nvcc);

}  // namespace opdock::glue
