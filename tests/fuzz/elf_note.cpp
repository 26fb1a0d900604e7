// The input is a library. It gets all that loading does before the system's loader sees the file.
#include <sys/mman.h>

#include "registry/origin.hpp"
#include "registry/plugin_file.hpp"
#include "tests/fuzz/fuzz.hpp"

void opdock::fuzz::try_input(std::string_view input) {
  const File file(memfd_create("input", MFD_CLOEXEC));
  require(write(file.descriptor(), input.data(), input.size()) == std::ssize(input),
          "the input is written");
  is_accepted([&] {
    const ElfFile elf(file, "/plugins/libinput.so");
    const PluginNote note = read_plugin_note(elf);
    require(input.find(note.json) != std::string_view::npos, "the schema is a part of the file");
    pin_origin(elf, file);
    const uint64_t table = elf.read<Elf64_Ehdr>(0).e_phoff;
    require(table == elf.header().e_phoff || table >= input.size(),
            "a new segment table comes after the library's own bytes");
  });
}
