#include "registry/plugin_file.hpp"

#include <opdock/abi/note.h>
#include <opdock/registry.hpp>

#include <sys/stat.h>

#include "schema/fail.hpp"

namespace opdock {

namespace fs = std::filesystem;

PluginNote read_plugin_note(const ElfFile& elf) {
  constexpr uint64_t max_schema_bytes = 16 << 20;
  constexpr uint64_t max_padding_bytes = 8;
  const std::string& path = elf.path().native();

  const std::vector<ElfFile::Extent> notes = elf.find_notes(OPDOCK_NOTE_OWNER, OPDOCK_NOTE_TYPE);
  if (notes.empty()) {
    fail(ErrorKind::load, "{}: not an opdock plugin: this library holds no schema", path);
  }
  if (notes.size() > 1) {
    fail(ErrorKind::load, "{}: it holds {} schemas, expected one", path, notes.size());
  }
  const auto [offset, size] = notes.front();
  PluginNote note;
  if (size >= sizeof note.abi_version) note.abi_version = elf.read<uint32_t>(offset);
  if (note.abi_version == 0) {
    fail(ErrorKind::load, "{}: the file is damaged: its schema has no ABI version", path);
  }
  if (note.abi_version > OPDOCK_ABI_VERSION) {
    fail(ErrorKind::load,
         "{}: the plugin is too new: it needs ABI version {}, and this opdock ({}) has ABI version "
         "{}; upgrade opdock",
         path, note.abi_version, OPDOCK_VERSION, OPDOCK_ABI_VERSION);
  }
  const uint64_t text_size = size - sizeof note.abi_version;
  if (text_size > max_schema_bytes + max_padding_bytes) {
    fail(ErrorKind::load, "{}: its schema has {} bytes, and the limit is 16 MiB", path, text_size);
  }
  note.json = elf.read_text({offset + sizeof note.abi_version, text_size});
  note.json.resize(note.json.find_last_not_of('\0') + 1);
  return note;
}

fs::path anchor_path(const fs::path& path) {
  if (path.empty() || path.native().find('\0') != std::string::npos) {
    fail(ErrorKind::load, "a plugin's path is empty or holds a zero byte");
  }
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  if (error) fail(ErrorKind::load, "{}: {}", path.native(), error.message());
  const fs::path folder = fs::canonical(absolute.parent_path(), error);
  return error ? absolute : folder / absolute.filename();
}

FileIdentity identity_of(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return path.native();
  return std::pair<uint64_t, uint64_t>(status.st_dev, status.st_ino);
}

PluginFile read_plugin_file(const fs::path& path) {
  const fs::path anchored = anchor_path(path);
  const File file = open_plugin_file(anchored);
  const PluginNote note = read_plugin_note(ElfFile(file, anchored));
  return {anchored, note.abi_version, parse_schema(note.json, anchored.native())};
}

}  // namespace opdock
