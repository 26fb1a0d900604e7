"""The ops of the nn plugin on the CPU, beside torch and torch.compile."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from timing import Row, compare
from torch.nn import functional
from torch.optim.adamw import adamw

import opdock
from opdock import ops

Function = Callable[..., Any]

WIDTH = 4096
HEAD_SIZE = 128


def row(name: str, ours: Function, theirs: Function, tensors: Sequence[torch.Tensor]) -> Row:
    own = [opdock.from_dlpack(tensor) for tensor in tensors]
    torch.compiler.reset()
    compiled = torch.compile(theirs, dynamic=False)
    peers = {"torch": lambda: theirs(*tensors), "torch.compile": lambda: compiled(*tensors)}
    return compare(name, lambda: ours(*own), peers)


def training_row(
    name: str, ours: Function, theirs: Function, tensors: Sequence[torch.Tensor]
) -> Row:
    """Forward, and the gradients of all inputs."""
    dy = torch.randn_like(tensors[0])
    sens, *own = (opdock.from_dlpack(tensor) for tensor in (dy, *tensors))
    step = opdock.value_and_grad(opdock.jit(ours), argnums=tuple(range(len(own))))
    leaves = [tensor.detach().requires_grad_() for tensor in tensors]
    torch.compiler.reset()
    compiled = torch.compile(theirs, dynamic=False)
    peers = {
        "torch": lambda: torch.autograd.grad(theirs(*leaves), leaves, dy),
        "torch.compile": lambda: torch.autograd.grad(compiled(*leaves), leaves, dy),
    }
    return compare(name, lambda: step(*own, sens=sens), peers)


def rope(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    a, b = x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


def adamw_row(name: str, rows: int) -> Row:
    """Four tensors of a quarter of the size each."""
    lists = [[torch.rand(rows // 4, WIDTH) for _ in range(4)] for _ in range(4)]
    own = [[opdock.from_dlpack(tensor) for tensor in tensors] for tensors in lists]
    params, grads, exp_avgs, exp_avg_sqs = lists
    steps = [torch.ones(()) for _ in params]
    settings: dict[str, Any] = {
        "lr": 1e-3,
        "beta1": 0.9,
        "beta2": 0.999,
        "eps": 1e-8,
        "weight_decay": 0.01,
    }

    def step(fused: bool = False) -> None:
        adamw(
            params,
            grads,
            exp_avgs,
            exp_avg_sqs,
            [],
            steps,
            fused=fused,
            amsgrad=False,
            maximize=False,
            **settings,
        )

    torch.compiler.reset()
    peers = {
        "torch": step,
        "torch fused": lambda: step(fused=True),
        "torch.compile": torch.compile(step),
    }
    return compare(name, lambda: ops.AdamW(*own, step=1, **settings), peers)


def rows_of_size(rows: int, dtype: torch.dtype) -> Iterator[Row]:
    label = f"{str(dtype).removeprefix('torch.')} [{rows}, {WIDTH}]"
    x, up = torch.randn(2, rows, WIDTH, dtype=dtype)
    weight, bias = torch.randn(2, WIDTH, dtype=dtype)
    cases: list[tuple[str, Function, Function, list[torch.Tensor]]] = [
        (
            "RmsNorm",
            ops.RmsNorm,
            lambda x, w: functional.rms_norm(x, [WIDTH], w, 1e-6),
            [x, weight],
        ),
        (
            "LayerNorm",
            ops.LayerNorm,
            lambda x, w, b: functional.layer_norm(x, [WIDTH], w, b),
            [x, weight, bias],
        ),
        ("Softmax", ops.Softmax, lambda x: x.softmax(-1), [x]),
        ("SwiGLU", ops.SwiGLU, lambda gate, up: functional.silu(gate) * up, [x, up]),
        ("Gelu", ops.Gelu, lambda x: functional.gelu(x), [x]),
        (
            "Gelu tanh",
            lambda x: ops.Gelu(x, approximate="tanh"),
            lambda x: functional.gelu(x, approximate="tanh"),
            [x],
        ),
    ]
    for name, ours, theirs, tensors in cases:
        yield row(f"{name} {label}", ours, theirs, tensors)
    cos, sin = torch.randn(2, rows, HEAD_SIZE // 2, dtype=dtype)
    yield row(f"RoPE {label}", ops.RoPE, rope, [x.view(-1, rows, HEAD_SIZE), cos, sin])
    if dtype == torch.float32:
        yield adamw_row(f"AdamW {label}", rows)
        for name, ours, theirs, tensors in cases:
            yield training_row(f"{name} with gradients {label}", ours, theirs, tensors)


def rows() -> Iterator[Row]:
    for dtype in (torch.float32, torch.bfloat16):
        for count in (8, 4096):
            yield from rows_of_size(count, dtype)
