#include "runtime/graph/kernel_step.hpp"

#include <algorithm>
#include <mutex>

#include "runtime/backend.hpp"
#include "runtime/call_records.hpp"
#include "runtime/cpu/threads.hpp"
#include "runtime/kernel_state.hpp"
#include "runtime/layout.hpp"
#include "schema/fail.hpp"
#include "schema/text.hpp"

namespace opdock {
namespace {

// Enough chunks to balance many cores, and few enough that a cheap body hardly notices.
constexpr int64_t default_chunks = 64;

class KernelStep final : public Step {
 public:
  KernelStep(const Primitive& primitive, const Attrs& call_attrs, const SlotOf& slot_of);
  void run(Frame frame, const Attrs::Bound* call_attrs) const override;

 private:
  friend class KernelServices;

  void check_overlap(Frame frame) const;

  const Primitive primitive_;
  Backend& backend_;
  StepAttrs attrs_;
  CallShape shape_;
  std::vector<std::optional<Place>> places_;  // per tensor of `shape_`
  std::vector<int> undecided_slots_;          // of outputs whose size the kernel decides
  std::vector<Place> guarded_;
  bool has_work_ = false;
  mutable std::array<cpu::LoopPace, 4> paces_;  // for the kernel's parallel loops, in their order
};

class KernelServices final : public BasicServices {
 public:
  KernelServices(const KernelStep& step, Frame frame, const Attrs::Bound& attrs)
      : BasicServices(step.primitive_.details->symbols),
        step_(step),
        frame_(frame),
        records_(step.shape_, attrs.pointers, *this) {
    for (size_t index = 0; index < step.places_.size(); ++index) {
      const std::optional<Place>& place = step.places_[index];
      if (place && frame[place->slot]) records_.tensor(index).data = place->in(frame);
    }
  }

  OpdockCall& call() { return records_.call(); }

  void parallel_for(int64_t count, int64_t grain, OpdockLoopBody body, void* context) override {
    if (count <= 0) return;
    if (grain <= 0) grain = (count - 1) / default_chunks + 1;
    const auto run_chunks = [&](int64_t first, int64_t last) {
      for (int64_t chunk = first; chunk < last; ++chunk) {
        const int64_t begin = chunk * grain;
        if (const OpdockStatus status =
                body(context, begin, begin + std::min(grain, count - begin))) {
          throw_plugin_error(status, {});
        }
      }
    };
    const size_t loop = loops_.fetch_add(1, std::memory_order_relaxed);
    cpu::parallel_for((count - 1) / grain + 1,
                      step_.paces_[std::min(loop, step_.paces_.size() - 1)], run_chunks);
  }

  void* workspace(int64_t bytes) override {
    if (bytes < 0) fail(ErrorKind::value, "a workspace has the negative size {}", bytes);
    Tensor memory =
        Tensor::empty({std::max<int64_t>(bytes, 1)}, DType::uint8, step_.primitive_.device);
    const std::lock_guard lock(mutex_);
    return workspaces_.emplace_back(std::move(memory)).data();
  }

  void allocate_output(const OpdockTensor* output, std::span<const int64_t> shape) override {
    const size_t index = records_.index_of_output(output);
    const std::optional<Place>& place = step_.places_[index];
    if (!place || frame_[place->slot]) {
      fail(ErrorKind::runtime, "only an output with a \"?\" size is allocated, and only once");
    }
    const TensorType& declared =
        step_.primitive_.writes[index - step_.primitive_.reads.size()].type;
    if (!fits_declared(shape, declared.shape)) {
      fail(ErrorKind::runtime, "the kernel gave an output the shape {}, expected {}",
           format_shape(shape), format_shape(declared.shape));
    }
    TensorBody* body = frame_[place->slot] =
        Tensor::empty(shape, declared.dtype, declared.device).release();
    OpdockTensor& record = records_.tensor(index);
    record.data = body->data;
    record.shape = body->dims();
    record.strides = body->dims() + record.rank;
  }

  void* vendor_symbol(const char* name) override { return step_.backend_.vendor_symbol(name); }

