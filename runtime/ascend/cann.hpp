// ACL, initialised once and shared with whatever else in the process uses it.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>

#include "runtime/ascend/api.hpp"
#include "runtime/ascend/libraries.hpp"

/// Calls a function of ACL's runtime, and throws its failure.
#define OPDOCK_ACL_CALL(cann, function, ...) (cann).check((cann).function(__VA_ARGS__), #function)

namespace opdock::ascend {

class Cann : public acl::Api {
 public:
  /// Keeps ACL from closing. Throws a device error once it has closed, and in a forked child.
  class Use {
   public:
    explicit Use(Cann& cann);
    ~Use() { --cann_.users_; }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;

   private:
    Cann& cann_;
  };

  /// Throws a device error with the cause; a later call tries again.
  static Cann& open();

  /// Runs the clean-ups, newest first, and finalises ACL, if opdock initialised it. Opens nothing.
  static void close() noexcept;

  /// Throws an error with ACL's own text, unless `status` is success.
  void check(acl::Status status, const char* function) const;

  /// Drops the text of a failure that was expected, which ACL would add to the next one.
  void forget_error() const { aclGetRecentErrMsg(); }

  void* symbol(const char* name);
  int device_count();
  void on_close(std::function<void()> clean_up);
  const std::filesystem::path& home() const { return libraries_.home(); }

 private:
  Cann();

  const Libraries libraries_;
  const pid_t process_;
  bool is_initialiser_ = false;
  std::atomic<bool> closed_ = false;
  std::atomic<int> users_ = 0;
  std::mutex mutex_;
  std::map<std::string, void*, std::less<>> symbols_;
  std::vector<std::function<void()>> clean_ups_;
};

}  // namespace opdock::ascend
