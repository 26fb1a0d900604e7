"""Fusion changes no bit: seeded random graphs over plugins whose functions share their names."""

import random

import numpy as np
import pytest

import opdock
from opdock import Tensor, ops

SHAPES = [(), (1,), (67,), (5, 1), (5, 67), (9, 1, 67), (9, 5, 67)]
DTYPES = ["float16", "float32", "float32", "float64"]


def random_graph(seed, input_count):
    """A function of `input_count` tensors that returns a few of its values."""
    left_bend, right_bend, left_blend, right_blend = (
        opdock.op(name) for name in ("left::Bend", "right::Bend", "left::Blend", "right::Blend")
    )
    unary = [
        *(left_bend, right_bend, ops.CusSquare, ops.Tanh, ops.Sigmoid, ops.Abs, ops.Neg),
        lambda x: left_bend(x, gain=-0.25),
        lambda x: x * 0.3 + 1,
        lambda x: ops.Cast(x, dtype="float16"),
        lambda x: ops.Cast(x, dtype="float32"),
        lambda x: ops.ReduceMean(x, axis=-1, keep_dims=True),
        lambda x: ops.ReduceSum(x, axis=0, keep_dims=True),
        lambda x: ops.AddN([x, ops.Tanh(x), x]),
        ops.ReduceMax,
    ]
    binary = [
        *(left_blend, right_blend, ops.Add, ops.Sub, ops.Mul, ops.Maximum, ops.SquaredDifference),
        lambda a, b: a / (abs(b) + 1),
        lambda a, b: ops.Select(a > b, a, 0.5),
    ]

    def graph(*inputs):
        choose = random.Random(seed)
        values = list(inputs)
        for _ in range(choose.randint(3, 20)):
            recent = choose.choice(values[-3:])
            if choose.random() < 0.5:
                values.append(choose.choice(unary)(recent))
            else:
                values.append(choose.choice(binary)(recent, choose.choice(values)))
        return values[-1], *choose.sample(values[input_count:], choose.randint(0, 2))

    return graph


def bits(tensors):
    arrays = [tensor.numpy() for tensor in tensors]
    return [
        (array.dtype, array.shape, np.where(np.isnan(array), np.nan, array).tobytes())
        for array in arrays
    ]


@pytest.mark.parametrize("batch", range(4))
def test_fused_and_eager_have_the_same_bits(batch, device, load_plugin):
    if device == "ascend":
        pytest.skip("the test plugins have no Ascend kernels")
    load_plugin("python_left")
    load_plugin("python_right")
    for seed in range(batch * 50, batch * 50 + (50 if device == "cpu" else 5)):
        generator = np.random.default_rng(seed)
        inputs = [
            Tensor(
                generator.normal(size=SHAPES[generator.integers(len(SHAPES))]),
                DTYPES[generator.integers(len(DTYPES))],
                device,
            )
            for _ in range(generator.integers(1, 4))
        ]
        forward = random_graph(seed, len(inputs))
        backward = opdock.grad(forward, tuple(range(len(inputs))))
        for name, function in {"forward": forward, "backward": backward}.items():
            eager = bits(function(*inputs))
            for fuse in (True, False):
                same = bits(opdock.jit(function, fuse=fuse)(*inputs)) == eager
                assert same, f"seed {seed}, {name}, fuse={fuse}"


def test_each_plugin_keeps_its_own_functions_when_fused(load_plugin):
    left, right = load_plugin("python_left").ops, load_plugin("python_right").ops
    fused = opdock.jit(lambda x: right.Blend(left.Bend(x), left.Blend(right.Bend(x), x)))
    x = np.float32([2, 4])
    assert len(fused.explain(x).kernels) == 1
    assert fused(x).tolist() == [4 - (-2 * 2 - 2) ** 2, 12 - (-1 * 4 - 1) ** 2]
