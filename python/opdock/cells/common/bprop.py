"""Gradients that a Cell or a primitive defines in Python."""

from collections.abc import Callable
from typing import Any

from ... import _native
from ..._autograd import leaves_of
from .tensor import as_tensors


def call_with_bprop(
    name: str, forward: Callable[..., Any], bprop: Callable[..., Any], inputs: tuple[Any, ...]
) -> Any:
    """`forward(*inputs)`, whose gradients are `bprop(*inputs, out, dout)`."""
    if not _native.is_tracing():
        return forward(*inputs)
    _native.watch([bprop])

    def backward(inputs: Any, out: Any, dout: Any) -> list[Any]:
        gradients = bprop(*as_tensors((*inputs, out, dout)))
        if not isinstance(gradients, tuple | list):
            gradients = (gradients,)
        if len(gradients) != len(inputs):
            raise TypeError(
                f"{name}: bprop gave {len(gradients)} gradients, expected {len(inputs)}, "
                "one per input"
            )
        flat: list[Any] = []
        for value, gradient in zip(inputs, gradients, strict=True):
            count = len(leaves_of(value))
            flat += [None] * count if gradient is None or not count else leaves_of(gradient)
        return flat

    return _native.call_with_gradient(lambda traced: forward(*as_tensors(traced)), backward, inputs)
