#include "plan.hpp"

#include <algorithm>
#include <cstring>

namespace stand_in {
namespace {

constexpr size_t max_rank = 8;

bool is_negative(int64_t value) { return value < 0; }

/// The number of elements from the first to the last.
int64_t extent_of(const Dims& dims, const Dims& strides) {
  int64_t extent = 1;
  for (size_t axis = 0; axis < dims.size(); ++axis) extent += (dims[axis] - 1) * strides[axis];
  return extent;
}

Range checked_range(const TensorDescriptor& tensor) {
  if (tensor.offset < 0 || std::any_of(tensor.dims.begin(), tensor.dims.end(), is_negative) ||
      std::any_of(tensor.strides.begin(), tensor.strides.end(), is_negative)) {
    fail(violation, "a tensor has a negative size, stride or offset");
  }
  if (product(tensor.dims) == 0) return {};
  if (tensor.data % 32 != 0) fail(violation, "a tensor's data is not aligned to 32 bytes");
  const int64_t end = tensor.offset + extent_of(tensor.dims, tensor.strides);
  if (end > product(tensor.storage_dims)) fail(violation, "a view runs past its storage");
  const size_t size = size_of(tensor.type);
  Range range = device_range(tensor.data, product(tensor.storage_dims) * size, "a tensor");
  range.end = range.begin + end * size;
  range.begin += tensor.offset * size;
  return range;
}

/// Whether the axes fail to nest, which is how a view comes to hold one element twice.
bool may_overlap_itself(const View& view) {
  for (size_t axis = 0; axis < view.dims.size(); ++axis) {
    int64_t inner_extent = 1;
    for (size_t other = 0; other < view.dims.size(); ++other) {
      if (other != axis && view.strides[other] <= view.strides[axis]) {
        inner_extent += (view.dims[other] - 1) * view.strides[other];
      }
    }
    if (view.dims[axis] > 1 && view.strides[axis] < inner_extent) return true;
  }
  return false;
}

std::shared_ptr<Plan> live_executor(Handle executor) {
  const auto found = machine().executors.find(executor);
  if (found == machine().executors.end()) fail(violation, "the executor is used up or unknown");
  return std::static_pointer_cast<Plan>(found->second);
}

}  // namespace

View Plan::checked_view(const aclTensor* handle, DataTypes allowed, size_t least_rank,
                        bool written) {
  const auto tensor = argument<TensorDescriptor>(handle);
  if (!contains(allowed, tensor.type)) {
    fail(operator_invalid_parameter, "dtype %d is not supported", tensor.type);
  }
  if (tensor.dims.size() > max_rank || tensor.dims.size() < least_rank) {
    fail(operator_invalid_parameter, "rank %zu is outside [%zu, %zu]", tensor.dims.size(),
         least_rank, max_rank);
  }
  if (tensor.format != format_nd) fail(violation, "format %d is not ND", tensor.format);
  View view{tensor.dims, tensor.strides, tensor.type, checked_range(tensor)};
  view.range.written = written;
  if (view.range.allocation) views_.push_back(view);
  return view;
}

View Plan::input(const aclTensor* tensor, DataTypes allowed, size_t least_rank) {
  return checked_view(tensor, allowed, least_rank, false);
}

View Plan::output(const aclTensor* tensor, DataTypes allowed, size_t least_rank) {
  return checked_view(tensor, allowed, least_rank, true);
}

std::vector<View> Plan::inputs(const aclTensorList* list, DataTypes allowed, size_t least_rank) {
  std::vector<View> views;
  for (const aclTensor* tensor : argument<ListDescriptor>(list).items) {
    views.push_back(input(tensor, allowed, least_rank));
  }
  return views;
}

void Plan::check_overlaps() const {
  for (const View& output : views_) {
    if (!output.range.written) continue;
    if (may_overlap_itself(output)) fail(violation, "an output overlaps itself");
    for (const View& other : views_) {
      const bool same = other.range.begin == output.range.begin && other.dims == output.dims &&
                        other.strides == output.strides && other.type == output.type;
      if (output.range.overlaps(other.range) && !same) {
        fail(violation, "an output partly overlaps another argument");
      }
    }
  }
}

uint64_t Plan::workspace_size() const {
  uint64_t size = needs_workspace && !views_.empty() ? 512 : 0;
  for (const View& view : views_) {
    if (view.strides != row_major_strides(view.dims)) size += 96;
  }
  return size;
}

void Plan::queue(void* workspace, uint64_t size, Handle stream) const {
  if (!workspace && size != 0) fail(operator_null_parameter, "the workspace is null");
  const auto target = own_stream(stream);
  if (take_injected("launch")) fail(operator_runtime_error, "injected fault");
  for (Handle descriptor : descriptors_) {
    if (!machine().descriptors.count(descriptor)) {
      fail(violation, "a descriptor was destroyed before the second phase");
    }
  }
  if (size < workspace_size()) fail(violation, "the workspace is too short");
  Range scratch;
  std::vector<Range> ranges;
  if (size != 0) {
    scratch = device_range(reinterpret_cast<uintptr_t>(workspace), size, "the workspace");
    scratch.written = true;
    ranges.push_back(scratch);
  }
  for (const View& view : views_) {
    device_range(view.range.allocation->address, 1, "a tensor");
    if (view.range.overlaps(scratch)) fail(violation, "the workspace overlaps a tensor");
    ranges.push_back(view.range);
  }
  submit(target, ranges, [scratch, name = name, work = work, faults = take_injected("device")] {
    if (faults) fail(core_exception, "injected fault in %s", name.c_str());
    if (scratch.allocation) std::memset(scratch.bytes(), junk, scratch.end - scratch.begin);
    work();
  });
}

Status first_phase(const char* name, uint64_t* workspace_size, aclOpExecutor** executor,
                   const std::function<void(Plan&)>& describe) {
  return guarded(name, [&] {
    if (!workspace_size || !executor) fail(operator_null_parameter, "a result pointer is null");
    current_context();
    if (take_injected("plan")) fail(tiling_error, "injected fault");
    const auto plan = std::make_shared<Plan>();
    plan->name = name;
    describe(*plan);
    plan->check_overlaps();
    *workspace_size = plan->workspace_size();
    *executor = static_cast<aclOpExecutor*>(new_handle());
    machine().executors[*executor] = plan;
  });
}

Status second_phase(const char* name, void* workspace, uint64_t size, aclOpExecutor* executor,
                    Handle stream) {
  return guarded(name, [&] {
    if (!executor) fail(operator_null_parameter, "the executor is null");
    const auto plan = live_executor(executor);
    if (!plan->repeatable) machine().executors.erase(executor);
    if (plan->name != name) fail(violation, "the executor is from %s", plan->name.c_str());
    plan->queue(workspace, size, stream);
  });
}

Status aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) {
  return guarded(__func__, [&] {
    if (!executor) fail(operator_inner_null, "the executor is null");
    live_executor(executor)->repeatable = true;
  });
}

Status aclDestroyAclOpExecutor(aclOpExecutor* executor) {
  return guarded(__func__, [&] {
    if (!executor) fail(operator_inner_null, "the executor is null");
    live_executor(executor);
    machine().executors.erase(executor);
  });
}

}  // namespace stand_in
