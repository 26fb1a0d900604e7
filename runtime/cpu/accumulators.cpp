#include "runtime/cpu/accumulators.hpp"

#include <opdock/half.hpp>
#include <opdock/math.hpp>

#include <algorithm>
#include <limits>
#include <numeric>

#include "runtime/cpu/vectorized.hpp"

namespace opdock::cpu {
namespace {

constexpr int64_t few_lanes = reduction_lanes / 4;

template <class T>
struct Sum {
  using Total = T;
  static constexpr bool is_associative = std::is_integral_v<T>;
  static constexpr T identity = 0;
  static T combine(T a, T b) { return T(a + b); }
};

template <class T>
struct Product {
  using Total = T;
  static constexpr bool is_associative = std::is_integral_v<T>;
  static constexpr T identity = 1;
  static T combine(T a, T b) { return T(1U * a * b); }
};

template <class T>
struct Largest {
  using Total = T;
  using Limits = std::numeric_limits<T>;
  static constexpr bool is_associative = true;
  static constexpr T identity = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  static T combine(T a, T b) { return opdock::max(a, b); }
};

template <class T>
struct Smallest {
  using Total = T;
  using Limits = std::numeric_limits<T>;
  static constexpr bool is_associative = true;
  static constexpr T identity = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static T combine(T a, T b) { return opdock::min(a, b); }
};

template <class Value>
void prefetch(const Value* values, int64_t count, int64_t ahead) {
  for (int64_t line = 0; line < count * int64_t(sizeof(Value)); line += 64) {
    __builtin_prefetch(reinterpret_cast<const char*>(values) + ahead + line, 0, 2);
  }
}

/// Keeps `Lanes` totals in registers. With a narrower `width`, each row is read together with the
/// start of the next, and those lanes are dropped.
template <class Op, class Value, int64_t Lanes>
void accumulate_in_registers(typename Op::Total* totals, const Value* values, int64_t rows,
                             int64_t width, int64_t ahead) {
  typename Op::Total held[Lanes];
  // Arrays of totals have room for a whole set of lanes behind them.
  std::copy_n(totals, Lanes, held);
  if constexpr (Op::is_associative) {
    for (; rows >= 4; rows -= 4, values += 4 * width) {
      prefetch(values, 4 * Lanes, ahead);
#pragma GCC unroll 1
      for (int64_t lane = 0; lane < Lanes; ++lane) {
        const auto first = Op::combine(values[lane], values[width + lane]);
        const auto second = Op::combine(values[2 * width + lane], values[3 * width + lane]);
        held[lane] = Op::combine(held[lane], Op::combine(first, second));
      }
    }
  }
  for (; rows > 0; --rows, values += width) {
    prefetch(values, Lanes, ahead);
#pragma GCC unroll 1
    for (int64_t lane = 0; lane < Lanes; ++lane) held[lane] = Op::combine(held[lane], values[lane]);
  }
#pragma GCC unroll 1
  for (int64_t lane = 0; lane < Lanes; ++lane)
    totals[lane] = lane < width ? held[lane] : totals[lane];
}

template <class Op, class Value>
void accumulate(void* all_totals, const void* all_values, int64_t rows, int64_t width,
                int64_t ahead) {
  auto* __restrict totals = static_cast<typename Op::Total*>(all_totals);
  const auto* __restrict values = static_cast<const Value*>(all_values);
  constexpr int64_t strip = 256 / sizeof(Value);
  if (width <= reduction_lanes && rows > 1) {
    const int64_t lanes = width <= few_lanes ? few_lanes : reduction_lanes;
    const int64_t inside =
        rows -
        (width == lanes ? 0 : std::min(rows, int64_t(uint32_t(lanes - 1) / uint32_t(width))));
    if (lanes == few_lanes) {
      accumulate_in_registers<Op, Value, few_lanes>(totals, values, inside, width, ahead);
    } else {
      accumulate_in_registers<Op, Value, reduction_lanes>(totals, values, inside, width, ahead);
    }
    rows -= inside;
    values += inside * width;
  }
  for (; rows > 0; --rows, values += width) {
    int64_t column = 0;
    for (; column + strip <= width; column += strip) {
      prefetch(values + column, strip, ahead);
#pragma GCC unroll 1
      for (int64_t lane = 0; lane < strip; ++lane)
        totals[column + lane] = Op::combine(totals[column + lane], values[column + lane]);
    }
    for (; column < width; ++column) totals[column] = Op::combine(totals[column], values[column]);
  }
}

/// With the width known, the compiler works on many rows at once.
template <class Op, class Value, int64_t Width>
void fold_narrow(typename Op::Total* __restrict totals, const Value* __restrict values,
                 int64_t rows) {
  for (int64_t row = 0; row < rows; ++row) {
    typename Op::Total total = values[row * Width];
    for (int64_t column = 1; column < Width; ++column)
      total = Op::combine(total, values[row * Width + column]);
    totals[row] = total;
  }
}

/// Of a row with at least `few_lanes` values.
template <class Op, class Value>
typename Op::Total fold_row(const Value* values, int64_t width) {
  using Total = typename Op::Total;
  Total held[few_lanes];
  int64_t column = width / reduction_lanes * reduction_lanes;
  if (column > 0) {
    Total wide[reduction_lanes];
    std::copy_n(values, reduction_lanes, wide);
    for (int64_t start = reduction_lanes; start < column; start += reduction_lanes) {
#pragma GCC unroll 1
      for (int64_t lane = 0; lane < reduction_lanes; ++lane)
        wide[lane] = Op::combine(wide[lane], values[start + lane]);
    }
#pragma GCC unroll 1
    for (int64_t lane = 0; lane < few_lanes; ++lane) {
      held[lane] = Op::combine(Op::combine(wide[lane], wide[lane + few_lanes]),
                               Op::combine(wide[lane + 2 * few_lanes], wide[lane + 3 * few_lanes]));
    }
  } else {
    std::copy_n(values, column = few_lanes, held);
  }
  for (; column + few_lanes <= width; column += few_lanes) {
#pragma GCC unroll 1
    for (int64_t lane = 0; lane < few_lanes; ++lane)
      held[lane] = Op::combine(held[lane], values[column + lane]);
  }
  Total total =
      Op::combine(Op::combine(Op::combine(held[0], held[4]), Op::combine(held[2], held[6])),
                  Op::combine(Op::combine(held[1], held[5]), Op::combine(held[3], held[7])));
  for (; column < width; ++column) total = Op::combine(total, values[column]);
  return total;
}

template <class Op, class Value>
void fold(void* all_totals, const void* all_values, int64_t rows, int64_t width) {
  auto* totals = static_cast<typename Op::Total*>(all_totals);
  const auto* values = static_cast<const Value*>(all_values);
  if (width == 2) return fold_narrow<Op, Value, 2>(totals, values, rows);
  if (width == 3) return fold_narrow<Op, Value, 3>(totals, values, rows);
  if (width == 4) return fold_narrow<Op, Value, 4>(totals, values, rows);
  for (int64_t row = 0; row < rows; ++row, values += width) {
    totals[row] = width >= few_lanes ? fold_row<Op>(values, width)
                                     : std::accumulate(values + 1, values + width,
                                                       typename Op::Total(values[0]), Op::combine);
  }
}

template <class Op>
void reset(void* totals, int64_t count) {
  std::fill_n(static_cast<typename Op::Total*>(totals), count, Op::identity);
}

template <class Total, class Result, bool IsMean>
void finish(const void* all_totals, int64_t count, int64_t terms, void* all_results) {
  const auto* totals = static_cast<const Total*>(all_totals);
  auto* results = static_cast<Result*>(all_results);
  for (int64_t index = 0; index < count; ++index) {
    const Total total = IsMean ? Total(totals[index] / Total(terms)) : totals[index];
    if constexpr (std::is_integral_v<Result>) {
      results[index] = opdock::cast<Result>(total);
    } else {
      results[index] = Result(total);
    }
  }
}

template <class Op, class Value, class Result, bool IsMean = false>
Accumulators accumulators() {
  using Total = typename Op::Total;
  return {sizeof(Value),
          sizeof(Total),
          reset<Op>,
          vectorized<accumulate<Op, Value>>(),
          vectorized<accumulate<Op, Total>>(),
          vectorized<fold<Op, Value>>(),
          vectorized<fold<Op, Total>>(),
          vectorized<finish<Total, Result, IsMean>>()};
}

template <class Value, class Result>
Accumulators for_floats(ReduceOp op) {
  switch (op) {
    case ReduceOp::sum: return accumulators<Sum<double>, Value, Result>();
    case ReduceOp::mean: return accumulators<Sum<double>, Value, Result, true>();
    case ReduceOp::prod: return accumulators<Product<double>, Value, Result>();
    case ReduceOp::min: return accumulators<Smallest<Value>, Value, Result>();
    default: return accumulators<Largest<Value>, Value, Result>();
  }
}

/// Sums and products wrap, as they do in the unsigned type.
template <class T, class Unsigned = std::make_unsigned_t<T>>
Accumulators for_integers(ReduceOp op) {
  switch (op) {
    case ReduceOp::sum: return accumulators<Sum<Unsigned>, Unsigned, Unsigned>();
    case ReduceOp::mean: return accumulators<Sum<double>, T, T, true>();
    case ReduceOp::prod: return accumulators<Product<Unsigned>, Unsigned, Unsigned>();
    case ReduceOp::min: return accumulators<Smallest<T>, T, T>();
    default: return accumulators<Largest<T>, T, T>();
  }
}

}  // namespace

Accumulators accumulators_for(ReduceOp op, DType dtype) {
  switch (dtype) {
    case DType::bool_:
      // Any, or all.
      return for_integers<uint8_t>(op == ReduceOp::min || op == ReduceOp::prod ? ReduceOp::prod
                                                                               : ReduceOp::max);
    case DType::int8: return for_integers<int8_t>(op);
    case DType::int16: return for_integers<int16_t>(op);
    case DType::int32: return for_integers<int32_t>(op);
    case DType::int64: return for_integers<int64_t>(op);
    case DType::uint8: return for_integers<uint8_t>(op);
    case DType::float16: return for_floats<float, half>(op);
    case DType::bfloat16: return for_floats<float, bfloat16>(op);
    case DType::float32: return for_floats<float, float>(op);
    default: return for_floats<double, double>(op);
  }
}

}  // namespace opdock::cpu
