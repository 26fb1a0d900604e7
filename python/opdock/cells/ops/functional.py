"""Operators as functions: `bias_add(x, bias, "NHWC")` is BiasAdd, and so for every op."""

from collections.abc import Callable
from typing import Any

from ... import _autograd, _native
from ..._dtypes import DType
from ..._registry import op, ops
from ..common.parameter import Parameter
from ..common.tensor import Tensor, as_tensors, place
from .primitive import Primitive, name_arguments


def shape(x: Tensor) -> tuple[int, ...]:
    """The tensor's shape."""
    return x.shape


def dtype(x: Tensor) -> DType:
    """The tensor's dtype."""
    return x.dtype


def _full_like(x: Tensor, value: int) -> Any:
    element = place(Tensor(value, x.dtype))
    return as_tensors(op("core_ops::BroadcastTo")(element, shape=x.shape).contiguous())


def zeros_like(x: Tensor) -> Any:
    """Zeros of the tensor's shape and dtype."""
    return _full_like(x, 0)


def ones_like(x: Tensor) -> Any:
    """Ones of the tensor's shape and dtype."""
    return _full_like(x, 1)


def stop_gradient(value: Any) -> Any:
    """The same values, as constants to every gradient."""
    return as_tensors(_autograd.stop_gradient(value))


def depend(value: Any, effect: Any) -> Any:
    """`value`. A graph keeps its effects in order without being told."""
    return value


def assign(variable: Parameter, value: Any) -> Parameter:
    """Writes `value` into the Parameter."""
    if not isinstance(variable, Parameter):
        raise TypeError(f"Assign: variable has type {type(variable).__name__}, expected Parameter")
    place(variable)
    return variable.set_data(value)


def assign_add(variable: Parameter, value: Any) -> Parameter:
    """Adds `value` to the Parameter."""
    return assign(variable, variable + value)


def assign_sub(variable: Parameter, value: Any) -> Parameter:
    """Subtracts `value` from the Parameter."""
    return assign(variable, variable - value)


def __getattr__(name: str) -> Callable[..., Any]:
    by_letters = {} if name.startswith("_") else {each.lower(): each for each in dir(ops)}
    op_name = by_letters.get(name.replace("_", ""))
    if op_name is None:
        raise AttributeError(f"no op is named {name!r}{_native.suggestion(name, list(by_letters))}")
    primitive = Primitive(op_name)

    def call(*args: Any, **kwargs: Any) -> Any:
        schema = op(op_name).schema
        names = [each.name for each in schema.inputs] + [each.name for each in schema.attrs]
        return primitive(**name_arguments(op_name, names, args, kwargs))

    call.__name__ = name
    call.__doc__ = op(op_name).__doc__
    globals()[name] = call
    return call
