"""torch.onnx.export: a node in the domain `opdock` for each op of a call."""

from __future__ import annotations

from typing import Any

import torch

from .. import _native
from ._library import value_shapes
from ._text import Call
from ._types import in_torch


def export_nodes(call: Call) -> list[torch.Tensor]:
    plan = call.plan
    shapes = value_shapes(call)
    types = plan.value_types
    device = in_torch(plan.outputs[0].dtype, plan.outputs[0].device)[1] if plan.outputs else None

    def operand(value: Any, dtype: str) -> torch.Tensor:
        """ONNX has neither scalars nor promotion."""
        if isinstance(value, _native.Tensor):
            value = value.tolist()
        wanted = getattr(torch, dtype)
        if isinstance(value, torch.Tensor):
            return value.to(wanted)
        return torch.tensor(value, dtype=wanted, device=device)

    def emit(
        op: _native.Op,
        arguments: list[list[Any]],
        dtypes: list[str],
        values: list[Any],
        outputs: list[list[int]],
    ) -> dict[int, torch.Tensor]:
        schema = op.schema
        inputs: list[torch.Tensor | None] = []
        for items, dtype in zip(arguments, dtypes, strict=True):
            inputs += [operand(item, dtype) for item in items] or [None]
        while inputs and inputs[-1] is None:
            inputs.pop()
        attributes = {
            attr.name: str(value)
            if attr.type == "dtype"
            else int(value)
            if attr.type == "bool"
            else value
            for attr, value in zip(schema.attrs, values, strict=True)
            if value != attr.default
        }
        visible = [
            value
            for output, made in zip(schema.outputs, outputs, strict=True)
            if not output.hidden
            for value in made
        ]
        if any(-1 in types[value].shape for value in visible):
            raise TypeError(f'{op.name}: a size that its kernel decides ("?") cannot be exported')
        results = torch.onnx.ops.symbolic_multi_out(
            f"opdock::{op.name}",
            inputs,
            attributes,
            dtypes=[getattr(torch, types[value].dtype) for value in visible],
            shapes=[shapes[value] for value in visible],
            version=1,
        )
        return dict(zip(visible, results, strict=True))

    results = plan.graph.export_calls(plan.name, call.inputs, emit)
    return [operand(each, kind.dtype) for each, kind in zip(results, plan.outputs, strict=True)]