 private:
  const KernelStep& step_;
  Frame frame_;
  CallRecords records_;
  std::atomic<size_t> loops_ = 0;
  std::mutex mutex_;
  Tensors workspaces_;
};

KernelStep::KernelStep(const Primitive& primitive, const Attrs& call_attrs, const SlotOf& slot_of)
    : primitive_(primitive),
      backend_(backend_of(primitive.device)),
      attrs_(primitive, call_attrs, slot_of),
      shape_{.device = primitive.device,
             .input_count = primitive.details->schema->reads.size(),
             .counts = primitive.details->counts},
      has_work_(!primitive.pure) {
  for (const std::vector<View>* views : {&primitive_.reads, &primitive_.writes}) {
    for (const View& view : *views) {
      if (view.buffer == no_buffer) {
        places_.emplace_back();
        shape_.tensors.push_back({.rank = -1});
        continue;
      }
      const Place place(view, slot_of);
      places_.emplace_back(place);
      shape_.tensors.push_back(
          describe(view.type.dtype, view.type.shape, view.strides, primitive.device));
      if (is_dynamic(view.type.shape)) undecided_slots_.push_back(place.slot);
      has_work_ |= views == &primitive_.writes && element_count(view.type.shape) != 0;
    }
  }
  has_work_ |= !undecided_slots_.empty();
  for (const KernelDetails::Guarded& guarded : primitive.details->guarded) {
    guarded_.emplace_back(guarded.view, slot_of);
  }
}

void KernelStep::check_overlap(Frame frame) const {
  struct Stretch {
    const char* begin;
    const char* end;
    Region region;
    const ArgSchema* input;
  };
  InlineArray<Stretch, 16> stretches(guarded_.size());
  Stretch* end = stretches.data();
  for (size_t index = 0; index < guarded_.size(); ++index) {
    const auto& [view, input] = primitive_.details->guarded[index];
    if (frame[guarded_[index].slot]->header.weak) continue;
    const int64_t size = size_of(view.type.dtype);
    const auto* data = static_cast<const char*>(guarded_[index].in(frame));
    const Extent extent = extent_of(view.type.shape, view.strides);
    *end++ = {data + extent.begin * size,
              data + extent.end * size,
              {data, size, view.type.shape, view.strides},
              input};
  }
  std::sort(stretches.data(), end,
            [](const Stretch& a, const Stretch& b) { return a.begin < b.begin; });
  for (const Stretch* a = stretches.data(); a != end; ++a) {
    for (const Stretch* b = a + 1; b != end && b->begin < a->end; ++b) {
      if ((a->input->is_mutable || b->input->is_mutable) && may_overlap(a->region, b->region)) {
        const auto [written, other] = a->input->is_mutable ? std::pair(a, b) : std::pair(b, a);
        fail(ErrorKind::value, "{}: {} is written in place and overlaps {}{}", primitive_.name,
             written->input->name, written->input == other->input ? "another tensor of " : "",
             other->input->name);
      }
    }
  }
}

void KernelStep::run(Frame frame, const Attrs::Bound* call_attrs) const {
  if (!has_work_) return;
  if (guarded_.size() > 1) check_overlap(frame);
  std::vector<Attrs> keep;
  const Attrs::Bound& attrs = attrs_.in(frame, call_attrs, keep);
  KernelServices services(*this, frame, attrs);
  const auto call_kernel = [&] {
    const OpdockKernel& kernel = *primitive_.kernel;
    OpdockCall& call = services.call();
    std::optional<KernelState> state;
    if (kernel.create_state) {
      call.state =
          state.emplace(kernel, *primitive_.details->schema, attrs, primitive_.device, call).get();
    }
    if (const OpdockStatus status = kernel.run(&call)) throw_plugin_error(status, primitive_.name);
  };
  backend_.with_device_current(std::cref(call_kernel));
  for (const int slot : undecided_slots_) {
    if (!frame[slot]) {
      fail(ErrorKind::runtime, "{}: the kernel did not allocate its output with a \"?\" size",
           primitive_.name);
    }
  }
}

}  // namespace

std::unique_ptr<Step> make_kernel_step(const Primitive& primitive, const Attrs& call_attrs,
                                       const SlotOf& slot_of) {
  return std::make_unique<KernelStep>(primitive, call_attrs, slot_of);
}

}  // namespace opdock
