// Runs plugin code in a child process, so that its crash or hang is something to report.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace opdock::cli {

using Message = std::vector<std::string>;
using Send = std::function<void(const Message&)>;

struct ChildEnd {
  enum class Kind : uint8_t { finished, threw, signalled, exited, timed_out };

  Kind kind = Kind::finished;
  int signal = 0;
  std::string text;  // what happened, unless it finished
};

/// Calls `work` in a forked child, and `receive` here with each message that it sends. The child is
/// killed when it sends none for `patience` seconds. What it prints goes to the standard error.
ChildEnd run_in_child(const std::function<void(const Send&)>& work, const Send& receive,
                      double patience);

}  // namespace opdock::cli
