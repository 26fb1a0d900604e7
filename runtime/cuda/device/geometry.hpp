// The kernel parameters that say which thread visits which positions. The host and NVRTC both
// compile this file, so it includes nothing, and every field is one 64-bit word.
#pragma once

namespace opdock::cuda {

inline constexpr int block_threads = 256;

/// For n below half its type's range, n / value is (high_half(n * multiplier) + n) >> shift.
struct Divisor {
  unsigned long value, multiplier, shift;
};

/// Operands move as whole vectors, or else element by element, in these four sets.
enum VectorSet : unsigned {
  dense_inputs = 1,
  strided_inputs = 2,
  dense_outputs = 4,
  strided_outputs = 8,
  all_vector_sets = 15,
};

/// Thread i takes vector i.
struct FlatGeometry {
  long count;
};

inline constexpr int tile_rows = 32, tile_vectors = block_threads / tile_rows;

/// The positions as [any, rows, columns], where an operand lies along the rows in memory. A block
/// takes a tile, so that it uses whole cache lines both of that operand and of the others.
struct TileGeometry {
  long rows, columns;
  Divisor row_tiles, column_tiles;
};

/// A reduction along memory. A result's *items* are the vectors of its segments, each of `reduced`
/// positions. A team of threads takes one split of them.
struct RowGeometry {
  Divisor splits, kept, segment_vectors;
  long reduced, segment_stride, slab;
  long items, whole_items, split_items;
  long team_shift;  // a team has 2^team_shift threads
};

/// A reduction across memory. Each slab is a matrix whose columns are summed; one of its rows may
/// hold several of the domain's. A *slot* is one vector of columns in one slab. A block takes
/// `block_slots` of them over one split of the rows, with `depth` threads on each.
struct ColumnGeometry {
  Divisor block_slots, slot_blocks, row_vectors;
  long slots, depth;
  long row_length, slab;
  long rows, whole_rows, split_rows;
  Divisor domain_row_length, reduced;
  long kept, split_partials;
};

/// Where a reduction's first pass puts its values, and all that the second pass needs.
struct Totals {
  void* results;
  void* partials;  // [result_count, partial_count]; unused, like the second pass, with one each
  long result_count, partial_count, reduced_count;
  long team_shift;
};

inline constexpr int max_parameter_words = 4096 / 8;  // the limit of every card and driver

/// Carries a piece of parameters past that limit to device memory.
struct Piece {
  unsigned long* destination;
  long count;
  unsigned long words[max_parameter_words - 2];
};

}  // namespace opdock::cuda
