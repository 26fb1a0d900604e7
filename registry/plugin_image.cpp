#include "registry/plugin_image.hpp"

#include <opdock/registry.hpp>

#include <sys/mman.h>
#include <sys/sendfile.h>

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <map>

#include "registry/host.hpp"
#include "registry/origin.hpp"
#include "schema/fail.hpp"

namespace opdock {
namespace {

namespace fs = std::filesystem;

constexpr const char* entry_name = "opdock_plugin_entry";

File copy_to_memory(const File& file, const fs::path& path) {
  // The name shows in /proc/PID/maps, and may have 249 bytes.
  File copy(memfd_create(path.filename().native().substr(0, 240).c_str(), MFD_CLOEXEC));
  off_t offset = 0;
  ssize_t copied = copy ? 1 : -1;
  while (copied > 0) {
    copied = TEMP_FAILURE_RETRY(sendfile(copy.descriptor(), file.descriptor(), &offset, 1 << 30));
  }
  if (copied < 0) {
    fail(ErrorKind::load, "{}: cannot copy the plugin into memory: {}", path.native(),
         last_system_error());
  }
  return copy;
}

/// The loader answers a name that it has seen with the library of that time. So a descriptor's
/// number that comes again is spelled differently, with the count of its uses in "/" and "./".
std::string unused_name(const File& copy) {
  static auto& uses = *new std::map<int, uint64_t>;
  std::string name = descriptor_folder() + "/";
  for (uint64_t count = uses[copy.descriptor()]++; count > 0; count /= 2) {
    name += count % 2 ? "./" : "/";
  }
  return name + std::to_string(copy.descriptor());
}

/// The loader's own words, out of those that Boost.DLL puts around them.
std::string loader_complaint(std::string_view text, const std::string& name) {
  constexpr std::string_view before = "(dlerror system message: ";
  if (const size_t start = text.find(before); start != std::string_view::npos) {
    text = text.substr(0, text.rfind("): ")).substr(start + before.size());
  }
  if (text.starts_with(name + ": ")) text.remove_prefix(name.size() + 2);
  return std::string(text);
}

}  // namespace

void PluginImage::Unmap::operator()(void* memory) const { munmap(memory, size); }

PluginImage::PluginImage(const fs::path& path) : path_(path) {
  const File file = open_plugin_file(path);
  read_plugin_note(ElfFile(file, path));  // so that a large file of another kind is not copied
  copy_ = copy_to_memory(file, path);

  const ElfFile elf(copy_, path);
  note_ = read_plugin_note(elf);
  pin_origin(elf, copy_);

  const auto size = size_t(lseek(copy_.descriptor(), 0, SEEK_END));
  void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, copy_.descriptor(), 0);
  if (memory == MAP_FAILED) {
    fail(ErrorKind::load, "{}: cannot map the plugin: {}", path.native(), last_system_error());
  }
  bytes_ = {memory, Unmap{size}};
}

const OpdockPlugin& PluginImage::start() {
  namespace mode = boost::dll::load_mode;
  const std::string name = unused_name(copy_);
  boost::dll::shared_library library;
  try {
    library.load(name, mode::rtld_now | mode::rtld_local | mode::type(RTLD_NODELETE));
  } catch (const std::system_error& error) {
    fail(ErrorKind::load, "{}: cannot load the plugin: {}", path_.native(),
         loader_complaint(error.what(), name));
  }
  if (!library.has(entry_name)) {
    fail(ErrorKind::load, "{}: not an opdock plugin: it does not export {}", path_.native(),
         entry_name);
  }
  const OpdockHost& host = host_table();
  host.set_error("");
  const OpdockPlugin* table = library.get<decltype(opdock_plugin_entry)>(entry_name)(&host);
  if (!table)
    throw_plugin_error(OPDOCK_LOAD_ERROR, path_.native() + ": the plugin refused to load");
  return *table;
}

fs::path install_prefix() {
  static const auto& prefix =
      *new fs::path(fs::canonical(boost::dll::this_line_location()).parent_path().parent_path());
  return prefix;
}

}  // namespace opdock
