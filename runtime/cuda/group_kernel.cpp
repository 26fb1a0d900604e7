#include "runtime/cuda/group_kernel.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstring>

#include "runtime/cuda/graph_replay.hpp"

namespace opdock::cuda {
namespace {

class StreamLauncher final : public Launcher {
 public:
  StreamLauncher(const Card& card, MemoryPool& pool)
      : driver_(card.driver), pool_(pool), stream_(current_stream(card.info.device)) {}

  std::byte* scratch(int64_t bytes) override {
    return scratch_.emplace(pool_, bytes, stream_).data();
  }
  void launch(const KernelCall& call) override { launch_on(driver_, stream_, call); }

 private:
  const Driver& driver_;
  MemoryPool& pool_;
  Stream stream_;
  std::optional<Scratch> scratch_;
};

template <class T>
std::span<const std::byte> bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

/// With kernels rather than a copy, which would wait for the stream and could not be captured.
void put_on_device(std::span<const uint64_t> words, uint64_t* destination, CUfunction put_piece,
                   Launcher& launcher) {
  for (size_t done = 0; done < words.size();) {
    Piece piece{.destination = destination + done};
    const size_t count = std::min(words.size() - done, std::size(piece.words));
    piece.count = int64_t(count);
    std::ranges::copy(words.subspan(done, count), piece.words);
    launcher.launch({put_piece, 1, bytes_of(piece), "to pass parameters"});
    done += count;
  }
}

/// Scratch memory holds the partials, then the parameters where they are indirect.
int64_t parameters_offset(const LaunchPlan& plan) { return (plan.partial_bytes + 15) / 16 * 16; }

}  // namespace

void launch_on(const Driver& driver, Stream stream, const KernelCall& call) {
  void* parameter = const_cast<std::byte*>(call.parameter.data());  // the driver only reads it
  driver.check(driver.launch_kernel(call.function, call.blocks, 1, 1, block_threads, 1, 1, 0,
                                    to_handle(stream), &parameter, nullptr),
               call.doing);
}

GroupKernel::GroupKernel(const Card& card, MemoryPool& pool, KernelLibrary& library, Group group,
                         Iteration iteration)
    : card_(card),
      pool_(pool),
      library_(library),
      group_(std::move(group)),
      iteration_(std::move(iteration)),
      plan_(plan_launch(group_, iteration_)) {}

bool GroupKernel::Variant::admits(NodeAttrs attrs) const {
  return std::ranges::all_of(fixed_attrs,
                             [&](const FixedAttr& each) { return each.admits(attrs); });
}

const GroupKernel::Variant& GroupKernel::variant_for(NodeAttrs attrs) const {
  const Variant* latest = latest_.load(std::memory_order_acquire);
  if (latest && latest->admits(attrs)) return *latest;

  const std::lock_guard lock(mutex_);
  auto found =
      std::ranges::find_if(variants_, [&](const Variant& each) { return each.admits(attrs); });
  if (found == variants_.end()) {
    std::vector<FixedAttr> fixed = fix_attrs(group_, attrs);
    KernelSource source = generate_kernel(group_, iteration_, plan_, fixed);
    const Kernel kernel = library_.find_or_compile(source);
    const int64_t parameter_bytes =
        kernel.put_piece ? std::ssize(source.parameters.words) * int64_t{sizeof(uint64_t)} : 0;
    variants_.push_front({std::move(fixed), std::move(source.parameters), kernel,
                          "to launch " + source.name, parameters_offset(plan_) + parameter_bytes});
    found = variants_.begin();
  }
  latest_.store(&*found, std::memory_order_release);
  return *found;
}

void GroupKernel::issue(void* const* pointers, NodeAttrs attrs, Launcher& launcher) const {
  const Variant& variant = variant_for(attrs);
  std::byte* scratch =
      variant.scratch_bytes > 0 ? launcher.scratch(variant.scratch_bytes) : nullptr;
  const ParameterLayout& layout = variant.parameters;
  const Schedule& schedule = plan_.schedule;
  boost::container::small_vector<uint64_t, max_parameter_words> words(
      layout.words.size(), boost::container::default_init);
  layout.fill(words.data(), pointers, attrs);
  words[ParameterLayout::vector_sets_word] = plan_.vector_sets(pointers);

  Totals totals = schedule.totals;
  if (group_.reduction) {
    totals.results = pointers[plan_.access.size()];
    totals.partials = scratch;
    std::memcpy(&words[ParameterLayout::totals_word], &totals, sizeof(totals));
  }
  const auto launch = [&](CUfunction function, int64_t blocks,
                          std::span<const std::byte> parameter) {
    launcher.launch({function, unsigned(blocks), parameter, variant.launching});
  };
  const std::span<const uint64_t> filled(words.data(), words.size());
  if (layout.is_indirect()) {
    auto* on_device = reinterpret_cast<uint64_t*>(scratch + parameters_offset(plan_));
    put_on_device(filled, on_device, variant.kernel.put_piece, launcher);
    launch(variant.kernel.main, schedule.blocks, bytes_of(on_device));
  } else {
    launch(variant.kernel.main, schedule.blocks, std::as_bytes(filled));
  }
  if (schedule.second_pass_blocks > 0) {
    launch(variant.kernel.second_pass, schedule.second_pass_blocks, bytes_of(totals));
  }
}

void GroupKernel::run(void* const* pointers, NodeAttrs attrs) const {
  if (GraphReplay* replay = GraphReplay::collecting()) return issue(pointers, attrs, *replay);
  const CurrentContext current(card_);
  StreamLauncher launcher(card_, pool_);
  issue(pointers, attrs, launcher);
}

}  // namespace opdock::cuda
