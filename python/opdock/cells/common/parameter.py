"""The tensors that a Cell learns."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ... import _native
from .tensor import Tensor


class Parameter(Tensor):
    """A named Tensor that changes in place, so compiled graphs read it anew at each call."""

    name: str | None
    requires_grad: bool

    def __new__(
        cls, default_input: Any, name: str | None = None, requires_grad: bool = True
    ) -> Parameter:
        if not isinstance(requires_grad, bool):
            raise TypeError(f"Parameter: requires_grad is {requires_grad!r}, expected a bool")
        if not isinstance(name, str | None):
            raise TypeError(f"Parameter: name is {name!r}, expected a str")
        self = _native.alias(cls, Tensor(default_input))
        self.name = name
        self.requires_grad = requires_grad
        return self

    @property
    def data(self) -> Parameter:
        return self

    def value(self) -> Tensor:
        """A copy of the present values."""
        return Tensor(self)

    def set_data(self, data: Any, slice_shape: bool = False) -> Parameter:
        """Takes new values in its own dtype. A number fills it; a new shape needs the flag."""
        values = _native.Tensor(data, self.dtype)
        if isinstance(data, int | float):
            values = _native.find_op("core_ops::BroadcastTo")(values, shape=self.shape)
        if values.shape == self.shape:
            self.copy_from(values)
        elif slice_shape:
            self._replace(values.to(self.device))
        else:
            raise ValueError(
                f"set_data: data has shape {values.shape}, expected {self.shape} (that of "
                f"{self.name}); pass slice_shape=True to change the shape"
            )
        return self

    def set_dtype(self, dtype: Any) -> Parameter:
        """Converts the values."""
        self._replace(self.to(dtype=dtype))
        return self

    def _replace(self, values: _native.Tensor) -> None:
        if _native.is_tracing():
            raise RuntimeError(f"{self.name} cannot change shape or dtype in a graph or a gradient")
        _native.rebind(self, values)

    def _on(self, device: str) -> Parameter:
        """A Parameter moves for good, or each step would copy it."""
        if self.device != device:
            _native.rebind(self, _native.relocated(self, device))
        return self

    def __repr__(self) -> str:
        return (
            f"Parameter(name={self.name}, shape={self.shape}, dtype={self.dtype}, "
            f"requires_grad={self.requires_grad})"
        )


class ParameterTuple(tuple[Parameter, ...]):
    """A tuple of Parameters, in which a name stands for one Parameter."""

    def __new__(cls, iterable: Iterable[Parameter]) -> ParameterTuple:
        self = super().__new__(cls, iterable)
        named: dict[str, Parameter] = {}
        for parameter in self:
            if not isinstance(parameter, Parameter):
                raise TypeError(
                    f"ParameterTuple: an item has type {type(parameter).__name__}, "
                    "expected Parameter"
                )
            if parameter.name and named.setdefault(parameter.name, parameter) is not parameter:
                raise ValueError(f"ParameterTuple: two Parameters are named {parameter.name!r}")
        return self
