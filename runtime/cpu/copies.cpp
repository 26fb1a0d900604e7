#include "runtime/cpu/copies.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <cstring>

#include "runtime/cpu/vectorized.hpp"

namespace opdock::cpu {
namespace {

template <class T, int64_t Bytes>
void fill_past_end(const T* element, T* to) {
  using Line [[gnu::vector_size(Bytes), gnu::aligned(1), gnu::may_alias]] = T;
  *reinterpret_cast<Line*>(to) = Line{} + *element;
}

/// Rows of at most `Bytes`, each moved in one piece that runs on into the next row's place.
template <class T, int64_t Bytes>
void gather_short(const T* from, const Block& block, T* to, int64_t pitch) {
  const Block local = block;
  int64_t row = 0;
  if (local.column_stride == 0) {
    for (; row < local.rows; ++row)
      fill_past_end<T, Bytes>(from + row * local.row_stride, to + row * pitch);
    return;
  }
  // A piece may reach into the rows after it, but not past the last.
  const int64_t step = local.row_stride * int64_t(sizeof(T));
  const int64_t inside = step > 0 ? local.rows - (Bytes + step - 1) / step : 0;
  for (; row < inside; ++row) std::memcpy(to + row * pitch, from + row * local.row_stride, Bytes);
  for (; row < local.rows; ++row)
    std::copy_n(from + row * local.row_stride, local.columns, to + row * pitch);
}

template <class T>
void fill(const void* element, void* dense, int64_t count) {
  using Line [[gnu::vector_size(overrun_bytes), gnu::aligned(1), gnu::may_alias]] = T;
  T value;
  std::memcpy(&value, element, sizeof value);
  const Line line = Line{} + value;
  auto* target = static_cast<Line*>(dense);
  for (int64_t left = count * int64_t(sizeof(T)); left > 0; left -= overrun_bytes) *target++ = line;
}

template <class T, int64_t Stride>
void gather_row(const T* __restrict from, T* __restrict to, int64_t count) {
  for (int64_t column = 0; column < count; ++column) to[column] = from[column * Stride];
}

/// With the width known, short rows need no loop of their own.
template <class T, int64_t Columns>
void gather_narrow(const T* __restrict from, const Block& block, T* __restrict to) {
  const int64_t rows = block.rows;
  const int64_t row_stride = block.row_stride;
  const int64_t column_stride = block.column_stride;
  if (row_stride == 1) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < Columns; ++column)
        to[row * Columns + column] = from[row + column * column_stride];
    }
    return;
  }
  for (int64_t row = 0; row < rows; ++row, from += row_stride, to += Columns) {
    for (int64_t column = 0; column < Columns; ++column) to[column] = from[column * column_stride];
  }
}

/// Turns square blocks in registers: interleaving the two halves of the rows, once per bit of the
/// size, is a transposition.
template <class T, size_t... Lane>
void transpose_square(const T* from, int64_t stride, T* to, int64_t pitch,
                      std::index_sequence<Lane...>) {
  constexpr size_t size = sizeof...(Lane);
  using Row [[gnu::vector_size(size * sizeof(T)), gnu::aligned(1), gnu::may_alias]] = T;
  Row rows[size];
  Row mixed[size];
#pragma GCC unroll 16
  for (size_t row = 0; row < size; ++row)
    rows[row] = *reinterpret_cast<const Row*>(from + int64_t(row) * stride);
#pragma GCC unroll 4
  for (size_t step = 1; step < size; step *= 2) {
#pragma GCC unroll 8
    for (size_t row = 0; row < size / 2; ++row) {
      const Row a = rows[row];
      const Row b = rows[row + size / 2];
      mixed[2 * row] = __builtin_shufflevector(a, b, (Lane / 2 + Lane % 2 * size)...);
      mixed[2 * row + 1] =
          __builtin_shufflevector(a, b, (size / 2 + Lane / 2 + Lane % 2 * size)...);
    }
#pragma GCC unroll 16
    for (size_t row = 0; row < size; ++row) rows[row] = mixed[row];
  }
#pragma GCC unroll 16
  for (size_t row = 0; row < size; ++row)
    *reinterpret_cast<Row*>(to + int64_t(row) * pitch) = rows[row];
}

template <class T>
void gather_any(const T* __restrict from, const Block& block, T* __restrict to, int64_t pitch) {
  const Block local = block;
  for (int64_t row = 0; row < local.rows; ++row, from += local.row_stride, to += pitch) {
    for (int64_t column = 0; column < local.columns; ++column)
      to[column] = from[column * local.column_stride];
  }
}

