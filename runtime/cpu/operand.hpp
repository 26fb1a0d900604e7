// How a group reaches one of its tensors, a tile of positions at a time.
#pragma once

#include "runtime/cpu/copies.hpp"
#include "runtime/cpu/half_arrays.hpp"
#include "runtime/iteration.hpp"

namespace opdock::cpu {

/// The longest pattern that a Reader lays out once for all tiles.
inline constexpr int64_t max_period = 512;

/// From this length a row gets tiles of its own, and is read in place rather than copied.
inline constexpr int64_t long_row = 2048;

/// A tile that starts at a multiple of this splits no cache line of a dense float32 operand.
inline constexpr int64_t aligned_positions = 16;

/// A tensor's own way through the positions, with as few axes as its strides allow.
class Walk {
 public:
  Walk(const Shape& shape, const Shape& strides, int64_t element_size);

  bool is_dense() const { return shape.size() == 1 && (strides[0] == 1 || shape[0] == 1); }
  int64_t row_length() const { return shape.back(); }

  /// The element at `position`, in elements from the first.
  int64_t offset_of(int64_t position) const;

  void gather(const char* data, int64_t position, int64_t count, char* dense) const;
  void scatter(const char* dense, int64_t position, int64_t count, char* data) const;

  Shape shape, strides;
  int64_t element_size;
  Copies copies;

 private:
  template <class Visit>
  void for_each_block(int64_t position, int64_t count, Visit visit) const;
};

/// What a Reader keeps from one tile to the next.
struct ReadState {
  const char* data;
  char* buffer;
  char* panel;
  int64_t held_begin, held_end;  // what `buffer` or `panel` has
};

class Reader {
 public:
  /// `dtype` is the one in memory.
  Reader(DType dtype, const Shape& shape, const Shape& strides);

  /// Whether tiles are the tensor's own memory.
  bool is_direct() const { return mode_ == Mode::dense && !widen_; }
  bool is_dense() const { return mode_ == Mode::dense; }
  bool is_constant() const { return mode_ == Mode::periodic && period_ == 1; }

  /// The elements that its buffer needs beyond a tile's.
  int64_t extra_elements() const { return mode_ == Mode::periodic ? period_ - 1 : 0; }
  int64_t panel_bytes() const { return panel_rows_ * panel_pitch_ * walk_.element_size; }

  /// Tiles are cheapest when they do not cross a multiple of this; 0 when it does not matter.
  int64_t boundary() const;

  /// No tile of the run is longer than `longest`. `staging` has room for one, and for a period.
  void start(ReadState& state, int64_t longest, char* staging) const;

  /// The elements in their compute type.
  const void* read(ReadState& state, int64_t position, int64_t count, char* staging) const;

 private:
  enum class Mode : uint8_t {
    dense,
    periodic,    // repeats after a few elements, so one buffer serves every tile
    transposed,  // adjacent in memory along an outer axis, so several rows are fetched together
    strided,
  };

  void plan_panel();
  const char* from_panel(ReadState& state, int64_t position, int64_t count) const;
  const void* read_strided(ReadState& state, int64_t position, int64_t count, char* staging) const;
  const void* widened(ReadState& state, const void* elements, int64_t count) const;

  Walk walk_;
  ArrayFn widen_;
  int64_t value_size_;
  decltype(Copies::fill) fill_values_;
  Mode mode_ = Mode::strided;
  int64_t period_ = 0;
  size_t panel_axis_ = 0;
  int64_t panel_rows_ = 0, panel_row_length_ = 0, panel_pitch_ = 0;
};

class Writer {
 public:
  Writer(DType dtype, const Shape& shape, const Shape& strides, bool streams);

  /// Whether a span function can write straight to the tensor.
  bool is_direct() const { return walk_.is_dense() && !narrow_ && !stream_; }

  void write(const void* values, int64_t position, int64_t count, char* data, char* staging) const;

 private:
  Walk walk_;
  ArrayFn narrow_;
  StreamFn stream_;
};

}  // namespace opdock::cpu
