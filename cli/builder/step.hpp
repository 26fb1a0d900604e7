// Remembers what a step of a build was done with, so that it runs again only after a change.
#pragma once

#include "glue/files.hpp"

namespace opdock::cli {

class Step {
 public:
  /// The step reads `inputs`, and the files that it lists in `depfile`, if that is not empty.
  Step(glue::Path output, glue::Words command, glue::Path record, glue::Path depfile,
       std::vector<glue::Path> inputs = {});

  /// Whether it has to run. If so, it counts as failed until `finish`.
  bool start();

  void finish() const;

 private:
  /// Empty when an input is missing, or is newer than `limit`.
  std::string fingerprint(std::filesystem::file_time_type limit) const;

  glue::Path output_;
  glue::Words command_;
  glue::Path record_, depfile_;
  std::vector<glue::Path> inputs_;
  std::filesystem::file_time_type started_;
};

}  // namespace opdock::cli
