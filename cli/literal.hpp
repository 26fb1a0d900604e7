// Values written on the command line: JSON numbers, booleans and nested lists of them, and also the
// NaN and Infinity that JSON lacks.
#pragma once

#include <opdock/tensor.hpp>

namespace opdock::cli {

/// In the order in which one kind can stand for another.
enum class NumberKind : uint8_t { boolean, integer, real };

struct Number {
  NumberKind kind = NumberKind::real;
  double real = 0;
  int64_t integer = 0;  // exact, unless the kind is real
};

struct Literal {
  Shape shape;
  std::vector<Number> numbers;  // row-major

  /// The highest among the numbers; integer when there are none.
  NumberKind kind() const;

  bool fits(DType dtype) const;

  /// Throws a value error that names `subject` for a number that `dtype` cannot hold.
  Tensor to_tensor(DType dtype, std::string_view subject) const;
};

/// Whether `text` is meant as a literal, not as a file.
bool is_literal(std::string_view text);

/// Throws a value error that names `subject` and the column.
Literal parse_literal(std::string_view text, std::string_view subject);

/// The elements of a row-major CPU tensor.
Literal to_literal(const Tensor& tensor);

}  // namespace opdock::cli
