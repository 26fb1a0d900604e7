"""DTensor arguments: each rank makes the call on its own pieces, cut as the schemas allow."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard

from .._flat import WHOLE
from ._library import value_shapes
from ._text import Call


def _placement(labels: Sequence[int], label: int, otherwise: Placement) -> Placement:
    return Shard(labels.index(label)) if label != WHOLE and label in labels else otherwise


def run_sharded(call: Call, run_local: Callable[[list[Any]], Sequence[torch.Tensor]]) -> list[Any]:
    """`run_local` takes the inputs of the call, with a rank's piece in place of each DTensor."""
    plan = call.plan
    tensors = {
        position: call.inputs[position]
        for position, each in enumerate(plan.inputs)
        if not each.is_number
    }
    meshes = {getattr(each, "device_mesh", None) for each in tensors.values()}
    if len(meshes) > 1:
        raise TypeError(
            f"{plan.name}: with a DTensor argument, every tensor must be a DTensor on the same mesh"
        )
    if plan.written or any(-1 in each.shape for each in plan.outputs):
        raise TypeError(
            f'{plan.name}: a call that writes in place or has a "?" size takes no DTensor; '
            "pass tensor.to_local()"
        )
    mesh: Any = meshes.pop()
    inputs, outputs, reduced, reduction = plan.graph.flat.split_axes()

    def may_cut(tensor: DTensor, labels: Sequence[int], axis: int) -> bool:
        if labels[axis] == WHOLE or plan.call.reads_shapes:
            return False
        if labels[axis] not in reduced or reduction == "sum":
            return True
        return reduction == "mean" and bool(tensor.shape[axis] % mesh.size() == 0)

    def label_along(mesh_axis: int) -> int:
        """That of the first axis which is cut already, and may stay so."""
        for position, tensor in tensors.items():
            placement = tensor.placements[mesh_axis]
            if type(placement) is Shard and may_cut(tensor, inputs[position], placement.dim):
                return int(inputs[position][placement.dim])
        return WHOLE

    chosen = [label_along(mesh_axis) for mesh_axis in range(mesh.ndim)]

    def placements(labels: Sequence[int], without_label: Placement) -> list[Placement]:
        return [
            _placement(labels, label, Replicate() if label == WHOLE else without_label)
            for label in chosen
        ]

    pieces = list(call.inputs)
    for position, tensor in tensors.items():
        placed = tensor.redistribute(mesh, placements(inputs[position], Replicate()))
        # What every piece reads has a share of its gradient on every rank.
        pieces[position] = placed.to_local(grad_placements=placements(inputs[position], Partial()))
    shares = math.prod(mesh.size(axis) for axis, label in enumerate(chosen) if label in reduced)
    shapes = value_shapes(call)

    def joined(piece: torch.Tensor, labels: Sequence[int], value: int) -> DTensor:
        if reduction == "mean" and shares > 1:
            piece = piece / shares
        shape = torch.Size(shapes[value])
        stride = torch._prims_common.make_contiguous_strides_for(shape)
        return DTensor.from_local(
            piece, mesh, placements(labels, Partial()), shape=shape, stride=stride
        )

    return list(map(joined, run_local(pieces), outputs, plan.graph.outputs))
