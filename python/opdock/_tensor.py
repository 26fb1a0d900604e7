"""The methods of Tensor that need no speed. The extension module attaches them as it loads."""

from __future__ import annotations

import functools
import numbers
import operator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._native import Tensor


def from_dlpack(array: Any, /) -> Tensor:
    """A Tensor that shares the memory of an array of NumPy, torch, JAX or any DLPack producer."""
    from ._native import Tensor, alias

    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"from_dlpack: {type(array).__name__} has no __dlpack__; use opdock.Tensor")
    return alias(Tensor, array)


def _values(tensor: Tensor) -> NDArray[Any]:
    """For a look: this works inside grad, and for bfloat16 without ml_dtypes."""
    from ._native import peek

    values = peek(tensor).to("cpu")
    return (values.to("float32") if values.dtype == "bfloat16" else values).numpy()


def to_list(self: Tensor) -> Any:
    """The elements as nested lists of Python numbers."""
    return _values(self).tolist()


def to_array(self: Tensor, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    array = self.numpy()
    converts = dtype is not None and array.dtype != dtype
    if copy is False and (converts or self.device != "cpu"):
        raise ValueError(f"a {self.dtype} tensor on {self.device} needs a copy to be that array")
    return array.astype(dtype if converts else array.dtype, copy=bool(copy))


def length(self: Tensor) -> int:
    if not self.shape:
        raise TypeError("a 0-d tensor has no length")
    return self.shape[0]


def describe(self: Tensor) -> str:
    import numpy as np

    from ._native import is_tracing

    prefix = f"{type(self).__name__}("
    try:
        values = np.array2string(_values(self), separator=", ", prefix=prefix)
    except (RuntimeError, TypeError):
        if not self.is_traced and not is_tracing():
            raise
        values = "<traced>"
    hides_shape = values == "<traced>" or "..." in values or self.size == 0
    shape = f", shape={self.shape}" if hides_shape else ""
    device = "" if self.device == "cpu" else f", device={self.device!r}"
    return f"{prefix}{values}{shape}, dtype={self.dtype}{device})"


def formatted(self: Tensor, specification: str) -> str:
    return format(self.item(), specification) if specification else str(self)


def reduce(self: Tensor) -> tuple[Any, ...]:
    # float32 holds every bfloat16 value, and needs no ml_dtypes.
    values = (self.to("float32") if self.dtype == "bfloat16" else self).numpy()
    return _restore, (type(self), values, self.dtype, self.device), getattr(self, "__dict__", None)


def _restore(cls: type[Tensor], values: NDArray[Any], dtype: str, device: str) -> Tensor:
    from ._native import Tensor, alias

    return alias(cls, Tensor(values, dtype, device))


def power(self: Tensor, exponent: object) -> Any:
    """Whole and half exponents, which products and square roots give."""
    from ._native import apply_core_op, find_op, is_scalar

    if not isinstance(exponent, numbers.Real) or not (2 * float(exponent)).is_integer():
        raise TypeError(f"**: the exponent is {exponent!r}, expected a multiple of 0.5 as a number")
    whole, half = divmod(abs(int(2 * float(exponent))), 2)
    base: Any = self if isinstance(exponent, numbers.Integral) else _as_float(self)
    if exponent < 0 and not base.dtype.is_floating:
        raise ValueError(f"**: a {self.dtype} tensor cannot take the negative exponent {exponent}")
    if exponent == -0.5:
        return apply_core_op("Rsqrt", base)
    if exponent == 0:
        # Ones of the base's shape and dtype, even where it is NaN.
        return 1.0 if is_scalar(base) else find_op("core_ops::Select")(True, 1, base)

    factors = [apply_core_op("Sqrt", base)] if half else []
    for bit in range(whole.bit_length()):
        base = base * base if bit else base
        if whole >> bit & 1:
            factors.append(base)
    product = functools.reduce(operator.mul, factors)
    if exponent < 0:
        return 1 / product
    return product * 1 if product is self else product


def _as_float(tensor: Tensor) -> Any:
    return tensor if tensor.dtype.is_floating else tensor * 1.0
