// Plugins and the names of their ops. Code is never unmapped, so an Op or a Plugin stays valid and
// unchanged as long as the process, even after `unload`. Every function is thread-safe.
#pragma once

#include <opdock/abi/plugin.h>
#include <opdock/schema.hpp>

#include <filesystem>

namespace opdock {

struct Plugin;

struct Op {
  const Plugin* plugin = nullptr;
  const OpSchema* schema = nullptr;
  std::string qualified_name;  // "plugin::Op"
  OpdockCallFn infer = nullptr;

  /// Per entry of `schema->kernels`, what the binary holds, by OpdockKernel.types. The records are
  /// copies in this runtime's layout, so every field may be read.
  std::vector<std::map<std::string, OpdockKernel, std::less<>>> kernels;
};

/// Where a plugin came from. A plain op name goes to the lowest rank that has it.
enum class PluginRank : uint8_t { loaded, search_path, shipped };

struct Plugin {
  std::filesystem::path path;
  PluginSchema schema;
  std::vector<Op> ops;
  std::map<std::string_view, const Op*> ops_by_name;

  /// Null when the plugin has no such op.
  const Op* find(std::string_view op_name) const;
};

/// What a file says of itself. Reading it runs none of its code.
struct PluginFile {
  std::filesystem::path path;
  uint32_t abi_version = 0;
  PluginSchema schema;
};

PluginFile read_plugin_file(const std::filesystem::path& path);

/// All or nothing. Loading a file again returns the plugin that it gave before.
const Plugin& load_plugin(const std::filesystem::path& path);

/// Maps the file as it is now, and moves the names to it. On failure the old plugin stays.
const Plugin& reload_plugin(const Plugin& plugin);

/// Removes the plugin's names. Its ops keep working for those who hold them.
void unload_plugin(const Plugin& plugin);

/// "Op" or "plugin::Op". Loads a plugin from the search path when the name is there.
const Op& find_op(std::string_view name);

/// The file in which `find_op` would find the name. Runs no plugin code.
std::filesystem::path locate_op(std::string_view name);

/// An op of the shipped core_ops, by its plain name. No other plugin can take its place.
const Op& find_core_op(std::string_view name);

/// The op that a formula of `plugin` means by `name`: its own, or else that of core_ops.
const Op& find_op_for_formula(const Plugin& plugin, std::string_view name);

/// Grows whenever a name may have changed its meaning. Loading at first use does not count.
uint64_t registry_generation() noexcept;

/// A plugin that is loaded or on the search path.
struct PluginEntry {
  std::filesystem::path path;
  PluginRank rank = PluginRank::loaded;
  const PluginSchema* schema = nullptr;  // null when the file is unusable
  std::string problem;                   // why it is
};

/// By rank. Runs no plugin code.
std::vector<PluginEntry> list_plugins();

/// The folders and files of OPDOCK_PATH, those added below, then the shipped plugins' folder.
std::vector<std::filesystem::path> search_path();

/// Adds a folder or a file at the rank of OPDOCK_PATH.
void add_to_search_path(const std::filesystem::path& path);

/// The folder that holds this library's bin/, include/, lib/ and share/, built or installed.
std::filesystem::path install_prefix();

}  // namespace opdock
