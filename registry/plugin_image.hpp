// A plugin runs from a private copy in memory, never from its file. So writing to the file cannot
// harm it, a reload is a new library to the loader, and nothing is put on disk.
#pragma once

#include <opdock/abi/plugin.h>

#include <memory>

#include "registry/plugin_file.hpp"

namespace opdock {

class PluginImage {
 public:
  /// Copies the file and checks the copy. Runs none of its code.
  explicit PluginImage(const std::filesystem::path& path);

  const PluginNote& note() const { return note_; }

  bool has_same_bytes(const PluginImage& other) const { return bytes() == other.bytes(); }

  /// Maps the code for good, and calls its entry. Only once, and under the registry's lock.
  const OpdockPlugin& start();

 private:
  struct Unmap {
    size_t size;
    void operator()(void* memory) const;
  };

  std::string_view bytes() const {
    return {static_cast<const char*>(bytes_.get()), bytes_.get_deleter().size};
  }

  std::filesystem::path path_;
  File copy_;  // debuggers read the symbols through this descriptor
  PluginNote note_;
  std::unique_ptr<void, Unmap> bytes_;
};

}  // namespace opdock
