// Fits the tensors of an element-wise call into aclnn's limits on rank.
#pragma once

#include <vector>

#include "arguments.hpp"

namespace opdock::ascend {

/// Merges neighbouring axes where every tensor allows. If too many remain, the shortest become a
/// loop, and each `next` points the tensors at one more slice.
class Slices {
 public:
  /// Null entries and absent tensors are passed over.
  [[gnu::noinline]] explicit Slices(Span<Tensor*> tensors) {
    int rank = 0;
    for (Tensor* tensor : tensors) {
      if (tensor == nullptr || !tensor->present) continue;
      tensors_.push_back(tensor);
      if (tensor->rank > rank) rank = tensor->rank;
    }
    // Shapes that do not broadcast stay as they are, and aclnn says what is wrong with them.
    if (!find_shape(rank)) return;
    for (int axis = 0; axis < rank; ++axis) {
      if (shape_[axis] == 0) remaining_ = 0;
    }
    if (remaining_ == 0) return;
    for (Tensor* tensor : tensors_) align(*tensor, rank);
    for (int axis = rank - 1; axis >= 0; --axis) {
      if (shape_[axis] == 1 || merge_into_next(axis)) remove(axis);
    }
    while (!tensors_.empty() && tensors_[0]->rank > rank_limit()) loop_over_shortest_axis();
  }

  /// False when every slice has had its turn.
  [[gnu::noinline]] bool next() {
    if (remaining_-- == 0) return false;
    if (!started_) return started_ = true;
    for (Loop& loop : loops_) {
      const bool wraps = ++loop.position == loop.size;
      for (std::size_t i = 0; i < tensors_.size(); ++i) {
        tensors_[i]->advance(loop.strides[i] * (wraps ? 1 - loop.size : 1));
      }
      if (!wraps) break;
      loop.position = 0;
    }
    return true;
  }

 private:
  struct Loop {
    std::int64_t size, position;
    std::vector<std::int64_t> strides;
  };

  bool find_shape(int rank) {
    for (std::int64_t& size : shape_) size = 1;
    for (const Tensor* tensor : tensors_) {
      for (int axis = 0; axis < tensor->rank; ++axis) {
        std::int64_t& size = shape_[axis + rank - tensor->rank];
        if (size == 1) size = tensor->dims[axis];
        if (tensor->dims[axis] != 1 && tensor->dims[axis] != size) return false;
      }
    }
    return true;
  }

  static void align(Tensor& tensor, int rank) {
    const int added = rank - tensor.rank;
    for (int axis = rank - 1; axis >= 0; --axis) {
      tensor.dims[axis] = axis < added ? 1 : tensor.dims[axis - added];
      tensor.strides[axis] = axis < added ? 0 : tensor.strides[axis - added];
    }
    tensor.rank = rank;
  }

  bool merge_into_next(int axis) {
    const int next = axis + 1;
    for (const Tensor* tensor : tensors_) {
      const bool stretched = tensor->dims[axis] == 1;
      if (next == tensor->rank || stretched != (tensor->dims[next] == 1)) return false;
      if (!stretched && tensor->strides[axis] != tensor->strides[next] * shape_[next]) return false;
    }
    shape_[next] *= shape_[axis];
    for (Tensor* tensor : tensors_) tensor->dims[next] *= tensor->dims[axis];
    return true;
  }

  void remove(int removed) {
    for (int axis = removed; axis + 1 < tensors_[0]->rank; ++axis) {
      shape_[axis] = shape_[axis + 1];
      for (Tensor* tensor : tensors_) {
        tensor->dims[axis] = tensor->dims[axis + 1];
        tensor->strides[axis] = tensor->strides[axis + 1];
      }
    }
    for (Tensor* tensor : tensors_) --tensor->rank;
  }

  int rank_limit() const {
    bool is_slow = false, broadcasts = false;
    for (const Tensor* tensor : tensors_) {
      is_slow |= tensor->dtype == DataType::float64 || tensor->dtype == DataType::int16;
      for (const std::int64_t dim : tensor->shape()) broadcasts |= dim == 1;
    }
    return is_slow && broadcasts ? acl::max_slow_broadcast_rank : acl::max_rank;
  }

  void loop_over_shortest_axis() {
    int shortest = 0;
    for (int axis = 1; axis < tensors_[0]->rank; ++axis) {
      if (shape_[axis] < shape_[shortest]) shortest = axis;
    }
    Loop& loop = loops_.emplace_back(Loop{shape_[shortest], 0, {}});
    for (const Tensor* tensor : tensors_) {
      loop.strides.push_back(tensor->dims[shortest] == 1 ? 0 : tensor->strides[shortest]);
    }
    remaining_ *= loop.size;
    remove(shortest);
  }

  std::vector<Tensor*> tensors_;
  std::int64_t shape_[OPDOCK_MAX_RANK] = {};
  std::vector<Loop> loops_;
  std::int64_t remaining_ = 1;
  bool started_ = false;
};

}  // namespace opdock::ascend
