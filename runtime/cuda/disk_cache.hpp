// Compiled kernels on disk. No fault of the disk is an error: the kernel is compiled instead.
#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>

namespace opdock::cuda {

/// Any number of threads and processes may share a folder.
class DiskCache {
 public:
  /// "cuda" in OPDOCK_CACHE_DIR, XDG_CACHE_HOME/opdock or ~/.cache/opdock; empty without any.
  static std::filesystem::path default_folder();

  /// Does nothing with a folder that is another user's, or that others may write to. Past
  /// `capacity` bytes, the entries that were used longest ago go.
  explicit DiskCache(const std::filesystem::path& folder, int64_t capacity = int64_t{256} << 20);

  std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view image);

 private:
  std::filesystem::path file_of(std::string_view key) const;
  void evict() const;

  std::filesystem::path folder_;  // empty when unusable
  int64_t capacity_;
  std::atomic<int64_t> bytes_until_eviction_ = 0;
};

/// An entry holds its whole key, so two keys with one file name are never confused.
std::string encode_cache_entry(std::string_view key, std::string_view image);

/// Nothing for another key's entry, or a damaged one.
std::optional<std::string_view> decode_cache_entry(std::string_view key, std::string_view entry);

}  // namespace opdock::cuda
