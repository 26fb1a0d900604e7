"""The types of a tensor's elements."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np


class DType(str):
    """A dtype. It equals its name, and NumPy's and torch's dtype of that name."""

    __slots__ = ()

    @property
    def name(self) -> str:
        return str(self)

    @property
    def is_floating(self) -> bool:
        return "float" in self

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's dtype."""
        import numpy as np

        if self != "bfloat16":
            return np.dtype(self.name)
        try:
            import ml_dtypes
        except ImportError:
            raise TypeError(
                "NumPy has no bfloat16: run `pip install ml_dtypes`, or convert to float32 first"
            ) from None
        extended: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return extended

    def __eq__(self, other: object) -> bool:
        return self.name == dtype_name(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)


def _named(name: str) -> DType:
    return DTYPES[name]


def dtype_name(value: object) -> str | None:
    """The name of a dtype of any library, which opdock need not have; None for other values."""
    if isinstance(value, str):
        return str(value)
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.dtype):
        return str(value).removeprefix("torch.")
    if numpy := sys.modules.get("numpy"):
        if isinstance(value, numpy.dtype):
            return str(value.name)
        if isinstance(value, type):
            try:
                return str(numpy.dtype(value).name)
            except TypeError:
                return None
    return (
        {bool: "bool", int: "int64", float: "float64"}.get(value) if type(value) is type else None
    )


bool_ = DType("bool")
int8 = DType("int8")
int16 = DType("int16")
int32 = DType("int32")
int64 = DType("int64")
uint8 = DType("uint8")
float16 = DType("float16")
bfloat16 = DType("bfloat16")
float32 = DType("float32")
float64 = DType("float64")

DTYPES = {
    dtype.name: dtype
    for dtype in (bool_, int8, int16, int32, int64, uint8, float16, bfloat16, float32, float64)
}
