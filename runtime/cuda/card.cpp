#include "runtime/cuda/card.hpp"

#include <array>
#include <memory>

#include "schema/fail.hpp"

namespace opdock::cuda {

CardInfo::CardInfo(int index) : device{DeviceKind::cuda, int16_t(index)} {
  const Driver& driver = Driver::get();
  int count = 0;
  driver.check(driver.device_count(&count), "to count the cards");
  if (index < 0 || index >= count) {
    fail(ErrorKind::device, "there is no cuda:{}: the driver shows {} card(s)", index, count);
  }
  const auto check = [&](CUresult result) { driver.check(result, "to describe a card"); };
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    check(driver.device_attribute(&value, which, handle));
    return value;
  };
  check(driver.device_get(&handle, index));
  std::array<char, 256> text{};
  check(driver.device_name(text.data(), text.size() - 1, handle));
  name = text.data();
  size_t bytes = 0;
  check(driver.device_memory(&bytes, handle));
  memory_bytes = int64_t(bytes);
  architecture = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
                 attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  has_memory_pools = attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0;
}

std::string CardInfo::description() const {
  return fmt::format("{} (sm_{}, {} MiB)", name, architecture, memory_bytes >> 20);
}

Card::Card(int index) : driver(Driver::get()), info(index) {
  if (!info.has_memory_pools) {
    fail(ErrorKind::device, "cuda:{}, {}, lacks stream-ordered memory, which opdock needs", index,
         info.description());
  }
  driver.check(driver.retain_primary_context(&context, info.handle), "to open the card");
}

Capture Card::capture_of(Stream stream) const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t id = 0;
  const CUresult result =
      driver.capture_info(to_handle(stream), &status, &id, nullptr, nullptr, nullptr);
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return {.is_active = true};
  driver.check(result, "to look at a stream");
  return {status != CU_STREAM_CAPTURE_STATUS_NONE, id};
}

void Card::order_streams(Stream producer, Stream waiter) const {
  if (is_same_stream(producer, waiter)) return;
  constexpr std::string_view doing = "to order two streams";
  CUevent event = nullptr;
  driver.check(driver.create_event(&event, CU_EVENT_DISABLE_TIMING), doing);
  // The driver keeps a destroyed event for the waits that are already queued.
  const std::unique_ptr<CUevent_st, PFN_cuEventDestroy_v4000> owner(event, driver.destroy_event);
  driver.check(driver.record_event(event, to_handle(producer)), doing);
  driver.check(driver.wait_for_event(to_handle(waiter), event, CU_EVENT_WAIT_DEFAULT), doing);
}

CurrentContext::CurrentContext(const Card& card) : driver_(Driver::get()) {
  CUcontext current = nullptr;
  driver_.check(driver_.current_context(&current), "to read the current context");
  if (current == card.context) return;
  driver_.check(driver_.push_context(card.context), "to make the card current");
  pushed_ = true;
}

CurrentContext::~CurrentContext() {
  CUcontext popped = nullptr;
  if (pushed_) driver_.pop_context(&popped);
}

}  // namespace opdock::cuda
