#include "registry/elf_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "schema/fail.hpp"

namespace opdock {
namespace {

#if defined(__x86_64__)
constexpr uint16_t this_machine = EM_X86_64;
#elif defined(__aarch64__)
constexpr uint16_t this_machine = EM_AARCH64;
#else
#error "opdock runs on x86-64 and AArch64"
#endif

// Linkers write a handful. The cap keeps a file of zeros from being walked to its end.
constexpr int max_notes = 4096;

// No process has more. Below it, sums of addresses and sizes cannot wrap around.
constexpr uint64_t address_space = uint64_t{1} << 47;

std::string machine_name(uint16_t machine) {
  switch (machine) {
    case EM_X86_64: return "x86-64";
    case EM_AARCH64: return "AArch64";
    case EM_386: return "32-bit x86";
    case EM_ARM: return "32-bit Arm";
    case EM_PPC64: return "POWER";
    case EM_RISCV: return "RISC-V";
    default: return "ELF machine " + std::to_string(machine);
  }
}

}  // namespace

File open_plugin_file(const std::filesystem::path& path) {
  // Without O_NONBLOCK, a named pipe would wait for a writer.
  File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!file || fstat(file.descriptor(), &status) != 0) {
    fail(ErrorKind::load, "{}: cannot open the plugin: {}", path.string(), last_system_error());
  }
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorKind::load, "{}: this is {}, expected a plugin's .so file", path.string(),
         S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  }
  return file;
}

ElfFile::ElfFile(const File& file, std::filesystem::path path)
    : descriptor_(file.descriptor()), path_(std::move(path)) {
  size_ = std::max<off_t>(lseek(descriptor_, 0, SEEK_END), 0);
  if (size_ == 0) fail(ErrorKind::load, "{}: not an opdock plugin: it is empty", path_.string());
  read_bytes(0, &header_, std::min(size_, sizeof header_));
  check_header();

  segments_.resize(header_.e_phnum);
  read_bytes(header_.e_phoff, segments_.data(), segments_.size() * sizeof(Elf64_Phdr));
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_filesz > 0) check_range(segment.p_offset, segment.p_filesz);
    if (segment.p_vaddr > address_space || segment.p_memsz > address_space - segment.p_vaddr) {
      fail_as_damaged("a segment lies outside the address space");
    }
  }
  // The section table comes last, so this catches a file that is still being written.
  check_range(header_.e_shoff, uint64_t{header_.e_shnum} * header_.e_shentsize);
}

void ElfFile::check_header() const {
  if (std::memcmp(header_.e_ident, ELFMAG, std::min<uint64_t>(size_, SELFMAG)) != 0) {
    fail(ErrorKind::load, "{}: not an opdock plugin: it is not a shared library (ELF)",
         path_.string());
  }
  check_range(0, sizeof header_);
  const bool is_big_endian = header_.e_ident[EI_DATA] == ELFDATA2MSB;
  if (is_big_endian || header_.e_machine != this_machine) {
    fail(ErrorKind::load, "{}: built for another CPU: {}, and this machine is {}", path_.string(),
         is_big_endian ? "a big-endian one" : machine_name(header_.e_machine),
         machine_name(this_machine));
  }
  if (header_.e_ident[EI_CLASS] != ELFCLASS64) {
    fail(ErrorKind::load, "{}: built for a 32-bit system, expected 64 bits", path_.string());
  }
  if (header_.e_type != ET_DYN) {
    fail(ErrorKind::load, "{}: not an opdock plugin: it is not a shared library", path_.string());
  }
  if (header_.e_phentsize != sizeof(Elf64_Phdr) || header_.e_phnum == PN_XNUM) {
    fail_as_damaged("its segment table is malformed");
  }
}

std::vector<ElfFile::Extent> ElfFile::find_notes(std::string_view owner, uint32_t type) const {
  std::vector<Extent> found;
  int seen = 0;
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_NOTE) continue;
    const uint64_t alignment = segment.p_align == 8 ? 8 : 4;
    for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= segment.p_filesz;) {
      if (++seen > max_notes) fail_as_damaged("it has too many notes");
      const auto note = read<Elf64_Nhdr>(segment.p_offset + at);
      const uint64_t name_at = at + sizeof note;
      const uint64_t descriptor_at = round_up(name_at + note.n_namesz, alignment);
      if (descriptor_at + note.n_descsz > segment.p_filesz) {
        fail_as_damaged("a note is longer than its segment");
      }
      if (note.n_type == type && note.n_namesz == owner.size() + 1 &&
          read_text({segment.p_offset + name_at, owner.size()}) == owner) {
        found.push_back({segment.p_offset + descriptor_at, note.n_descsz});
      }
      at = round_up(descriptor_at + note.n_descsz, alignment);
    }
  }
  return found;
}

uint64_t ElfFile::offset_of(uint64_t address) const {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
      return segment.p_offset + (address - segment.p_vaddr);
    }
  }
  fail_as_damaged("it points outside its segments");
}

std::string ElfFile::read_text(Extent extent) const {
  check_range(extent.offset, extent.size);
  std::string text(extent.size, '\0');
  read_bytes(extent.offset, text.data(), text.size());
  return text;
}

std::string ElfFile::read_terminated_text(uint64_t offset) const {
  constexpr uint64_t longest = 1 << 20;
  check_range(offset, 1);
  for (uint64_t count = 256; count <= longest; count *= 16) {
    const std::string text = read_text({offset, std::min(count, size_ - offset)});
    if (const size_t end = text.find('\0'); end != std::string::npos) return text.substr(0, end);
  }
  fail_as_damaged("a name in it has no end");
}

void ElfFile::check_range(uint64_t offset, uint64_t count) const {
  if (offset > size_ || count > size_ - offset) {
    fail(ErrorKind::load,
         "{}: the file is truncated or damaged: it has {} bytes, and needs {} at offset {}",
         path_.string(), size_, count, offset);
  }
}

void ElfFile::read_bytes(uint64_t offset, void* destination, uint64_t count) const {
  check_range(offset, count);
  const ssize_t got = TEMP_FAILURE_RETRY(pread(descriptor_, destination, count, off_t(offset)));
  if (got < 0) fail(ErrorKind::load, "{}: cannot read: {}", path_.string(), last_system_error());
  if (uint64_t(got) != count) fail_as_damaged("it was truncated while being read");
}

void ElfFile::fail_as_damaged(std::string_view cause) const {
  fail(ErrorKind::load, "{}: the file is damaged: {}", path_.string(), cause);
}

}  // namespace opdock
