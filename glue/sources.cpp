#include "glue/sources.hpp"

#include <algorithm>

#include "schema/fail.hpp"

namespace opdock::glue {
namespace {

bool contains(const std::vector<Path>& files, const Path& file) {
  return std::ranges::find(files, file) != files.end();
}

}  // namespace

std::optional<SourceKind> kind_of_source(const Path& file) {
  static const std::map<std::string, SourceKind> kinds = {
      {".h", SourceKind::header},   {".hh", SourceKind::header},  {".hpp", SourceKind::header},
      {".hxx", SourceKind::header}, {".cuh", SourceKind::header}, {".cc", SourceKind::cpp},
      {".cpp", SourceKind::cpp},    {".cxx", SourceKind::cpp},    {".cu", SourceKind::cuda}};
  const auto found = kinds.find(file.extension().string());
  return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

void Sources::add(const Path& file, SourceKind kind) {
  listed_.push_back({kind, {}});
  add_with_includes(file, listed_.back().files);
}

void Sources::add_with_includes(const Path& file, std::vector<Path>& files) {
  const Path real = std::filesystem::weakly_canonical(file);
  if (contains(files, real)) return;
  files.push_back(real);
  if (!scans_.contains(real)) scans_.emplace(real, scan_source(read_file(real)));
  for (const std::string& name : scans_.at(real).includes) {
    const Path included = file.parent_path() / name;
    if (std::filesystem::is_regular_file(included)) add_with_includes(included, files);
  }
}

std::optional<Place> Sources::find_definition(const std::string& function, SourceKind kind,
                                              bool own_text_only) const {
  // Overloads may be spread over several files. One source has to see them all.
  std::vector<Path> defining;
  for (const Listed& source : listed_) {
    if (source.kind != kind) continue;
    for (const Path& file : source.files) {
      if (scans_.at(file).definitions.contains(function) && !contains(defining, file)) {
        defining.push_back(file);
      }
      if (own_text_only) break;
    }
  }
  if (defining.empty()) return std::nullopt;

  std::optional<size_t> smallest;
  for (size_t index = 0; index < listed_.size(); ++index) {
    const std::vector<Path>& files = listed_[index].files;
    const auto is_seen = [&](const Path& file) { return contains(files, file); };
    if (listed_[index].kind != kind || !std::ranges::all_of(defining, is_seen)) continue;
    if (!smallest || files.size() < listed_[*smallest].files.size()) smallest = index;
  }
  if (!smallest) {
    fail(ErrorKind::runtime, "`{}` is defined in both {} and {}; keep it in one source", function,
         defining[0].string(), defining[1].string());
  }
  return Place{*smallest, defining[0], scans_.at(defining[0]).definitions.at(function)};
}

std::optional<Place> Sources::find(const std::string& function,
                                   const std::vector<SourceKind>& kinds) const {
  for (const bool own_text_only : {true, false}) {
    for (const SourceKind kind : kinds) {
      if (auto place = find_definition(function, kind, own_text_only)) return place;
    }
  }
  const std::string name = function.substr(function.rfind(':') + 1);
  for (const bool own_text_only : {true, false}) {
    for (const SourceKind kind : kinds) {
      for (size_t index = 0; index < listed_.size(); ++index) {
        if (listed_[index].kind != kind) continue;
        for (const Path& file : listed_[index].files) {
          const std::map<std::string, int>& mentions = scans_.at(file).mentions;
          if (mentions.contains(name)) return Place{index, file, mentions.at(name)};
          if (own_text_only) break;
        }
      }
    }
  }
  return std::nullopt;
}

std::optional<Place> Sources::first_of(SourceKind kind) const {
  const auto found = std::ranges::find(listed_, kind, &Listed::kind);
  if (found == listed_.end()) return std::nullopt;
  return Place{size_t(found - listed_.begin()), found->files[0], 0};
}

bool Sources::is_included_by_another(size_t source) const {
  return std::ranges::any_of(listed_, [&](const Listed& other) {
    return &other != &listed_[source] && other.kind != SourceKind::header &&
           contains(other.files, listed_[source].files[0]);
  });
}

bool Sources::share_a_plain_definition(size_t source, size_t other) const {
  return std::ranges::any_of(listed_[source].files, [&](const Path& file) {
    return scans_.at(file).has_plain_definition && contains(listed_[other].files, file);
  });
}

std::vector<Path> Sources::files() const {
  std::vector<Path> files;
  files.reserve(scans_.size());
  for (const auto& [file, scan] : scans_) files.push_back(file);
  return files;
}

}  // namespace opdock::glue
