// Decides which of a plugin's sources holds each function, so that each compiles on its own.
#pragma once

#include <optional>

#include "glue/files.hpp"
#include "glue/source_scan.hpp"

namespace opdock::glue {

enum class SourceKind : uint8_t { header, cpp, cuda };

/// No value for a file that is none of these.
std::optional<SourceKind> kind_of_source(const Path& file);

struct Place {
  size_t source = 0;  // the listed source to compile the function's glue with
  Path file;          // that source or a file that it includes
  int line = 0;       // 0 where the function was not seen
};

class Sources {
 public:
  void add(const Path& file, SourceKind kind);

  /// Looks for a definition, and then for any mention, as a macro may make the function. `kinds`
  /// are the sources that may hold it, the likeliest first. Throws when definitions are in two
  /// sources that know nothing of each other.
  std::optional<Place> find(const std::string& function,
                            const std::vector<SourceKind>& kinds) const;

  /// The first listed source of that kind.
  std::optional<Place> first_of(SourceKind kind) const;

  bool is_included_by_another(size_t source) const;

  /// Whether both sources hold a file that defines a function which may be linked only once.
  bool share_a_plain_definition(size_t source, size_t other) const;

  /// The listed sources and what they include.
  std::vector<Path> files() const;

 private:
  struct Listed {
    SourceKind kind;
    std::vector<Path> files;  // itself first
  };

  void add_with_includes(const Path& file, std::vector<Path>& files);
  std::optional<Place> find_definition(const std::string& function, SourceKind kind,
                                       bool own_text_only) const;

  std::vector<Listed> listed_;
  std::map<Path, SourceScan> scans_;
};

}  // namespace opdock::glue
