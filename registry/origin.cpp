// The longer paths do not fit where the old ones were. They go into a segment that is added at the
// end of the copy, together with the segment table, which has grown by that one entry.
#include "registry/origin.hpp"

#include <fcntl.h>

#include <algorithm>

#include "schema/fail.hpp"

namespace opdock {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t largest_page = 1 << 16;

struct NamedLibraryPath {
  uint64_t offset;  // of its entry in the dynamic section
  Elf64_Dyn entry;
  std::string text;
};

struct DynamicSection {
  uint64_t strings_address = 0;
  std::vector<NamedLibraryPath> paths_with_origin;
};

DynamicSection read_dynamic_section(const ElfFile& elf) {
  DynamicSection section;
  const auto segment = std::ranges::find(elf.segments(), PT_DYNAMIC, &Elf64_Phdr::p_type);
  if (segment == elf.segments().end()) return section;
  std::vector<NamedLibraryPath>& paths = section.paths_with_origin;
  for (uint64_t at = 0; at + sizeof(Elf64_Dyn) <= segment->p_filesz; at += sizeof(Elf64_Dyn)) {
    const auto entry = elf.read<Elf64_Dyn>(segment->p_offset + at);
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_STRTAB) section.strings_address = entry.d_un.d_ptr;
    if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH || entry.d_tag == DT_NEEDED) {
      paths.push_back({segment->p_offset + at, entry});
    }
  }
  for (NamedLibraryPath& path : paths) {
    path.text =
        elf.read_terminated_text(elf.offset_of(section.strings_address + path.entry.d_un.d_val));
  }
  std::erase_if(paths, [](const NamedLibraryPath& path) {
    return path.text.find("$ORIGIN") == std::string::npos &&
           path.text.find("${ORIGIN}") == std::string::npos;
  });
  return section;
}

/// A library path cannot quote ':' or '$', so such a folder goes by a descriptor that stays open.
std::string spell_folder(const fs::path& folder) {
  if (folder.native().find_first_of(":$") == std::string::npos) return folder;
  return descriptor_folder() + "/" + std::to_string(open(folder.c_str(), O_PATH | O_CLOEXEC));
}

std::string expand_origin(std::string text, const std::string& folder) {
  for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"}) {
    for (size_t at = 0; (at = text.find(token, at)) != std::string::npos; at += folder.size()) {
      text.replace(at, token.size(), folder);
    }
  }
  return text;
}

void write_at(const File& file, uint64_t offset, const void* data, size_t size) {
  if (pwrite(file.descriptor(), data, size, off_t(offset)) != ssize_t(size)) {
    fail(ErrorKind::load, "cannot write a plugin's copy in memory: {}", last_system_error());
  }
}

}  // namespace

std::string descriptor_folder() {
  std::error_code error;
  const fs::path folder = fs::canonical("/proc/self/fd", error);
  if (error) fail(ErrorKind::load, "loading plugins needs /proc: {}", error.message());
  return folder;
}

void pin_origin(const ElfFile& elf, const File& copy) {
  DynamicSection section = read_dynamic_section(elf);
  if (section.paths_with_origin.empty()) return;

  // Through a link, the libraries may lie beside the link or beside its target.
  std::error_code error;
  const fs::path target = fs::canonical(elf.path(), error);
  const bool is_elsewhere = !error && target.parent_path() != elf.path().parent_path();
  const std::string folder = spell_folder(elf.path().parent_path());
  const std::string target_folder = is_elsewhere ? spell_folder(target.parent_path()) : folder;

  std::vector<Elf64_Phdr> segments = elf.segments();
  uint64_t end = elf.size();
  for (const Elf64_Phdr& segment : segments) end = std::max(end, segment.p_vaddr + segment.p_memsz);
  const uint64_t start = round_up(end, largest_page);  // in the file and in memory alike
  const uint64_t table_size = (segments.size() + 1) * sizeof(Elf64_Phdr);

  std::string strings;
  for (NamedLibraryPath& path : section.paths_with_origin) {
    path.entry.d_un.d_val = start + table_size + strings.size() - section.strings_address;
    write_at(copy, path.offset, &path.entry, sizeof path.entry);
    if (is_elsewhere && path.entry.d_tag != DT_NEEDED) {
      strings += expand_origin(path.text, folder) + ':';
    }
    strings += expand_origin(path.text, target_folder) + '\0';
  }

  const uint64_t size = table_size + strings.size();
  segments.push_back({PT_LOAD, PF_R, start, start, start, size, size, uint64_t(getpagesize())});
  for (Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_PHDR) continue;
    segment = {PT_PHDR, PF_R, start, start, start, table_size, table_size, segment.p_align};
  }
  Elf64_Ehdr header = elf.header();
  header.e_phoff = start;
  ++header.e_phnum;
  write_at(copy, 0, &header, sizeof header);
  write_at(copy, start, segments.data(), table_size);
  write_at(copy, start + table_size, strings.data(), strings.size());
}

}  // namespace opdock
