"""A call that is not on plain tensors alone, or that something in torch is watching."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map

from .. import _native
from ._autocast import cast_arguments
from ._autograd import invoke
from ._onnx import export_nodes
from ._plans import Source
from ._text import Call, Symbols
from ._types import device_name, dtype_name, example_of


class _Arguments:
    """The arguments of a call, and the call that they come to."""

    def __init__(self, source: Source, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._source = source
        self._given: dict[int, tuple[Any, Any]] = {}  # by id: a stand-in, and what it stands for
        integers = {
            attr.name: kwargs[attr.name]
            for attr in (source.op.schema.attrs if source.op and kwargs else ())
            if attr.only_kernels_read and isinstance(kwargs.get(attr.name), torch.SymInt)
        }
        examples = {name: example_of(value) for name, value in integers.items()}
        self._stand_ins = tree_map(self._stand_in, (args, kwargs | examples))
        bound = source.bind(*self._stand_ins)
        if bound is None:
            raise TypeError(f"{source.name}: an argument is an array that torch does not take")
        plan, self._leaves = bound
        inputs = [self._input_for(leaf) for leaf in self._leaves]
        # What is left is part of the plan, so a compiled program holds only for that value.
        for _, number in self._given.values():
            float(number)
        pairs = zip(inputs, plan.inputs, strict=True)
        shapes = [value.shape for value, each in pairs if not each.is_number]
        self.call = Call(plan, inputs, Symbols(shapes, integers))

    def _stand_in(self, value: Any) -> Any:
        name = self._source.name
        if isinstance(value, (torch.SymInt, torch.SymBool, np.generic)):
            return value.item() if isinstance(value, np.generic) else value.node.pytype(value)
        if isinstance(value, (np.ndarray, _native.Tensor)):
            value = (
                torch.tensor(value) if isinstance(value, np.ndarray) else torch.from_dlpack(value)
            )
        stand_in: Any
        if isinstance(value, torch.SymFloat):
            stand_in = float(repr(example_of(value)))  # a new object
        elif isinstance(value, torch.Tensor):
            if value.is_nested or value.layout != torch.strided:
                raise TypeError(f"{name}: an argument is nested or sparse, expected a dense tensor")
            shape = [example_of(size) for size in value.shape]
            stand_in = _native.placeholder(dtype_name(name, value), shape, device_name(name, value))
        else:
            return value
        self._given[id(stand_in)] = stand_in, value
        return stand_in

    def _input_for(self, leaf: Any) -> Any:
        _, value = self._given.pop(id(leaf), (None, leaf))
        if isinstance(value, torch.SymFloat):
            # torch compiles this product without a condition on the number.
            return torch.ones((), dtype=torch.float64, device="cpu") * value
        return value

    def run_on(self, inputs: Sequence[Any]) -> Sequence[torch.Tensor]:
        """Makes the same call on tensors of other sizes."""
        others = {
            id(leaf): value
            for leaf, value in zip(self._leaves, inputs, strict=True)
            if isinstance(leaf, _native.Tensor)
        }
        args, kwargs = tree_map(lambda each: others.get(id(each), each), self._stand_ins)
        plan, _, symbols = _Arguments(self._source, args, kwargs).call
        return invoke(plan, inputs, Symbols(symbols.shapes, self.call.symbols.integers))


def _after_autocast(source: Source, args: Any, kwargs: Any, only_to_agree: bool) -> _Arguments:
    if cast := cast_arguments(source, args, kwargs, only_to_agree):
        try:
            arguments = _Arguments(source, *cast)
            if not arguments.call.plan.written:
                return arguments
        except TypeError:
            pass  # the function does not take that dtype
    return _Arguments(source, args, kwargs)


def _has_dtensor(inputs: Sequence[Any]) -> bool:
    module = sys.modules.get("torch.distributed.tensor")
    return module is not None and any(isinstance(each, module.DTensor) for each in inputs)


def call_in_general(
    source: Source, args: tuple[Any, ...], kwargs: dict[str, Any], casts_only_to_agree: bool
) -> Any:
    if torch._C._is_any_autocast_enabled():
        arguments = _after_autocast(source, args, kwargs, casts_only_to_agree)
    else:
        arguments = _Arguments(source, args, kwargs)
    call = arguments.call
    outputs: Sequence[torch.Tensor]
    if _has_dtensor(call.inputs):
        from ._dtensor import run_sharded

        outputs = run_sharded(call, arguments.run_on)
    elif torch.onnx.is_in_onnx_export():
        outputs = export_nodes(call)
    else:
        outputs = invoke(*call)
    return call.plan.call.results.fill(outputs)
