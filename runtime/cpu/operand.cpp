#include "runtime/cpu/operand.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/layout.hpp"

namespace opdock::cpu {
namespace {

// A panel stays in L2, and takes a few cache lines from each place that it visits.
constexpr int64_t max_panel_bytes = 512 << 10;
constexpr int64_t panel_run_bytes = 256;
constexpr int64_t min_panel_rows = 4;
constexpr int64_t min_panel_row_length = 32;

}  // namespace

Walk::Walk(const Shape& shape, const Shape& strides, int64_t element_size)
    : shape(shape), strides(strides), element_size(element_size), copies(copies_for(element_size)) {
  collapse_axes(this->shape, {&this->strides, 1});
}

int64_t Walk::offset_of(int64_t position) const {
  int64_t offset = 0;
  for (size_t axis = shape.size() - 1; axis > 0; --axis) {
    offset += position % shape[axis] * strides[axis];
    position /= shape[axis];
  }
  return offset + position * strides[0];
}

template <class Visit>
void Walk::for_each_block(int64_t position, int64_t count, Visit visit) const {
  const size_t last = shape.size() - 1;
  std::array<int64_t, OPDOCK_MAX_RANK> index;
  int64_t offset = 0;
  for (size_t axis = last; axis > 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
    offset += index[axis] * strides[axis];
  }
  index[0] = position;
  offset += position * strides[0];

  for (int64_t done = 0; done < count;) {
    Block block{1, std::min(count - done, shape[last] - index[last]), 0, strides[last]};
    size_t axis = last;
    int64_t steps = block.columns;
    if (last > 0 && block.columns == shape[last]) {
      axis = last - 1;
      const int64_t rows_left = shape[axis] - index[axis];
      steps = block.rows =
          rows_left * block.columns <= count - done ? rows_left : (count - done) / block.columns;
      block.row_stride = strides[axis];
    }
    visit(offset * element_size, block, done * element_size);
    done += block.rows * block.columns;
    index[axis] += steps;
    offset += steps * strides[axis];
    for (; axis > 0 && index[axis] == shape[axis]; --axis) {
      index[axis] = 0;
      ++index[axis - 1];
      offset += strides[axis - 1] - shape[axis] * strides[axis];
    }
  }
}

void Walk::gather(const char* data, int64_t position, int64_t count, char* dense) const {
  for_each_block(position, count, [&](int64_t offset, const Block& block, int64_t done) {
    copies.gather(data + offset, block, dense + done, block.columns);
  });
}

void Walk::scatter(const char* dense, int64_t position, int64_t count, char* data) const {
  for_each_block(position, count, [&](int64_t offset, const Block& block, int64_t done) {
    copies.scatter(dense + done, block, data + offset);
  });
}

Reader::Reader(DType dtype, const Shape& shape, const Shape& strides)
    : walk_(shape, strides, size_of(dtype)),
      widen_(half_arrays(dtype).widen),
      value_size_(size_of(compute_dtype(dtype))),
      fill_values_(copies_for(value_size_).fill) {
  const int64_t inner = element_count(Dims(walk_.shape).subspan(1));
  if (walk_.is_dense()) {
    mode_ = Mode::dense;
  } else if (walk_.strides[0] == 0 && inner <= max_period) {
    mode_ = Mode::periodic;
    period_ = inner;
  } else {
    plan_panel();
  }
}

void Reader::plan_panel() {
  const auto adjacent = std::find(walk_.strides.begin(), walk_.strides.end() - 1, 1);
  if (adjacent == walk_.strides.end() - 1 || std::abs(walk_.strides.back()) <= 2) return;
  const size_t axis = adjacent - walk_.strides.begin();
  const int64_t row_length = element_count(Dims(walk_.shape).subspan(axis + 1));
  // A cache line more per row keeps the rows out of each other's cache sets.
  const int64_t line = 64 / walk_.element_size;
  const int64_t pitch = (row_length + line - 1) / line * line + line;
  const int64_t fitting = max_panel_bytes / (pitch * walk_.element_size);
  const int64_t rows = std::min({walk_.shape[axis], panel_run_bytes / walk_.element_size,
                                 int64_t(std::bit_floor(uint64_t(fitting)))});
  if (rows < min_panel_rows || row_length < min_panel_row_length) return;
  mode_ = Mode::transposed;
  panel_axis_ = axis;
  panel_rows_ = rows;
  panel_row_length_ = row_length;
  panel_pitch_ = pitch;
}

int64_t Reader::boundary() const {
  if (mode_ == Mode::transposed) return panel_row_length_;
  if (mode_ != Mode::strided || walk_.shape.size() == 1) return 0;
  const int64_t length = walk_.row_length();
  const bool is_worth_tiles = length >= (length % aligned_positions == 0 ? long_row / 8 : long_row);
  return is_worth_tiles && (walk_.strides.back() == 0 || walk_.strides.back() == 1) ? length : 0;
}

void Reader::start(ReadState& state, int64_t longest, char* staging) const {
  state.held_begin = state.held_end = 0;
  if (mode_ != Mode::periodic) return;
  if (period_ == 1) return fill_values_(widened(state, state.data, 1), state.buffer, longest);
  walk_.gather(state.data, 0, period_, widen_ ? staging : state.buffer);
  if (widen_) widen_(staging, state.buffer, period_);
  const int64_t needed = (longest + period_ - 1) * value_size_;
  for (int64_t held = period_ * value_size_; held < needed; held *= 2) {
    std::memcpy(state.buffer + held, state.buffer, std::min(held, needed - held));
  }
}

const void* Reader::widened(ReadState& state, const void* elements, int64_t count) const {
  if (!widen_) return elements;
  widen_(elements, state.buffer, count);
  return state.buffer;
}

/// Null for a tile that crosses the end of a row.
const char* Reader::from_panel(ReadState& state, int64_t position, int64_t count) const {
  const int64_t row = position / panel_row_length_;
  const int64_t column = position % panel_row_length_;
  if (column + count > panel_row_length_) return nullptr;
  if (row < state.held_begin || row >= state.held_end) {
    const int64_t rows =
        std::min(panel_rows_, walk_.shape[panel_axis_] - row % walk_.shape[panel_axis_]);
    for (int64_t done = 0; done < panel_row_length_; done += walk_.row_length()) {
      walk_.copies.gather(
          state.data + walk_.offset_of(row * panel_row_length_ + done) * walk_.element_size,
          {rows, walk_.row_length(), 1, walk_.strides.back()},
          state.panel + done * walk_.element_size, panel_pitch_);
    }
    state.held_begin = row;
    state.held_end = row + rows;
  }
  return state.panel + ((row - state.held_begin) * panel_pitch_ + column) * walk_.element_size;
}

const void* Reader::read_strided(ReadState& state, int64_t position, int64_t count,
                                 char* staging) const {
  const int64_t stride = walk_.strides.back();
  if ((stride == 0 || stride == 1) && position % walk_.row_length() + count <= walk_.row_length()) {
    const int64_t offset = walk_.offset_of(position);
    const char* first = state.data + offset * walk_.element_size;
    if (stride == 1) return widened(state, first, count);
    // Here `held_begin` is the element that the buffer repeats, and `held_end` how often.
    if (state.held_begin != offset || state.held_end < count) {
      fill_values_(widened(state, first, 1), state.buffer, count);
      state.held_begin = offset;
      state.held_end = count;
    }
    return state.buffer;
  }
  if (mode_ == Mode::strided) state.held_end = 0;
  char* dense = widen_ ? staging : state.buffer;
  walk_.gather(state.data, position, count, dense);
  return widened(state, dense, count);
}

const void* Reader::read(ReadState& state, int64_t position, int64_t count, char* staging) const {
  if (mode_ == Mode::dense)
    return widened(state, state.data + position * walk_.element_size, count);
  if (mode_ == Mode::periodic) return state.buffer + position % period_ * value_size_;
  if (mode_ == Mode::transposed) {
    if (const char* elements = from_panel(state, position, count))
      return widened(state, elements, count);
  }
  return read_strided(state, position, count, staging);
}

Writer::Writer(DType dtype, const Shape& shape, const Shape& strides, bool streams)
    : walk_(shape, strides, size_of(dtype)),
      narrow_(half_arrays(dtype).narrow),
      stream_(streams && walk_.is_dense() ? streaming_copy() : nullptr) {}

void Writer::write(const void* values, int64_t position, int64_t count, char* data,
                   char* staging) const {
  const bool is_dense = walk_.is_dense();
  char* target = data + (is_dense ? position * walk_.element_size : 0);
  if (narrow_) {
    if (is_dense && !stream_) return narrow_(values, target, count);
    narrow_(values, staging, count);
    values = staging;
  }
  if (stream_) return stream_(values, target, count * walk_.element_size);
  if (!is_dense) return walk_.scatter(static_cast<const char*>(values), position, count, data);
  if (values != target) std::memcpy(target, values, count * walk_.element_size);
}

}  // namespace opdock::cpu
