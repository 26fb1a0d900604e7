#pragma once

#include "registry/elf_file.hpp"

namespace opdock {

/// Rewrites `copy`, which `elf` reads, so that $ORIGIN in its library paths still means the folder
/// of `elf.path()`. A library that does not use $ORIGIN is left as it is.
void pin_origin(const ElfFile& elf, const File& copy);

/// "/proc/123/fd". Unlike /proc/self, it means the same to a debugger.
std::string descriptor_folder();

}  // namespace opdock
