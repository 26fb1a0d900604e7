"""A plan as the text in a torch graph. It leaves out the sizes, so one text serves them all."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from .. import _native
from ._plans import Plan, Source
from ._types import Shape, Size, device_name, dtype_name, example_of


class Symbols(NamedTuple):
    """What may differ between a plan and the calls that a compiled program makes of it."""

    shapes: Sequence[Shape] | None  # of the traced call's tensors; None where they are as traced
    integers: dict[str, Size]  # attributes


AS_TRACED = Symbols(None, {})


class Call(NamedTuple):
    plan: Plan
    inputs: Sequence[Any]
    symbols: Symbols


def _encode(value: Any, source: Source) -> Any:
    kind = type(value)
    if value is None or isinstance(value, str) or kind in (bool, int, float):
        return value
    if kind is _native.Tensor:
        return {}
    if kind is torch.dtype:
        return {"dtype": str(value).removeprefix("torch.")}
    if isinstance(value, (list, tuple, dict)):
        parts = map(list, value.items()) if isinstance(value, dict) else value
        items = [_encode(part, source) for part in parts]
        if kind is list:
            return items
        return (
            {kind.__name__: items}
            if kind in (tuple, dict)
            else {"of": _encode(kind, source), "items": items}
        )
    if not any(known is value for known in source.constants):
        source.constants.append(value)
    return {"constant": [known is value for known in source.constants].index(True)}


def _decode(value: Any, source: Source, tensors: Iterator[_native.Tensor]) -> Any:
    def decode(part: Any) -> Any:
        return _decode(part, source, tensors)

    match value:
        case list():
            return [decode(item) for item in value]
        case {"dtype": name}:
            return getattr(torch, name)
        case {"tuple": items}:
            return tuple(decode(items))
        case {"dict": items}:
            return dict(decode(items))
        case {"of": kind, "items": items}:
            container = decode(kind)
            return getattr(container, "_make", container)(decode(items))
        case {"constant": index} if index < len(source.constants):
            return source.constants[index]
        case {"constant": _}:
            raise RuntimeError(f"{source.name}: an argument is an object of another process")
        case dict():
            return next(tensors)
    return value


def takes_traced_inputs(plan: Plan) -> bool:
    return all(step[0] == "forward" for step in plan.steps)


def describe(call: Call) -> tuple[str, list[torch.Tensor], list[Size]]:
    """The arguments of the torch op. A number that is held in a tensor is read at each run."""
    plan, inputs, symbols = call
    source = plan.call.source
    numbers = [
        [position, None if isinstance(inputs[position], torch.Tensor) else inputs[position]]
        for position, each in enumerate(plan.inputs)
        if each.is_number
    ]
    sizes = list(symbols.integers.values())
    types = []
    if not takes_traced_inputs(plan):
        traced = [each for each in plan.origin.inputs if not each.is_number]
        types = [[each.dtype, len(each.shape)] for each in traced]
        sizes += [
            size for shape in symbols.shapes or [each.shape for each in traced] for size in shape
        ]
    fields = {
        "function": source.key,
        "args": [_encode(value, source) for value in plan.call.args],
        "kwargs": {name: _encode(value, source) for name, value in plan.call.kwargs.items()},
        "steps": plan.steps,
        "types": types,
        "numbers": numbers,
        "integers": list(symbols.integers),
        # torch keeps compiled code on disk by this text.
        "outline": plan.origin.outline,
    }
    text = json.dumps(
        {name: value for name, value in fields.items() if value}, separators=(",", ":")
    )
    return text, [each for each in inputs if isinstance(each, torch.Tensor)], sizes


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


class _Description:
    def __init__(self, text: str) -> None:
        fields = json.loads(text)
        self.source = Source.find(fields["function"])
        self.arguments = (
            fields.get("args", []),
            {"dict": list(map(list, fields.get("kwargs", {}).items()))},
        )
        self.steps = _frozen(fields.get("steps", []))
        self.types = fields.get("types")
        self.numbers: dict[int, float | None] = dict(fields.get("numbers", []))
        self.integers = fields.get("integers", [])
        self.outline = fields["outline"]


_parse = functools.lru_cache(1024)(_Description)


@functools.lru_cache(1024)
def _arguments(
    description: _Description, types: tuple[Any, ...], device: str, integers: tuple[int, ...]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    tensors = (_native.placeholder(dtype, shape, device) for dtype, shape in types)
    args, kwargs = _decode(list(description.arguments), description.source, tensors)
    return tuple(args), kwargs | dict(zip(description.integers, integers, strict=True))


def resolve(text: str, tensors: Sequence[torch.Tensor], sizes: Sequence[Size]) -> Call:
    """The reverse of `describe`. With symbolic sizes, the plan is that for their examples."""
    description = _parse(text)
    source, numbers = description.source, description.numbers
    inputs: list[Any] = list(tensors)
    for position, number in numbers.items():
        if number is not None:
            inputs.insert(position, number)
    proper = [each for position, each in enumerate(inputs) if position not in numbers]
    remaining = iter(sizes)
    integers = {name: next(remaining) for name in description.integers}
    if description.types is None:
        dtypes = [dtype_name(source.name, each) for each in proper]
        shapes: list[Shape] = [each.shape for each in proper]
    else:
        dtypes = [dtype for dtype, _ in description.types]
        shapes = [[next(remaining) for _ in range(rank)] for _, rank in description.types]

    examples = [tuple(map(example_of, shape)) for shape in shapes]
    bound = source.bind(
        *_arguments(
            description,
            tuple(zip(dtypes, examples, strict=True)),
            device_name(source.name, proper[0]) if proper else "cpu",
            tuple(map(example_of, integers.values())),
        )
    )
    assert bound
    if not source.op and bound[0].outline != description.outline:
        raise RuntimeError(
            f"{source.name}: it calls other ops than when torch compiled or exported it; "
            "call torch.compiler.reset(), or export it again"
        )
    plan = bound[0].follow(description.steps)
    assert plan
    return Call(plan, inputs, Symbols(shapes, integers))
