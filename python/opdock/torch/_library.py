"""The three torch ops through which every plan goes wherever torch is watching."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch._dynamo.eval_frame import set_code_exec_strategy
from torch._dynamo.types import FrameAction, FrameExecStrategy
from torch._higher_order_ops.effects import _EffectType, _register_effectful_op

from ._plans import Source
from ._text import Call, describe, resolve, takes_traced_inputs
from ._types import Shape, Size, in_torch

library = torch.library.Library("opdock", "DEF")
_TAGS = (torch.Tag.pt2_compliant_tag,)
library.define("call(str plan, Tensor[] inputs, SymInt[] sizes) -> Tensor[]", tags=_TAGS)
library.define("call_in_order(str plan, Tensor[] inputs, SymInt[] sizes) -> Tensor[]", tags=_TAGS)
# `written` has the outputs too, as torch cannot compile an op that writes and returns a list.
library.define(
    "call_in_place(str plan, Tensor[] inputs, SymInt[] sizes, Tensor(a!)[] written, int[] places)"
    " -> ()",
    tags=_TAGS,
)
_ops = torch.ops.opdock
CALL, CALL_IN_ORDER = _ops.call.default, _ops.call_in_order.default
CALL_IN_PLACE = _ops.call_in_place.default
_register_effectful_op(CALL_IN_ORDER, _EffectType.ORDERED)

# A compiled or exported program may outlive every other reference to its functions.
_compiled: set[Source] = set()


def hide_from_dynamo(*functions: Any) -> None:
    """After a graph break, Dynamo would try to compile these. Unlike `disable`, this is free."""
    skip = FrameExecStrategy(FrameAction.SKIP, FrameAction.SKIP)
    for function in functions:
        set_code_exec_strategy(function.__code__, skip)


def value_shapes(call: Call) -> list[Shape]:
    """The shape of each value of the plan. Where that takes numbers, the sizes become constants."""
    plan = call.plan
    if takes_traced_inputs(plan) and not plan.call.reads_shapes:
        given = [getattr(each, "shape", ()) for each in call.inputs]
        if (shapes := plan.graph.symbolic_shapes(given)) is not None:
            return shapes
    for shape in call.symbols.shapes or ():
        for size in shape:
            int(size)
    return [each.shape for each in plan.value_types]


def _output_shapes(call: Call) -> list[Shape]:
    plan = call.plan
    kinds = [step[0] for step in plan.steps]
    if kinds and kinds[-1] == "backward" and set(kinds[:-1]) == {"forward"}:
        # A gradient has its input's shape.
        given = iter(call.symbols.shapes or ())
        shapes = [() if each.is_number else next(given) for each in plan.origin.inputs]
        return [shapes[position] for position in plan.selected]
    every = value_shapes(call)
    return [every[value] for value in plan.graph.outputs]


def _is_undecided(size: Size) -> bool:
    return isinstance(size, int) and size < 0


def _new_outputs(call: Call, shapes: Sequence[Shape]) -> list[torch.Tensor]:
    given = [
        each for each, kind in zip(call.inputs, call.plan.inputs, strict=True) if not kind.is_number
    ]
    outputs = []
    for output, shape in zip(call.plan.outputs, shapes, strict=True):
        dtype, device = in_torch(output.dtype, output.device)
        outputs.append(torch.empty(shape, dtype=dtype, device=given[0].device if given else device))
    return outputs


def _run(text: str, inputs: list[torch.Tensor], sizes: list[int]) -> list[torch.Tensor]:
    call = resolve(text, inputs, sizes)
    return list(call.plan.graph.run(call.inputs))


def _run_fake(text: str, inputs: list[torch.Tensor], sizes: list[Size]) -> list[torch.Tensor]:
    call = resolve(text, inputs, sizes)
    _compiled.add(call.plan.call.source)

    def settled(size: Size) -> Size:
        return torch.library.get_ctx().new_dynamic_size() if _is_undecided(size) else size

    return _new_outputs(call, [list(map(settled, shape)) for shape in _output_shapes(call)])


def _resolve_in_place(
    text: str,
    inputs: list[torch.Tensor],
    sizes: list[Size],
    written: list[torch.Tensor],
    places: list[int],
) -> Call:
    tensors = list(inputs)
    for place, tensor in zip(places, written, strict=False):
        tensors.insert(place, tensor)
    return resolve(text, tensors, sizes)


def _run_in_place(*arguments: Any) -> None:
    *_, written, places = arguments
    call = _resolve_in_place(*arguments)
    for output, result in zip(
        written[len(places) :], call.plan.graph.run(call.inputs), strict=True
    ):
        output.copy_(result)


def _run_in_place_fake(*arguments: Any) -> None:
    _compiled.add(_resolve_in_place(*arguments).plan.call.source)


for _name, _kernel, _fake in (
    ("call", _run, _run_fake),
    ("call_in_order", _run, _run_fake),
    ("call_in_place", _run_in_place, _run_in_place_fake),
):
    hide_from_dynamo(_kernel)
    library.impl(_name, _kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"opdock::{_name}", _fake, lib=library)


def dispatch(call: Call) -> Sequence[torch.Tensor]:
    """Makes the call through torch's dispatcher."""
    plan = call.plan
    text, tensors, sizes = describe(call)
    if not plan.written:
        results: list[torch.Tensor] = (CALL if plan.is_pure else CALL_IN_ORDER)(
            text, tensors, sizes
        )
        return results

    shapes = _output_shapes(call)
    if any(_is_undecided(size) for shape in shapes for size in shape):
        raise TypeError(
            f'{plan.name}: torch cannot trace a call that writes in place and has a "?" size'
        )
    outputs = _new_outputs(call, shapes)
    positions = [index for index, each in enumerate(call.inputs) if isinstance(each, torch.Tensor)]
    places = [positions.index(position) for position in plan.written]
    read = [tensor for place, tensor in enumerate(tensors) if place not in places]
    CALL_IN_PLACE(text, read, sizes, [*(tensors[place] for place in places), *outputs], places)
    return outputs
