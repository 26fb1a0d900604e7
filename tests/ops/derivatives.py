"""Two references for a gradient: central differences, and torch's autograd."""

import numpy as np
import pytest

import opdock
from opdock import ops

from .arrays import assert_close, dtype_of, random_values, run, seeded, widen


def gradients(function, count):
    return opdock.grad(function, argnums=tuple(range(count)))


def assert_matches_differences(device, function, inputs):
    """Compares slopes along one random direction per input, in float64."""
    random, step = seeded("differences"), 1e-6
    sens = random_values(random, run(device, function, *inputs).shape, "float64")
    found = run(device, gradients(function, len(inputs)), *inputs, sens=sens)
    for index, (x, gradient) in enumerate(zip(inputs, found, strict=True)):
        assert (gradient.shape, gradient.dtype) == (x.shape, x.dtype)
        direction = random_values(random, x.shape, "float64")
        ahead, behind = (
            run(device, function, *inputs[:index], np.asarray(x + move), *inputs[index + 1 :])
            for move in (step * direction, -step * direction)
        )
        slope = np.sum((ahead - behind) * sens) / (2 * step)
        assert np.sum(gradient * direction) == pytest.approx(slope, rel=1e-6, abs=1e-6)


def gradient_norm(function, count):
    """A function of the first derivatives, whose own gradient needs all the second ones."""

    def norm(*inputs):
        first = gradients(lambda *xs: ops.Tanh(function(*xs)), count)(*inputs)
        return ops.AddN([ops.ReduceSum(ops.Square(each)) for each in first])

    return norm


def assert_matches_torch(device, function, in_torch, inputs, dtype, ulps=8):
    """The value and the gradients in `dtype`, eager and jitted, against torch's in float64."""
    torch = pytest.importorskip("torch")
    inputs = [x.astype(dtype_of(dtype)) for x in inputs]
    leaves = [torch.tensor(widen(x), requires_grad=True) for x in inputs]
    y = in_torch(torch, *leaves)
    sens = random_values(seeded("sens"), tuple(y.shape), dtype)
    exact = [y.detach(), *torch.autograd.grad(y, leaves, torch.tensor(widen(sens)))]

    def with_gradients(sens, *xs):
        return function(*xs), *gradients(function, len(xs))(*xs, sens=sens)

    for variant in (with_gradients, opdock.jit(with_gradients)):
        for got, expected in zip(run(device, variant, sens, *inputs), exact, strict=True):
            scale = np.abs(np.nan_to_num(expected.numpy(), posinf=0, neginf=0)).max(initial=1)
            assert_close(got, expected.numpy(), dtype, ulps, scale)