/// The source's rows are adjacent in memory, so it is read a strip of columns at a time.
template <class T>
void gather_transposed(const T* from, const Block& block, T* to, int64_t pitch) {
  constexpr int64_t size = sizeof(T) == 8 ? 4 : 8;
  constexpr int64_t line = 64 / sizeof(T);
  const int64_t stride = block.column_stride;
  const int64_t rows = block.rows / size * size;
  const int64_t columns = block.columns / size * size;
  for (int64_t column = 0; column < columns; column += size) {
    for (int64_t row = 0; row < rows; row += size) {
      if (row % line == 0) {
        for (int64_t ahead = 2 * size; ahead < 3 * size; ++ahead)
          __builtin_prefetch(from + row + (column + ahead) * stride);
      }
      transpose_square(from + row + column * stride, stride, to + row * pitch + column, pitch,
                       std::make_index_sequence<size>());
    }
  }
  gather_any(from + columns * stride, {rows, block.columns - columns, 1, stride}, to + columns,
             pitch);
  gather_any(from + rows, {block.rows - rows, block.columns, 1, stride}, to + rows * pitch, pitch);
}

template <class T>
void gather(const void* strided, const Block& block, void* dense, int64_t pitch) {
  const auto* from = static_cast<const T*>(strided);
  auto* to = static_cast<T*>(dense);
  const int64_t columns = block.columns;
  const auto each_row = [&](auto copy_row) {
    for (int64_t row = 0; row < block.rows; ++row)
      copy_row(from + row * block.row_stride, to + row * pitch, columns);
  };
  const int64_t row_bytes = columns * int64_t(sizeof(T));
  const bool is_run = block.column_stride == 1 && block.row_stride > 0;
  if (is_run || (block.column_stride == 0 && columns > 4)) {
    if (row_bytes <= 16) return gather_short<T, 16>(from, block, to, pitch);
    if (row_bytes <= 32) return gather_short<T, 32>(from, block, to, pitch);
    if (row_bytes <= overrun_bytes) return gather_short<T, overrun_bytes>(from, block, to, pitch);
  }
  if (pitch == columns && columns == 2) return gather_narrow<T, 2>(from, block, to);
  if (pitch == columns && columns == 3) return gather_narrow<T, 3>(from, block, to);
  if (pitch == columns && columns == 4) return gather_narrow<T, 4>(from, block, to);
  switch (block.column_stride) {
    case 0: return each_row(fill<T>);
    case 1: return each_row(gather_row<T, 1>);
    case 2: return each_row(gather_row<T, 2>);
    case -1: return each_row(gather_row<T, -1>);
    default:
      return block.row_stride == 1 ? gather_transposed(from, block, to, pitch)
                                   : gather_any(from, block, to, pitch);
  }
}

template <class T>
void scatter(const void* dense, const Block& block, void* strided) {
  const auto* from = static_cast<const T*>(dense);
  auto* to = static_cast<T*>(strided);
  const Block local = block;
  for (int64_t row = 0; row < local.rows; ++row, from += local.columns, to += local.row_stride) {
    if (local.column_stride == 1) {
      gather_row<T, 1>(from, to, local.columns);
    } else {
      for (int64_t column = 0; column < local.columns; ++column)
        to[column * local.column_stride] = from[column];
    }
  }
}

template <class T>
Copies copies_of() {
  return {vectorized<gather<T>>(), vectorized<scatter<T>>(), vectorized<fill<T>>()};
}

/// Streams whole cache lines with `stream_line`, and copies the ends plainly.
template <class StreamLine>
[[gnu::always_inline]] inline void stream_lines(const void* from, void* to, int64_t bytes,
                                                StreamLine stream_line) {
  const auto* source = static_cast<const char*>(from);
  auto* target = static_cast<char*>(to);
  const int64_t head = std::min(bytes, int64_t(-reinterpret_cast<uintptr_t>(target) % 64));
  if (head > 0) std::memcpy(target, source, head);
  int64_t done = head;
  for (; done + 64 <= bytes; done += 64) stream_line(source + done, target + done);
  if (done < bytes) std::memcpy(target + done, source + done, bytes - done);
}

#ifdef __x86_64__
struct StreamLineSse2 {
  void operator()(const char* from, char* to) const {
    for (int part = 0; part < 4; ++part) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to) + part,
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from) + part));
    }
  }
};

struct StreamLineAvx512 {
  OPDOCK_TARGET_AVX512 void operator()(const char* from, char* to) const {
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to), _mm512_loadu_si512(from));
  }
};

OPDOCK_TARGET_AVX512 __attribute__((flatten)) void stream_avx512(const void* from, void* to,
                                                                 int64_t bytes) {
  stream_lines(from, to, bytes, StreamLineAvx512());
}

void stream_sse2(const void* from, void* to, int64_t bytes) {
  stream_lines(from, to, bytes, StreamLineSse2());
}
#endif

}  // namespace

Copies copies_for(int64_t element_size) {
  switch (element_size) {
    case 1: return copies_of<uint8_t>();
    case 2: return copies_of<uint16_t>();
    case 4: return copies_of<uint32_t>();
    default: return copies_of<uint64_t>();
  }
}

#ifdef __x86_64__
StreamFn streaming_copy() { return cpu_isa() >= OPDOCK_ISA_AVX512 ? stream_avx512 : stream_sse2; }
void finish_streaming() { _mm_sfence(); }
#else
// Arm cores notice a streamed write by themselves.
StreamFn streaming_copy() { return nullptr; }
void finish_streaming() {}
#endif

}  // namespace opdock::cpu
