// Python's operators on opdock.Tensor. The result is a Tensor, whatever the other operand is.
#include "exchange.hpp"
#include "literals.hpp"
#include "recording.hpp"
#include "size_estimate.hpp"

namespace opdock::python {
namespace {

bool is_operand(nb::handle value) {
  return Py_TYPE(value.ptr()) == tensor_type || PyFloat_Check(value.ptr()) ||
         PyLong_Check(value.ptr()) || is_sequence(value) || host_of(value).kind != Host::Kind::none;
}

/// `op` is an Operator or an Op.
template <class Operation, class... Objects>
PyObject* evaluate(const Operation& op, Objects... objects) {
  return guarded([&] {
    if (!(is_operand(objects) && ...)) return nb::borrow(Py_NotImplemented);
    Exchange exchange(Exchange::Purpose::compute);
    const std::array operands = {exchange.take(objects, {"Tensor", "an operand"})...};
    return wrap_result(run_call(is_large(operands), [&] { return opdock::apply(op, operands); }));
  });
}

template <Operator op>
PyObject* binary(PyObject* left, PyObject* right) {
  return evaluate(op, left, right);
}

PyObject* negate(PyObject* self) { return evaluate(Operator::negate, self); }

PyObject* compare(PyObject* self, PyObject* other, int comparison) {
  static_assert(Py_LT == 0 && Py_GE == 5);
  constexpr std::array operators = {Operator::less,    Operator::less_equal,
                                    Operator::equal,   Operator::not_equal,
                                    Operator::greater, Operator::greater_equal};
  return evaluate(operators[comparison], self, other);
}

PyObject* absolute(PyObject* self) {
  return guarded([&] { return apply_core_op("Abs", self); });
}

PyObject* number(PyObject* self) {
  return guarded([&] { return to_number(Tensor(unwrap_tensor(self))); });
}

template <PyObject* (*convert)(PyObject*)>
PyObject* number_as(PyObject* self) {
  const nb::object value = nb::steal(number(self));
  return value.is_valid() ? convert(value.ptr()) : nullptr;
}

int truth(PyObject* self) {
  const nb::object value = nb::steal(number(self));
  return value.is_valid() ? PyObject_IsTrue(value.ptr()) : -1;
}

}  // namespace

nb::object apply_core_op(std::string_view name, nb::handle operand) {
  return checked(evaluate(find_op(fmt::format("core_ops::{}", name)), operand.ptr()));
}

std::vector<PyType_Slot> tensor_operator_slots() {
  return {slot(Py_nb_add, binary<Operator::add>),
          slot(Py_nb_subtract, binary<Operator::subtract>),
          slot(Py_nb_multiply, binary<Operator::multiply>),
          slot(Py_nb_true_divide, binary<Operator::divide>),
          slot(Py_nb_negative, negate),
          slot(Py_nb_positive, Py_NewRef),
          slot(Py_nb_absolute, absolute),
          slot(Py_nb_bool, truth),
          slot(Py_nb_float, number_as<PyNumber_Float>),
          slot(Py_nb_int, number_as<PyNumber_Long>),
          slot(Py_tp_richcompare, compare)};
}

}  // namespace opdock::python
