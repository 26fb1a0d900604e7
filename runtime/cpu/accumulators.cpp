#include "runtime/cpu/accumulators.hpp"

#include <opdock/half.hpp>
#include <opdock/math.hpp>

#include <algorithm>
#include <limits>

#include "runtime/cpu/vectorized.hpp"

namespace opdock::cpu {
namespace {

template <class T>
struct Sum {
  using Total = T;
  static constexpr T identity = 0;
  static T combine(T a, T b) { return T(a + b); }
};

template <class T>
struct Product {
  using Total = T;
  static constexpr T identity = 1;
  static T combine(T a, T b) { return T(1U * a * b); }
};

template <class T>
struct Largest {
  using Total = T;
  using Limits = std::numeric_limits<T>;
  static constexpr T identity = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  static T combine(T a, T b) { return opdock::max(a, b); }
};

template <class T>
struct Smallest {
  using Total = T;
  using Limits = std::numeric_limits<T>;
  static constexpr T identity = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static T combine(T a, T b) { return opdock::min(a, b); }
};

/// Keeps `Width` totals in registers while it walks down the rows.
template <class Op, class Value, int64_t Width>
void accumulate_strip(typename Op::Total* totals, const Value* values, int64_t rows,
                      int64_t pitch) {
  typename Op::Total held[Width];
  std::copy_n(totals, Width, held);
  for (int64_t row = 0; row < rows; ++row, values += pitch) {
#pragma GCC unroll 1
    for (int64_t lane = 0; lane < Width; ++lane) held[lane] = Op::combine(held[lane], values[lane]);
  }
  std::copy_n(held, Width, totals);
}

template <class Op, class Value>
void accumulate(void* all_totals, const void* all_values, int64_t rows, int64_t width) {
  auto* __restrict totals = static_cast<typename Op::Total*>(all_totals);
  const auto* __restrict values = static_cast<const Value*>(all_values);
  int64_t column = 0;
  if (rows > 1) {
    for (; column + reduction_lanes <= width; column += reduction_lanes) {
      accumulate_strip<Op, Value, reduction_lanes>(totals + column, values + column, rows, width);
    }
  }
  for (int64_t row = 0; row < rows && column < width; ++row, values += width) {
    for (int64_t rest = column; rest < width; ++rest)
      totals[rest] = Op::combine(totals[rest], values[rest]);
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

template <class Op, class Value>
void fold(void* all_totals, const void* all_values, int64_t rows, int64_t width) {
  using Total = typename Op::Total;
  constexpr int64_t lanes = 8;
  auto* totals = static_cast<Total*>(all_totals);
  const auto* values = static_cast<const Value*>(all_values);
  if (width == 2) return fold_narrow<Op, Value, 2>(totals, values, rows);
  if (width == 3) return fold_narrow<Op, Value, 3>(totals, values, rows);
  if (width == 4) return fold_narrow<Op, Value, 4>(totals, values, rows);
  for (int64_t row = 0; row < rows; ++row, values += width) {
    Total total = values[0];
    int64_t column = 1;
    if (width >= lanes) {
      Total held[lanes];
      std::copy_n(values, lanes, held);
      for (column = lanes; column + lanes <= width; column += lanes) {
#pragma GCC unroll 1
        for (int64_t lane = 0; lane < lanes; ++lane)
          held[lane] = Op::combine(held[lane], values[column + lane]);
      }
      total =
          Op::combine(Op::combine(Op::combine(held[0], held[4]), Op::combine(held[2], held[6])),
                      Op::combine(Op::combine(held[1], held[5]), Op::combine(held[3], held[7])));
    }
    for (; column < width; ++column) total = Op::combine(total, values[column]);
    totals[row] = total;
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
