"""torch.autocast: arguments go to the active dtype, where the function takes that."""

from __future__ import annotations

from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from .._native import Op
from ._plans import Source

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

_CAST = (torch.float32, torch.float16, torch.bfloat16)


def _cast_inputs(
    op: Op, args: tuple[Any, ...], kwargs: dict[str, Any], dtype: torch.dtype
) -> Arguments:
    """Inputs of a fixed dtype, or of an accumulator's, stay as they are."""
    variables = list(op.schema.types.values())
    inputs = op.schema.inputs
    chosen = {
        each.name
        for each in inputs
        if each.type_variable >= 0 and dtype in variables[each.type_variable]
    }
    positional = list(args)
    for position, each in enumerate(inputs[: len(args)]):
        if each.name in chosen:
            positional[position] = _cast(args[position], dtype)
    named = {
        name: _cast(value, dtype) if name in chosen else value for name, value in kwargs.items()
    }
    return tuple(positional), named


def _cast(value: Any, dtype: torch.dtype) -> Any:
    return tree_map_only(
        torch.Tensor, lambda each: each.to(dtype) if each.dtype in _CAST else each, value
    )


def cast_arguments(
    source: Source, args: tuple[Any, ...], kwargs: dict[str, Any], only_to_agree: bool
) -> Arguments | None:
    """None where autocast does not apply.

    With `only_to_agree`, it applies only where an argument has the active dtype already.
    """
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    kind = tensors[0].device.type if tensors else "meta"
    if not torch.amp.is_autocast_available(kind) or not torch.is_autocast_enabled(kind):
        return None
    dtype = torch.get_autocast_dtype(kind)
    if only_to_agree and all(each.dtype != dtype for each in tensors):
        return None
    if source.op:
        return _cast_inputs(source.op, args, kwargs, dtype)
    return _cast(args, dtype), _cast(kwargs, dtype)
