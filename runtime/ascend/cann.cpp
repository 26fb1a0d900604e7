#include "runtime/ascend/cann.hpp"

#include <unistd.h>

#include <thread>

#include "schema/fail.hpp"

namespace opdock::ascend {
namespace {

constinit std::atomic<Cann*> opened = nullptr;

}  // namespace

Cann::Use::Use(Cann& cann) : cann_(cann) {
  if (getpid() != cann.process_) {
    fail(ErrorKind::device,
         "ascend cannot be used in a process that was forked after its first use; start workers "
         "with spawn");
  }
  ++cann.users_;
  if (cann.closed_) {
    --cann.users_;
    fail(ErrorKind::device, "ascend was closed, and cannot be used again in this process");
  }
}

Cann::Cann() : process_(getpid()) {
#define OPDOCK_ACL_BIND(name, ...) \
  name = reinterpret_cast<decltype(name)>(libraries_.require(#name));
  OPDOCK_ACL_FUNCTIONS(OPDOCK_ACL_BIND)
#undef OPDOCK_ACL_BIND
  const acl::Status status = aclInit(nullptr);
  if (status == acl::stub_library) {
    fail(ErrorKind::device, "CANN ({}) has only its link-time stubs: no Ascend driver is installed",
         home().string());
  }
  is_initialiser_ = status != acl::repeated_init;
  if (is_initialiser_) check(status, "aclInit");
  forget_error();
}

Cann& Cann::open() {
  // Never destroyed: ACL must not be finalised from a static destructor.
  static Cann* const cann = opened = new Cann;
  return *cann;
}

void Cann::close() noexcept {
  Cann* cann = opened;
  // PyTorch goes on using ACL to the very end, whoever initialised it.
  if (!cann || !cann->is_initialiser_ || getpid() != cann->process_ ||
      is_loaded("libtorch_npu.so") || cann->closed_.exchange(true)) {
    return;
  }
  while (cann->users_ > 0) std::this_thread::yield();
  for (const auto& clean_up : cann->clean_ups_) clean_up();
  // The counted form spares those who initialised ACL after opdock.
  if (void* counted = cann->libraries_.find("aclFinalizeReference")) {
    uint64_t references = 0;
    reinterpret_cast<acl::FinalizeReference*>(counted)(&references);
  } else {
    cann->aclFinalize();
  }
}

void Cann::check(acl::Status status, const char* function) const {
  if (status == 0) return;
  throw Error(ErrorKind(acl::kind_of(status)),
              acl::failure_text(function, status, aclGetRecentErrMsg()));
}

void* Cann::symbol(const char* name) {
  const std::lock_guard lock(mutex_);
  const auto known = symbols_.find(name);
  if (known != symbols_.end()) return known->second;
  return symbols_.emplace(name, libraries_.require(name)).first->second;
}

int Cann::device_count() {
  const Use use(*this);
  uint32_t count = 0;
  OPDOCK_ACL_CALL(*this, aclrtGetDeviceCount, &count);
  if (count == 0) fail(ErrorKind::device, "CANN ({}) sees no Ascend card", home().string());
  return int(count);
}

void Cann::on_close(std::function<void()> clean_up) {
  const std::lock_guard lock(mutex_);
  clean_ups_.insert(clean_ups_.begin(), std::move(clean_up));
}

}  // namespace opdock::ascend
