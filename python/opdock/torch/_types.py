"""Dtypes, devices and sizes, between torch and opdock."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_or_false

from .._dtypes import DTYPES

# An int, or a torch.SymInt while torch traces.
Size = Any
Shape = Sequence[Size]

_DEVICE_KINDS = {"cpu": "cpu", "meta": "cpu", "cuda": "cuda", "npu": "ascend"}
_DTYPE_NAMES = {getattr(torch, name): str(name) for name in DTYPES}


def in_torch(dtype: str, device: str) -> tuple[torch.dtype, torch.device]:
    return getattr(torch, dtype), torch.device(device.replace("ascend", "npu"))


def dtype_name(function: str, tensor: torch.Tensor) -> str:
    if tensor.dtype not in _DTYPE_NAMES:
        raise TypeError(
            f"{function}: an argument has dtype {tensor.dtype}, which opdock does not have"
        )
    return _DTYPE_NAMES[tensor.dtype]


def device_name(function: str, tensor: torch.Tensor) -> str:
    kind = _DEVICE_KINDS.get(tensor.device.type)
    if kind is None:
        raise TypeError(f"{function}: an argument is on {tensor.device}, where opdock cannot run")
    return kind if kind == "cpu" else f"{kind}:{tensor.device.index}"


def example_of(number: Any) -> Any:
    """A value that a symbolic number can have. Asking puts no condition on a compiled program."""
    if not isinstance(number, (torch.SymInt, torch.SymFloat)):
        return number
    hint = number.node.hint
    return 2 if hint is None else hint


def decide(condition: Any) -> bool:
    """A size that a kernel decides counts as not 1, and as fitting; the call checks that again."""
    return bool(guard_or_false(condition))
