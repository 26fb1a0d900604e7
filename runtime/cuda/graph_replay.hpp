// Queues a Program's kernels as one CUDA graph, at about a third of the cost of launching each.
#pragma once

#include <deque>

#include "runtime/cuda/group_kernel.hpp"

namespace opdock::cuda {

/// Each run works out every launch afresh and compares it with the graph's, so nothing goes stale.
/// It launches directly the first time, where most launches have changed, under the host's own
/// capture, and while another thread is here.
class GraphReplay final : public Replay, public Launcher {
 public:
  GraphReplay(const Card& card, MemoryPool& pool) : card_(card), pool_(pool) {}
  ~GraphReplay() override;

  void run(const std::function<void()>& run_groups) override;

  /// The replay that collects the calling thread's launches, if any.
  static GraphReplay* collecting();

  std::byte* scratch(int64_t bytes) override;
  void launch(const KernelCall& call) override;

 private:
  struct Node {
    CUfunction function = nullptr;
    unsigned blocks = 0;
    std::vector<std::byte> parameter;
    CUgraphNode handle = nullptr;
    bool is_stale = true;  // the graph has other values
  };

  void collect(const std::function<void()>& run_groups);
  void bring_graph_up_to_date();
  void discard_graph() noexcept;

  const Card& card_;
  MemoryPool& pool_;

  std::mutex mutex_;
  Stream stream_ = nullptr;
  std::vector<Node> nodes_;  // as in the latest run
  CUgraph graph_ = nullptr;  // an update names its nodes
  CUgraphExec executable_ = nullptr;

  // Of the run under way.
  size_t collected_ = 0, changed_ = 0;
  std::deque<Scratch> scratch_;
};

}  // namespace opdock::cuda
