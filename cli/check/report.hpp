// What `opdock check` has found, as text or as JSON.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace opdock::cli {

struct Finding {
  std::string op, device, dtypes, check, message;
  std::string input;
  std::string repeat;  // the check command that finds it again
  std::string run;     // the call itself as a command, where it is small enough
};

struct Gap {
  std::string reason;
  std::vector<std::string> ops;  // none when it holds for all
};

struct Report {
  std::string plugin, path;
  std::vector<std::string> ops, devices;
  int64_t case_count = 0;
  std::vector<Finding> findings;
  std::vector<Gap> gaps;

  void add_gap(const std::string& op, const std::string& reason);

  std::string text() const;
  std::string json() const;
};

}  // namespace opdock::cli
