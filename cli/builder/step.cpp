#include "cli/builder/step.hpp"

#include <fmt/core.h>

namespace opdock::cli {

namespace fs = std::filesystem;
using glue::Path;

Step::Step(Path output, glue::Words command, Path record, Path depfile, std::vector<Path> inputs)
    : output_(std::move(output)),
      command_(std::move(command)),
      record_(std::move(record)),
      depfile_(std::move(depfile)),
      inputs_(std::move(inputs)) {}

bool Step::start() {
  started_ = fs::file_time_type::clock::now();
  if (fs::exists(record_)) {
    const std::string current = fingerprint(started_);
    if (!current.empty() && current == glue::read_file(record_)) return false;
    fs::remove(record_);
  }
  return true;
}

// A file that was saved while the step ran leaves an empty record, so the step runs again.
void Step::finish() const { glue::write_if_changed(record_, fingerprint(started_)); }

std::string Step::fingerprint(fs::file_time_type limit) const {
  std::vector<Path> files = inputs_;
  if (!depfile_.empty()) {
    if (!fs::exists(depfile_)) return "";
    for (const Path& file : glue::read_depfile(depfile_)) files.push_back(file);
  }
  files.push_back(output_);

  std::string text;
  for (const std::string& word : command_) text += word + "\n";
  for (const Path& file : files) {
    std::error_code error;
    const fs::file_time_type time = fs::last_write_time(file, error);
    if (error || (time > limit && file != output_)) return "";
    text += fmt::format("{} {} {}\n", time.time_since_epoch().count(), fs::file_size(file, error),
                        file.string());
  }
  return text;
}

}  // namespace opdock::cli
