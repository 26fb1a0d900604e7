#include "cli/output_files.hpp"

#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <filesystem>

#include "cli/commands.hpp"
#include "cli/npy.hpp"
#include "registry/file.hpp"
#include "schema/fail.hpp"

namespace opdock::cli {
namespace {

namespace fs = std::filesystem;

volatile std::sig_atomic_t held_signal = 0;

/// Holds back a request to end the process, so that no draft is left behind.
class SignalDelay {
 public:
  SignalDelay() {
    struct sigaction hold {};
    hold.sa_handler = [](int number) { held_signal = number; };
    for (size_t index = 0; index < numbers.size(); ++index) {
      sigaction(numbers[index], nullptr, &before_[index]);
      if (before_[index].sa_handler != SIG_IGN) sigaction(numbers[index], &hold, nullptr);
    }
  }
  ~SignalDelay() {
    for (size_t index = 0; index < numbers.size(); ++index) {
      sigaction(numbers[index], &before_[index], nullptr);
    }
    if (held_signal) std::raise(held_signal);
  }

 private:
  static constexpr std::array numbers = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
  std::array<struct sigaction, numbers.size()> before_{};
};

/// A file that is written beside its target, and then takes its place.
class Draft {
 public:
  explicit Draft(const std::string& path) : path_(path) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (fs::exists(status) && !fs::is_regular_file(status)) {
      file_ = File(open(path.c_str(), O_WRONLY | O_CLOEXEC));  // a pipe or a device
      if (!file_) refuse();
      return;
    }
    target_ = fs::weakly_canonical(fs::absolute(path));
    if (fs::exists(status) && access(path.c_str(), W_OK) != 0) refuse();
    static int serial = 0;
    const fs::path draft = target_.parent_path() / fmt::format(".opdock-{}-{}", getpid(), ++serial);
    file_ = File(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file_) refuse();
    draft_ = draft;
    if (fs::exists(status)) fs::permissions(draft_, status.permissions(), error);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (!draft_.empty()) unlink(draft_.c_str());
  }

  /// Empty for a pipe or a device.
  const fs::path& target() const { return target_; }

  void write(const Tensor& tensor) {
    write_bytes(npy_header(tensor.dtype(), tensor.shape()));
    write_bytes(
        {static_cast<char*>(tensor.data()), size_t(tensor.size() * size_of(tensor.dtype()))});
    if (close(file_.release()) != 0) refuse();
  }

  void publish() {
    if (!draft_.empty() && rename(draft_.c_str(), target_.c_str()) != 0) refuse();
    draft_.clear();
  }

 private:
  [[noreturn]] void refuse() const {
    fail(ErrorKind::runtime, "cannot write {}: {}", path_, last_system_error());
  }

  void write_bytes(std::string_view bytes) const {
    while (!bytes.empty() && !held_signal) {
      const ssize_t written = ::write(file_.descriptor(), bytes.data(), bytes.size());
      if (written < 0) refuse();
      bytes.remove_prefix(written);
    }
  }

  std::string path_;
  fs::path target_, draft_;
  File file_;
};

}  // namespace

void save_all(std::span<const std::string> paths, std::span<const Tensor> tensors) {
  const SignalDelay delay;
  std::deque<Draft> drafts;
  for (const std::string& path : paths) {
    if (path.empty()) throw UsageError("-o needs a file's name");
    const fs::path& target = drafts.emplace_back(path).target();
    if (!target.empty() && std::ranges::count(drafts, target, &Draft::target) > 1) {
      throw UsageError(fmt::format("-o names {} twice", path));
    }
  }
  for (size_t index = 0; index < drafts.size(); ++index) drafts[index].write(tensors[index]);
  if (held_signal) return;
  for (Draft& draft : drafts) draft.publish();
}

}  // namespace opdock::cli
