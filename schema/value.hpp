// What expressions evaluate to, and what they need from their surroundings.
#pragma once

#include <opdock/schema.hpp>

namespace opdock {

/// Sizes are generic, so that a host's symbolic sizes take the same code as int64_t. A `Dim` is
/// constructible from int64_t, and has + - * and the six comparisons, which give bool. These five
/// functions complete it; another `Dim` supplies its own, found by argument-dependent lookup.
int64_t floor_divide(int64_t a, int64_t b);
int64_t floor_modulo(int64_t a, int64_t b);
inline int64_t concrete(int64_t dim) { return dim; }
inline double to_real(int64_t dim) { return double(dim); }
inline std::string dim_text(int64_t dim) { return std::to_string(dim); }

/// A tensor, by a number that means something to the Scope.
struct TensorId {
  int64_t id = 0;
};

/// An absent optional input. It is false as a condition.
struct Absent {};

template <class Dim>
struct Value {
  using List = std::vector<Value>;
  std::variant<Absent, bool, Dim, double, std::string, DType, TensorId, List> held;
};

template <class Dim>
class Scope {
 public:
  virtual ~Scope() = default;

  /// An argument, attribute or shape symbol. Dtype names, True and False never arrive here.
  virtual Value<Dim> lookup(const std::string& name) = 0;

  virtual std::vector<Dim> shape_of(TensorId tensor) = 0;
  virtual DType dtype_of(TensorId tensor) = 0;

  /// An operator with a tensor among its operands; for `conditional`, as its condition.
  virtual Value<Dim> apply(Operator op, std::span<const Value<Dim>> operands) = 0;

  /// A call of an op, `sum_to`, `spread` or `stop_gradient`; `arguments` matches `call.operands`.
  virtual Value<Dim> call(const Expr& call, std::span<const Value<Dim>> arguments) = 0;

  /// Whether `/` on integers must be exact, as in shapes. Otherwise an inexact one gives a float.
  virtual bool divides_exactly() const = 0;
};

/// Throws a type or value error; the caller adds the op and the expression. Defined in
/// evaluate.hpp; the library holds the int64_t instance.
template <class Dim>
Value<Dim> evaluate(const Expr& expr, Scope<Dim>& scope);

template <class Dim>
Value<Dim> to_value(const AttrValue& attr);

}  // namespace opdock
