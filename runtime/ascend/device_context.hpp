// Makes a device current on the calling thread.
#pragma once

#include "runtime/ascend/cann.hpp"

namespace opdock::ascend {

/// The device's default context: the one that host frameworks create their streams in. It holds a
/// reference to the device until ACL closes.
void* retain_default_context(Cann& cann, int device);

/// Makes a context current while it lives, and then brings back the thread's own. ACL cannot unbind
/// a thread, so one that had none keeps this one.
class ContextScope {
 public:
  /// A null `context` only restores.
  ContextScope(Cann& cann, void* context);
  ~ContextScope();
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  const Cann::Use use_;
  Cann& cann_;
  void* to_restore_ = nullptr;
};

}  // namespace opdock::ascend
