"""First values for Parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ... import _native
from .tensor import Tensor


class Constant:
    def __init__(self, value: float) -> None:
        self.value = value

    def __call__(self, shape: tuple[int, ...]) -> Any:
        import numpy as np

        return np.full(shape, self.value)


class Zero(Constant):
    def __init__(self) -> None:
        super().__init__(0)


class One(Constant):
    def __init__(self) -> None:
        super().__init__(1)


class Normal:
    """Draws from NumPy's global generator, so `np.random.seed` repeats a run."""

    def __init__(self, sigma: float = 0.01, mean: float = 0.0) -> None:
        self.sigma = sigma
        self.mean = mean

    def __call__(self, shape: tuple[int, ...]) -> Any:
        import numpy as np

        return np.random.normal(self.mean, self.sigma, shape)


_NAMED = {"zeros": Zero(), "zero": Zero(), "ones": One(), "one": One(), "normal": Normal()}


def initializer(
    init: Any, shape: int | Sequence[int] | None = None, dtype: Any = "float32"
) -> Tensor:
    """A Tensor from a name, a number or an initializer; or `init` itself, if it is a Tensor."""
    sizes = (shape,) if isinstance(shape, int) else tuple(shape or ())
    if isinstance(init, _native.Tensor):
        if shape is not None and init.shape != sizes:
            raise ValueError(f"initializer: init has shape {init.shape}, expected {sizes}")
        return Tensor(init)
    if isinstance(init, str):
        if init.lower() not in _NAMED:
            raise ValueError(f"initializer: init is {init!r}, expected one of {', '.join(_NAMED)}")
        init = _NAMED[init.lower()]
    return Tensor((init if callable(init) else Constant(init))(sizes), dtype)
