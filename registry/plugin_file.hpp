// The note in which a plugin describes itself.
#pragma once

#include <variant>

#include "registry/elf_file.hpp"

namespace opdock {

struct PluginNote {
  uint32_t abi_version = 0;
  std::string json;
};

/// Throws a load error when there is no note, or when it needs a newer runtime.
PluginNote read_plugin_note(const ElfFile& elf);

/// `path` made absolute. A link in its last part is kept, so that a reload follows it anew.
std::filesystem::path anchor_path(const std::filesystem::path& path);

/// The device and inode that `path` leads to now, or the path itself where there is no such file.
/// It is only good for the moment: a deleted file's inode is given to the next new one.
using FileIdentity = std::variant<std::pair<uint64_t, uint64_t>, std::string>;
FileIdentity identity_of(const std::filesystem::path& path);

}  // namespace opdock
