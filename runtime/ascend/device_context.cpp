#include "runtime/ascend/device_context.hpp"

namespace opdock::ascend {

void* retain_default_context(Cann& cann, int device) {
  const ContextScope restores(cann, nullptr);
  OPDOCK_ACL_CALL(cann, aclrtSetDevice, device);
  cann.on_close([&cann, device] { cann.aclrtResetDevice(device); });
  void* context = nullptr;
  OPDOCK_ACL_CALL(cann, aclrtGetCurrentContext, &context);
  return context;
}

ContextScope::ContextScope(Cann& cann, void* context) : use_(cann), cann_(cann) {
  void* current = nullptr;
  if (cann.aclrtGetCurrentContext(&current) != 0) {
    cann.forget_error();
    current = nullptr;
  }
  if (current == context) return;
  if (context) OPDOCK_ACL_CALL(cann, aclrtSetCurrentContext, context);
  to_restore_ = current;
}

ContextScope::~ContextScope() {
  if (to_restore_) cann_.aclrtSetCurrentContext(to_restore_);
}

}  // namespace opdock::ascend
