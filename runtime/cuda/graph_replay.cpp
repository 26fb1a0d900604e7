#include "runtime/cuda/graph_replay.hpp"

#include <algorithm>
#include <utility>

namespace opdock::cuda {
namespace {

constinit thread_local GraphReplay* collecting_replay = nullptr;

}  // namespace

GraphReplay::~GraphReplay() { discard_graph(); }

GraphReplay* GraphReplay::collecting() { return collecting_replay; }

std::byte* GraphReplay::scratch(int64_t bytes) {
  return scratch_.emplace_back(pool_, bytes, stream_).data();
}

void GraphReplay::launch(const KernelCall& call) {
  if (collected_ == nodes_.size()) nodes_.emplace_back();
  Node& node = nodes_[collected_++];
  if (node.function != call.function) {
    discard_graph();
  } else if (node.blocks == call.blocks && std::ranges::equal(node.parameter, call.parameter)) {
    return;
  }
  node.is_stale = true;
  node.parameter.assign(call.parameter.begin(), call.parameter.end());
  node.function = call.function;
  node.blocks = call.blocks;
  ++changed_;
}

void GraphReplay::collect(const std::function<void()>& run_groups) {
  collected_ = changed_ = 0;
  collecting_replay = this;
  const auto stop = [](GraphReplay*) { collecting_replay = nullptr; };
  const std::unique_ptr<GraphReplay, decltype(stop)> stopper(this, stop);
  run_groups();
  if (collected_ < nodes_.size()) discard_graph();
  nodes_.resize(collected_);
}

void GraphReplay::bring_graph_up_to_date() {
  const Driver& driver = card_.driver;
  const auto check = [&](CUresult result) {
    driver.check(result, "to prepare a graph (OPDOCK_CUDA_GRAPHS=0 turns graphs off)");
  };
  const RelaxedCapture relaxed(driver);
  if (!executable_) {
    discard_graph();
    check(driver.create_graph(&graph_, 0));
  }
  const CUgraphNode* previous = nullptr;
  for (Node& node : nodes_) {
    void* parameter = node.parameter.data();
    CUDA_KERNEL_NODE_PARAMS_v2 launch{};
    launch.func = node.function;
    launch.gridDimX = node.blocks;
    launch.blockDimX = block_threads;
    launch.gridDimY = launch.gridDimZ = launch.blockDimY = launch.blockDimZ = 1;
    launch.kernelParams = &parameter;
    if (!executable_) {
      check(driver.add_kernel_node(&node.handle, graph_, previous, previous ? 1 : 0, &launch));
    } else if (node.is_stale) {
      // Launches that are already queued keep their values.
      check(driver.update_kernel_node(executable_, node.handle, &launch));
    }
    node.is_stale = false;
    previous = &node.handle;
  }
  if (!executable_) check(driver.instantiate_graph(&executable_, graph_, 0));
}

void GraphReplay::discard_graph() noexcept {
  if (!graph_) return;
  // The driver lets queued launches finish.
  try_on(card_, [&] {
    if (executable_) card_.driver.destroy_executable(executable_);
    card_.driver.destroy_graph(graph_);
  });
  executable_ = nullptr;
  graph_ = nullptr;
}

void GraphReplay::run(const std::function<void()>& run_groups) {
  const CurrentContext current(card_);
  const Stream stream = current_stream(card_.info.device);
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || card_.capture_of(stream).is_active) return run_groups();
  // The launches of one graph wait for each other, which would tie two streams together.
  if (!is_same_stream(std::exchange(stream_, stream), stream)) {
    discard_graph();
    nodes_.clear();
  }

  const auto clear = [](std::deque<Scratch>* held) {
    while (!held->empty()) held->pop_back();
  };
  const std::unique_ptr<std::deque<Scratch>, decltype(clear)> releaser(&scratch_, clear);
  collect(run_groups);
  if (changed_ * 2 >= nodes_.size()) {
    for (const Node& node : nodes_) {
      launch_on(card_.driver, stream,
                {node.function, node.blocks, node.parameter, "to launch a kernel"});
    }
    return;
  }
  bring_graph_up_to_date();
  card_.driver.check(card_.driver.launch_graph(executable_, to_handle(stream)),
                     "to launch a graph");
}

}  // namespace opdock::cuda
