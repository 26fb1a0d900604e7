"""A flat function on many examples, in one call where its schemas allow that."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from .._flat import WHOLE, FlatFunction, Mask

Arrays = Sequence[Any]
Call = Callable[[FlatFunction, Arrays], Arrays]


def _with_examples(array: Any, size: int, is_mapped: bool) -> Any:
    return array if is_mapped else jnp.broadcast_to(array, (size, *array.shape))


def _run_with_leading_axis(
    call: Call,
    function: FlatFunction,
    leading: FlatFunction,
    size: int,
    mapped: Mask,
    arrays: Arrays,
) -> Arrays:
    inputs = [
        array if new == old else _with_examples(array, size, is_mapped).reshape(new.shape)
        for array, is_mapped, old, new in zip(
            arrays, mapped, function.inputs, leading.inputs, strict=True
        )
    ]
    pairs = zip(call(leading, inputs), function.outputs, strict=True)
    return tuple(result.reshape(size, *output.shape) for result, output in pairs)


def _label_to_fold_into(function: FlatFunction, mapped: Mask) -> int | None:
    axes = function.axes
    carriers = [*itertools.compress(axes.inputs, mapped), *axes.outputs]
    shared = (label for label in carriers[0] if all(label in each for each in carriers))
    return next((label for label in shared if label not in {WHOLE, *axes.averaged}), None)


def _run_folded(
    call: Call, function: FlatFunction, label: int, size: int, mapped: Mask, arrays: Arrays
) -> Arrays:
    """Lays the examples end to end along an axis whose positions are independent."""

    def fold(array: Any, is_mapped: bool, labels: list[int]) -> Any:
        if label not in labels:
            return array
        axis = labels.index(label)
        moved = jnp.moveaxis(_with_examples(array, size, is_mapped), 0, axis)
        return jax.lax.collapse(moved, axis, axis + 2)

    def unfold(result: Any, shape: tuple[int, ...], labels: list[int]) -> Any:
        axis = labels.index(label)
        return jnp.moveaxis(result.reshape(*shape[:axis], size, *shape[axis:]), axis, 0)

    inputs = list(map(fold, arrays, mapped, function.axes.inputs))
    results = call(function.resized([array.shape for array in inputs]), inputs)
    shapes = [output.shape for output in function.outputs]
    return tuple(map(unfold, results, shapes, function.axes.outputs))


def _run_one_by_one(call: Call, function: FlatFunction, mapped: Mask, arrays: Arrays) -> Arrays:
    def run_example(example: Sequence[Any]) -> Arrays:
        pieces = iter(example)
        pairs = zip(arrays, mapped, strict=True)
        return call(function, [next(pieces) if use else array for array, use in pairs])

    return tuple(jax.lax.map(run_example, list(itertools.compress(arrays, mapped))))


def run_batch(call: Call, function: FlatFunction, mapped: Mask, arrays: Arrays) -> Arrays:
    """The `mapped` arrays, and the results, have the examples along their first axis."""
    size = next(itertools.compress(arrays, mapped)).shape[0]
    if leading := function.with_leading_axis(size, mapped):
        return _run_with_leading_axis(call, function, leading, size, mapped, arrays)
    if (label := _label_to_fold_into(function, mapped)) is not None:
        return _run_folded(call, function, label, size, mapped, arrays)
    return _run_one_by_one(call, function, mapped, arrays)
