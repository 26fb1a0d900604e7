// One Ascend card: its memory, copies and streams.
#include "runtime/backend.hpp"

#include <unordered_map>
#include <utility>

#include "runtime/ascend/copy.hpp"
#include "runtime/ascend/device_context.hpp"
#include "runtime/block_cache.hpp"
#include "schema/fail.hpp"

namespace opdock {
namespace ascend {
namespace {

/// The cache keeps at most an eighth of the card, so that it never starves a host framework.
int64_t cache_capacity(Cann& cann, void* context) {
  const ContextScope scope(cann, context);
  size_t free = 0, total = 0;
  OPDOCK_ACL_CALL(cann, aclrtGetMemInfo, acl::MemoryKind::high_bandwidth, &free, &total);
  return int64_t(total / 8);
}

class AscendBackend final : public Backend, BlockSource {
 public:
  AscendBackend(Cann& cann, int index)
      : cann_(cann),
        device_{DeviceKind::ascend, int16_t(index)},
        context_(retain_default_context(cann, index)),
        cache_(*this, cache_capacity(cann, context_)) {
    cann.on_close([this] { close(); });
  }

  void* allocate(int64_t bytes, Stream stream) override {
    const ContextScope scope(cann_, context_);
    if (void* block = cache_.allocate(bytes, stream)) return block;
    const char* recent = cann_.aclGetRecentErrMsg();
    fail(ErrorKind::out_of_memory,
         "out of memory on {}: asked for {} bytes, with {} in use by opdock: {}",
         to_string(device_), bytes, cache_.stats().in_use,
         acl::failure_text("aclrtMalloc", 0, recent));
  }

  void release(void* memory, int64_t bytes, Stream stream) noexcept override {
    // The other stream may be gone by now, so nothing can wait for it alone. Under a key that no
    // stream has, the block is never reused, and leaves the cache when the whole card is idle.
    cache_.release(memory, bytes, has_other_streams(memory) ? this : stream);
  }

  void keep_for_stream(void* memory, Stream /*other*/) override {
    const std::lock_guard lock(mutex_);
    if (const auto block = blocks_.find(memory); block != blocks_.end()) {
      block->second.has_other_streams = true;
    }
  }

  void empty_cache() override { cache_.empty(); }
  MemoryStats memory_stats() override { return cache_.stats(); }
  void reset_peak_memory() override { cache_.reset_peak(); }

  void upload(void* to, const void* from_host, int64_t bytes, Stream stream) override {
    transfer(to, from_host, bytes, acl::CopyKind::host_to_device, stream);
  }

  void download(void* to_host, const void* from, int64_t bytes, Stream stream) override {
    transfer(to_host, from, bytes, acl::CopyKind::device_to_host, stream);
  }

  void synchronize(Stream stream) override {
    const ContextScope scope(cann_, context_);
    OPDOCK_ACL_CALL(cann_, aclrtSynchronizeStream, stream);
    const std::lock_guard lock(mutex_);
    if (unreported_fault_) std::rethrow_exception(std::exchange(unreported_fault_, nullptr));
  }

  void order_streams(Stream producer, Stream waiter) override {
    if (producer == waiter) return;
    const ContextScope scope(cann_, context_);
    void* event = nullptr;
    OPDOCK_ACL_CALL(cann_, aclrtCreateEventExWithFlag, &event, acl::event_orders_streams);
    const std::unique_ptr<void, acl::Status (*)(void*)> owner(event, cann_.aclrtDestroyEvent);
    OPDOCK_ACL_CALL(cann_, aclrtRecordEvent, event, producer);
    OPDOCK_ACL_CALL(cann_, aclrtStreamWaitEvent, waiter, event);
  }

  bool runs_element_functions() const override { return false; }

  std::unique_ptr<GroupLaunch> compile(const Group& group, const Iteration& iteration) override {
    return compile_copy(*this, device_, group, iteration);
  }

  void with_device_current(const std::function<void()>& work) override {
    const ContextScope scope(cann_, context_);
    work();
  }

  void* vendor_symbol(const char* name) override { return cann_.symbol(name); }

 private:
  struct Block {
    bool has_other_streams = false;
  };

  // Each block is an allocation of its own, so it has ACL's alignment and padding.
  void* obtain(int64_t bytes) override {
    cann_.forget_error();
    void* block = nullptr;
    const acl::Status status = cann_.aclrtMalloc(&block, bytes, acl::AllocationPolicy::huge_first);
    if (acl::kind_of(status) == OPDOCK_OUT_OF_MEMORY) return nullptr;
    cann_.check(status, "aclrtMalloc");
    const std::lock_guard lock(mutex_);
    blocks_[block] = {};
    return block;
  }

  void give_back(void* block, int64_t /*bytes*/, Stream /*stream*/) noexcept override {
    try {
      const ContextScope scope(cann_, context_);
      wait_for_card();  // aclrtFree does not wait for queued work
      const std::lock_guard lock(mutex_);
      blocks_.erase(block);
      cann_.aclrtFree(block);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // ACL has closed, or this is a forked child: the block is not ours to free.
    }
  }

  /// A fault that shows here has nobody to go to, so it waits for the next `synchronize`.
  void wait_for_card() {
    try {
      OPDOCK_ACL_CALL(cann_, aclrtSynchronizeDevice);
    } catch (const Error&) {
      const std::lock_guard lock(mutex_);
      if (!unreported_fault_) unreported_fault_ = std::current_exception();
    }
  }

  bool has_other_streams(void* memory) {
    const std::lock_guard lock(mutex_);
    const auto block = blocks_.find(memory);
    return block != blocks_.end() && block->second.has_other_streams;
  }

  // aclrtMemcpy waits for no stream, and its asynchronous form cannot take pageable memory.
  void transfer(void* to, const void* from, int64_t bytes, acl::CopyKind kind, Stream stream) {
    if (bytes == 0) return;
    const ContextScope scope(cann_, context_);
    synchronize(stream);
    OPDOCK_ACL_CALL(cann_, aclrtMemcpy, to, bytes, from, bytes, kind);
  }

  /// Tensors that are still alive lose their memory, and releasing them later does no harm.
  void close() {
    cann_.aclrtSetCurrentContext(context_);
    cann_.aclrtSynchronizeDevice();
    const std::lock_guard lock(mutex_);
    for (const auto& block : std::exchange(blocks_, {})) cann_.aclrtFree(block.first);
  }

  Cann& cann_;
  const Device device_;
  void* const context_;
  BlockCache cache_;
  ForkSafeMutex mutex_;
  std::unordered_map<void*, Block> blocks_;  // in use or cached
  std::exception_ptr unreported_fault_;
};

DeviceReport probe() {
  try {
    Cann& cann = Cann::open();
    const Cann::Use use(cann);
    const int count = cann.device_count();
    const char* chip = cann.aclrtGetSocName();
    return {std::vector(
        count, fmt::format("{}, CANN in {}", chip ? chip : "Ascend", cann.home().string()))};
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}

std::unique_ptr<Backend> open(int index) {
  try {
    Cann& cann = Cann::open();
    const Cann::Use use(cann);
    if (const int count = cann.device_count(); index >= count) {
      fail(ErrorKind::device, "CANN sees {} device{}", count, count == 1 ? "" : "s");
    }
    return std::make_unique<AscendBackend>(cann, index);
  } catch (const Error& error) {
    fail(ErrorKind::device, "ascend:{} is not available: {}", index, error.what());
  }
}

}  // namespace
}  // namespace ascend

const BackendFactory ascend_factory = {ascend::probe, ascend::open, ascend::Cann::close};

}  // namespace opdock
