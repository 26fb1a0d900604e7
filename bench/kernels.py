"""Single ops on the CPU, beside NumPy, torch, torch.compile and JAX."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from timing import Row, Work, compare

import opdock
from opdock import ops

jax.config.update("jax_enable_x64", True)

Array = np.ndarray[Any, Any]
Function = Callable[..., Any]

RANDOM = np.random.default_rng(int(os.environ.get("BENCH_SEED", "0")))


def data(*shape: int, dtype: str = "float32") -> Array:
    # NumPy's own memory starts 16 bytes into a cache line, which would slow every peer.
    values = (RANDOM.random(shape, np.float32) * 8 - 4).astype(dtype)
    return torch.tensor(values).numpy()


def row(
    name: str, ours: Function, theirs: Function, arrays: Sequence[Array], compiled: bool = True
) -> Row:
    """`theirs` takes the array module first. JAX has no views, so it runs only on dense inputs."""
    tensors = [opdock.from_dlpack(array) for array in arrays]
    peers: dict[str, Work] = {}
    if all(array.flags.c_contiguous for array in arrays):
        on_jax = [jnp.asarray(array) for array in arrays]
        jitted = jax.jit(lambda *xs: theirs(jnp, *xs))
        peers["JAX"] = lambda: jitted(*on_jax).block_until_ready()
    if arrays[0].dtype != np.float16:
        peers["NumPy"] = lambda: theirs(np, *arrays)
    if all(stride >= 0 for array in arrays for stride in array.strides):
        on_torch = [torch.from_numpy(array) for array in arrays]
        peers["torch"] = lambda: theirs(torch, *on_torch)
        if compiled:
            torch.compiler.reset()
            inductor = torch.compile(lambda *xs: theirs(torch, *xs), dynamic=False)
            peers["torch.compile"] = lambda: inductor(*on_torch)
    return compare(name, lambda: ours(*tensors), peers)


def square(lib: Any, x: Any) -> Any:
    return lib.square(x)


def add_all(_: Any, *xs: Any) -> Any:
    return sum(xs[1:], xs[0])


def squared_difference(lib: Any, a: Any, b: Any) -> Any:
    return lib.square(a - b)


def add_n(*xs: Any) -> Any:
    return ops.AddN(xs)


def bias_add_grad(data_format: str, *shape: int, dtype: str = "float32") -> Row:
    axes = (0, 2, 3) if data_format == "NCHW" else (0, 1, 2)
    return row(
        f"BiasAddGrad {data_format} {dtype} {list(shape)}",
        lambda x: ops.BiasAddGrad(x, data_format=data_format),
        lambda _, x: x.sum(axes),
        [data(*shape, dtype=dtype)],
    )


def rows() -> Iterator[Row]:
    for power in (4, 8, 12, 14, 16, 18, 20, 22, 24):
        yield row(
            f"CusSquare float32 2^{power}", ops.CusSquare, square, [data(1 << power)], power >= 16
        )
    yield row("AddN 2 x [128, 96]", add_n, add_all, [data(128, 96) for _ in range(2)])
    yield row("AddN 8 x 2^22", add_n, add_all, [data(1 << 22) for _ in range(8)])
    tensors = [opdock.from_dlpack(data(1 << 22)) for _ in range(8)]
    source, target = (torch.from_numpy(data(9 << 21)) for _ in range(2))
    copy = {"a copy of as many bytes": lambda: target.copy_(source)}
    yield compare("AddN 8 x 2^22, against bandwidth", lambda: ops.AddN(tensors), copy)
    for name, arrays in {
        "float32 [16384, 1024] - [1024]": [data(16384, 1024), data(1024)],
        "float32 [2^22, 3] - [3]": [data(1 << 22, 3), data(3)],
        "float16 2^24": [data(1 << 24, dtype="float16") for _ in range(2)],
    }.items():
        yield row(f"SquaredDifference {name}", ops.SquaredDifference, squared_difference, arrays)
    yield bias_add_grad("NCHW", 16, 256, 56, 56)
    yield bias_add_grad("NCHW", 16, 256, 56, 56, dtype="float16")
    yield bias_add_grad("NHWC", 16, 56, 56, 256)
    yield bias_add_grad("NHWC", 16, 224, 224, 3)
    yield bias_add_grad("NCHW", 256, 512, 7, 7)
