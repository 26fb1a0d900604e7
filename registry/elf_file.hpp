// Reads a shared library that may be damaged. Nothing is mapped, and every read is checked.
#pragma once

#include <elf.h>

#include <filesystem>
#include <string_view>
#include <vector>

#include "registry/file.hpp"

namespace opdock {

/// Throws a load error unless `path` is a regular file that can be read.
File open_plugin_file(const std::filesystem::path& path);

class ElfFile {
 public:
  /// Throws a load error, which names `path`, unless `file` is a whole library for this CPU.
  ElfFile(const File& file, std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  const Elf64_Ehdr& header() const { return header_; }
  const std::vector<Elf64_Phdr>& segments() const { return segments_; }
  uint64_t size() const { return size_; }

  struct Extent {
    uint64_t offset, size;
  };

  /// Where the descriptors of the notes of this owner and type lie.
  std::vector<Extent> find_notes(std::string_view owner, uint32_t type) const;

  /// Where in the file the byte at a virtual address comes from.
  uint64_t offset_of(uint64_t address) const;

  std::string read_text(Extent extent) const;
  std::string read_terminated_text(uint64_t offset) const;

  template <class T>
  T read(uint64_t offset) const {
    T value;
    read_bytes(offset, &value, sizeof value);
    return value;
  }

 private:
  void check_header() const;
  void check_range(uint64_t offset, uint64_t count) const;
  void read_bytes(uint64_t offset, void* destination, uint64_t count) const;
  [[noreturn]] void fail_as_damaged(std::string_view cause) const;

  int descriptor_;
  std::filesystem::path path_;
  uint64_t size_ = 0;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
};

constexpr uint64_t round_up(uint64_t value, uint64_t step) {
  return (value + step - 1) / step * step;
}

}  // namespace opdock
