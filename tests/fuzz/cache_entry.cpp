// The input is a key, a zero byte, and a file of the kernel cache.
#include <algorithm>

#include "runtime/cuda/disk_cache.hpp"
#include "tests/fuzz/fuzz.hpp"

void opdock::fuzz::try_input(std::string_view input) {
  const std::string_view key = input.substr(0, input.find('\0'));
  const std::string_view rest = input.substr(std::min(key.size() + 1, input.size()));
  if (const auto image = cuda::decode_cache_entry(key, rest)) {
    require(cuda::encode_cache_entry(key, *image) == rest, "only what we write is accepted");
  }
  if (rest.empty()) return;

  // A fuzzer does not guess checksums, so the rest also serves as a kernel.
  std::string entry = cuda::encode_cache_entry(key, rest);
  require(cuda::decode_cache_entry(key, entry) == rest, "an entry gives its kernel back");
  const size_t place = std::hash<std::string_view>()(input) % entry.size();
  require(!cuda::decode_cache_entry(key, std::string_view(entry).substr(0, place)),
          "a truncated entry is refused");
  entry[place] = char(entry[place] ^ (rest[0] == 0 ? 1 : rest[0]));
  require(!cuda::decode_cache_entry(key, entry), "an entry with a changed byte is refused");
}
