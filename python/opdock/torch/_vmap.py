"""torch.func.vmap: one call on the whole batch where the schemas allow it, and else a loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._plans import Plan
from ._text import Call, Symbols
from ._types import in_torch

Invoke = Callable[[Plan, Sequence[Any], Symbols], Sequence[torch.Tensor]]


def _batched_plan(plan: Plan, size: int, mapped: Sequence[bool]) -> Plan | None:
    """The same steps from the traced call with one more leading axis."""
    leading = [step for step in plan.steps if step[0] == "leading"]
    derivatives = plan.steps[len(leading) :]
    base = plan.origin.follow(leading)
    assert base
    if plan.call.reads_shapes or size == 0:
        return None
    if any(step[0] == "backward" for step in derivatives):
        # Each example has a gradient of its own.
        mapped = [not each.is_number for each in base.inputs]
    positions = tuple(position for position, is_mapped in enumerate(mapped) if is_mapped)
    return base.follow([("leading", size, positions), *derivatives])


def _run_at_once(
    invoke: Invoke, call: Call, batched: Plan, size: int, mapped: Sequence[bool]
) -> tuple[Any, Any] | None:
    inputs = []
    for value, one, many, is_mapped in zip(
        call.inputs, call.plan.inputs, batched.inputs, mapped, strict=True
    ):
        if many.shape != one.shape:
            value = (value if is_mapped else value.expand(size, *one.shape)).reshape(many.shape)
        elif is_mapped:
            return None
        inputs.append(value)
    outputs, dims = [], []
    results = invoke(batched, inputs, call.symbols)
    for value, one, many in zip(results, call.plan.outputs, batched.outputs, strict=False):
        dims.append(None if many.shape == one.shape else 0)
        outputs.append(value if dims[-1] is None else value.reshape(size, *one.shape))
    return tuple(outputs), tuple(dims)


def _run_one_by_one(invoke: Invoke, call: Call, size: int, mapped: Sequence[bool]) -> list[Any]:
    plan = call.plan
    if size == 0:
        types = [(each.shape, *in_torch(each.dtype, each.device)) for each in plan.outputs]
        return [
            torch.empty(0, *shape, dtype=dtype, device=device) for shape, dtype, device in types
        ]
    columns = [
        value.unbind() if is_mapped else [value] * size
        for value, is_mapped in zip(call.inputs, mapped, strict=True)
    ]
    rows = [invoke(plan, inputs, call.symbols) for inputs in zip(*columns, strict=True)]
    return [torch.stack([row[index] for row in rows]) for index in range(len(plan.outputs))]


def run_batched(
    invoke: Invoke, call: Call, info: Any, dims: Sequence[int | None]
) -> tuple[Any, Any]:
    """The outputs and the batch axis of each, as torch wants them from a vmap rule."""
    plan = call.plan
    if any(-1 in each.shape for each in plan.outputs):
        raise TypeError(f'{plan.name}: vmap cannot stack results whose size a kernel decides ("?")')
    if not plan.is_pure and info.randomness != "different":
        raise RuntimeError(
            f"{plan.name}: it is not pure, so each example runs it anew; allow that with "
            "vmap(..., randomness='different')"
        )
    size = int(info.batch_size)
    mapped = [dim is not None for dim in dims]
    inputs = [
        value if dim is None else value.movedim(dim, 0)
        for value, dim in zip(call.inputs, dims, strict=True)
    ]
    call = Call(plan, inputs, call.symbols)
    batched = _batched_plan(plan, size, mapped)
    if batched and (results := _run_at_once(invoke, call, batched, size, mapped)):
        return results
    outputs = _run_one_by_one(invoke, call, size, mapped)
    return tuple(outputs), (0,) * len(outputs)
