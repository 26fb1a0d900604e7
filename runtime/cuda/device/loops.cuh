// Device code: the loops around a generated `Group`, one per geometry. A Group gives
//   Index, width, unroll, Parameters and Inputs;
//   load<whole>(parameters, position, valid, inputs), of `valid` elements from `position` on;
//   apply<whole>(parameters, position, valid, inputs, terms), which computes and stores them.
// `whole` promises a full vector and all_vector_sets. With a reduction it also gives
//   Accumulator, Result, identity(), combine(a, b) and finish(total, count).

namespace opdock::cuda {

template <class Group, class Index = typename Group::Index>
__forceinline__ void map_vector(const typename Group::Parameters& p, Index position, Index left) {
  const int valid = int(smaller(left, Index(Group::width)));
  typename Group::Inputs inputs;
  Group::template load<false>(p, position, valid, inputs);
  Group::template apply<false>(p, position, valid, inputs, nullptr);
}

template <class Group, class Index = typename Group::Index>
__forceinline__ void run(const typename Group::Parameters& p, const FlatGeometry& flat) {
  const Index position = (Index(blockIdx.x) * block_threads + threadIdx.x) * Group::width;
  if (position < Index(flat.count)) map_vector<Group>(p, position, Index(flat.count) - position);
}

template <class Group, class Index = typename Group::Index>
__forceinline__ void run(const typename Group::Parameters& p, const TileGeometry& tile) {
  const Index rows = tile.rows, columns = tile.columns;
  Index matrix = blockIdx.x;
  const Index column_tile = split_off(matrix, tile.column_tiles);
  const Index row_tile = split_off(matrix, tile.row_tiles);
  // A warp covers 8 rows of 4 vectors: whole 32-byte sectors in both directions.
  const Index row = row_tile * tile_rows + threadIdx.x / (8 * tile_vectors) * 8 + threadIdx.x % 8;
  const Index column = (column_tile * tile_vectors + threadIdx.x / 8 % tile_vectors) * Group::width;
  if (row < rows && column < columns) {
    map_vector<Group>(p, (matrix * rows + row) * columns + column, columns - column);
  }
}

/// Visits the items `item`, `item + step`, ... below `end`, in that order whatever the alignment.
/// `place(item, valid)` gives an item's position, and `take(lane, term)` gets its values.
template <class Group, class Index, class Place, class Take>
__forceinline__ void walk(const typename Group::Parameters& p, Index item, Index end,
                          Index whole_items, Index step, Place place, Take take) {
  constexpr int width = Group::width, unroll = Group::unroll;
  typename Group::Accumulator terms[width];
  int valid;
  if constexpr (unroll > 1) {
    // Several loads in flight hide the latency of memory.
    const Index whole_end = p.vector_sets == all_vector_sets ? smaller(end, whole_items) : 0;
#pragma unroll 1
    for (; item + (unroll - 1) * step < whole_end; item += unroll * step) {
      typename Group::Inputs inputs[unroll];
      Index positions[unroll];
#pragma unroll
      for (int i = 0; i < unroll; ++i) {
        positions[i] = place(item + i * step, valid);
        Group::template load<true>(p, positions[i], width, inputs[i]);
      }
#pragma unroll
      for (int i = 0; i < unroll; ++i) {
        Group::template apply<true>(p, positions[i], width, inputs[i], terms);
#pragma unroll
        for (int lane = 0; lane < width; ++lane) take(lane, terms[lane]);
      }
    }
  }
#pragma unroll 1
  for (; item < end; item += step) {
    const Index position = place(item, valid);
    if (valid == 0) break;
    typename Group::Inputs inputs;
    Group::template load<false>(p, position, valid, inputs);
    Group::template apply<false>(p, position, valid, inputs, terms);
#pragma unroll
    for (int lane = 0; lane < width; ++lane) {
      if (lane < valid) take(lane, terms[lane]);
    }
  }
}

/// Gives the first thread of each team its team's total. Every thread of the block must call it.
template <class Group, class Accumulator>
__forceinline__ Accumulator fold_team(Accumulator value, unsigned team) {
  for (unsigned distance = smaller(team, 32u) / 2; distance > 0; distance /= 2) {
    value = Group::combine(value, __shfl_down_sync(0xffffffffu, value, distance));
  }
  if (team > 32) {
    __shared__ Accumulator warps[block_threads / 32];
    const unsigned warp = threadIdx.x / 32;
    if (threadIdx.x % 32 == 0) warps[warp] = value;
    __syncthreads();
    if ((threadIdx.x & (team - 1)) == 0) {
#pragma unroll 1
      for (unsigned next = 1; next < team / 32; ++next) {
        value = Group::combine(value, warps[warp + next]);
      }
    }
  }
  return value;
}

template <class Group, class Accumulator>
__forceinline__ void put_result(const Totals& totals, long result, Accumulator total) {
  typename Group::Result stored;
  narrow(Group::finish(total, totals.reduced_count), stored);
  static_cast<typename Group::Result*>(totals.results)[result] = stored;
}

template <class Group, class Accumulator>
__forceinline__ void put_partial(const Totals& totals, long result, long partial,
                                 Accumulator value) {
  if (totals.partial_count == 1) return put_result<Group>(totals, result, value);
  static_cast<Accumulator*>(totals.partials)[result * totals.partial_count + partial] = value;
}

template <class Group, class Index = typename Group::Index>
__forceinline__ void run(const typename Group::Parameters& p, const RowGeometry& rows) {
  using Accumulator = typename Group::Accumulator;
  const unsigned shift = rows.team_shift, team = 1u << shift, member = threadIdx.x & (team - 1);
  Index result = Index(blockIdx.x) * (block_threads >> shift) + (threadIdx.x >> shift);
  const Index split = split_off(result, rows.splits);
  const bool is_active = result < Index(p.totals.result_count);

  Accumulator total = Group::identity();
  if (is_active) {
    Index slab = result;
    const Index kept = split_off(slab, rows.kept);
    const Index first = slab * Index(rows.slab) + kept * Index(rows.reduced);
    const Index begin = split * Index(rows.split_items);
    const Index end = smaller(begin + Index(rows.split_items), Index(rows.items));
    walk<Group>(
        p, begin + member, end, Index(rows.whole_items), Index(team),
        [&](Index segment, int& valid) {
          const Index offset = split_off(segment, rows.segment_vectors) * Group::width;
          valid = int(smaller(Index(rows.reduced) - offset, Index(Group::width)));
          return first + segment * Index(rows.segment_stride) + offset;
        },
        [&](int, Accumulator term) { total = Group::combine(total, term); });
  }
  total = fold_team<Group>(total, team);
  if (is_active && member == 0) put_partial<Group>(p.totals, result, split, total);
}

/// Gives the threads of level 0 their slot's totals. Every thread of the block must call it.
template <class Group, class Accumulator>
__forceinline__ void fold_levels(Accumulator* totals, unsigned level, unsigned depth,
                                 unsigned level_threads) {
  __shared__ Accumulator shared[Group::width][block_threads];
#pragma unroll 1
  while (depth > 1) {
    // Each level is written once, so one barrier per round is enough.
    const unsigned staying = (depth + 1) / 2;
    if (level >= staying && level < depth) {
#pragma unroll
      for (int lane = 0; lane < Group::width; ++lane) shared[lane][threadIdx.x] = totals[lane];
    }
    __syncthreads();
    if (level + staying < depth) {
      const unsigned partner = threadIdx.x + staying * level_threads;
#pragma unroll
      for (int lane = 0; lane < Group::width; ++lane) {
        totals[lane] = Group::combine(totals[lane], shared[lane][partner]);
      }
    }
    depth = staying;
  }
}

template <class Group, class Index = typename Group::Index>
__forceinline__ void run(const typename Group::Parameters& p, const ColumnGeometry& columns) {
  using Accumulator = typename Group::Accumulator;
  constexpr int width = Group::width;
  const Index depth = columns.depth, row_length = columns.row_length;
  const Index block_slots = columns.block_slots.value;
  Index level = threadIdx.x, split = blockIdx.x;
  Index slab = split_off(split, columns.slot_blocks) * block_slots;
  slab += split_off(level, columns.block_slots);
  const bool is_active = level < depth && slab < Index(columns.slots);
  const Index column = split_off(slab, columns.row_vectors) * width;
  const Index lanes = smaller(row_length - column, Index(width));

  Accumulator totals[width];
#pragma unroll
  for (int lane = 0; lane < width; ++lane) totals[lane] = Group::identity();
  if (is_active) {
    const Index begin = split * Index(columns.split_rows);
    const Index end = smaller(begin + Index(columns.split_rows), Index(columns.rows));
    walk<Group>(
        p, begin + level, end, Index(columns.whole_rows), depth,
        [&](Index row, int& valid) {
          const Index offset = row * row_length + column, length = columns.slab;
          valid = offset < length ? int(smaller(length - offset, lanes)) : 0;
          return slab * length + offset;
        },
        [&](int lane, Accumulator term) { totals[lane] = Group::combine(totals[lane], term); });
  }
  fold_levels<Group>(totals, level, depth, block_slots);
  if (!is_active || level != 0) return;
#pragma unroll
  for (int lane = 0; lane < width; ++lane) {
    if (Index(lane) >= lanes) break;
    Index copy = column + lane;
    Index kept = split_off(copy, columns.domain_row_length);
    const Index within = split_off(kept, columns.reduced) + copy * Index(columns.reduced.value);
    put_partial<Group>(p.totals, slab * Index(columns.kept) + kept,
                       split * Index(columns.split_partials) + within, totals[lane]);
  }
}

/// The second pass of a reduction: a team per result.
template <class Group>
__forceinline__ void fold_partials(const Totals& totals) {
  using Accumulator = typename Group::Accumulator;
  const unsigned shift = totals.team_shift, team = 1u << shift, member = threadIdx.x & (team - 1);
  const long result = long(blockIdx.x) * (block_threads >> shift) + (threadIdx.x >> shift);
  const bool is_active = result < totals.result_count;
  Accumulator total = Group::identity();
  if (is_active) {
    const auto* partials =
        static_cast<const Accumulator*>(totals.partials) + result * totals.partial_count;
    const unsigned count = totals.partial_count;
#pragma unroll 8
    for (unsigned i = member; i < count; i += team) total = Group::combine(total, partials[i]);
  }
  total = fold_team<Group>(total, team);
  if (is_active && member == 0) put_result<Group>(totals, result, total);
}

__forceinline__ void put_piece(const Piece& piece) {
  for (long i = threadIdx.x; i < piece.count; i += block_threads) {
    piece.destination[i] = piece.words[i];
  }
}

}  // namespace opdock::cuda
