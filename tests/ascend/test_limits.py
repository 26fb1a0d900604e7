"""Inputs beyond what one aclnn operator takes, against NumPy or exact arithmetic."""

from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import opdock
from opdock import ops

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def run(device, op, *inputs, **attrs):
    return op(*(opdock.Tensor(x, device=device) for x in inputs), **attrs).numpy()


def whole_numbers(shape, dtype, seed):
    return np.random.default_rng(seed).integers(1, 9, shape).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
@pytest.mark.parametrize("rank", [6, 9, 11])
def test_broadcasting_over_axes_that_do_not_merge(device, rank, dtype):
    a = whole_numbers([3 if axis == 2 else 2 - axis % 2 for axis in range(rank)], dtype, 1)
    b = whole_numbers([1 + axis % 2 for axis in range(rank)][1:], dtype, 2)
    np.testing.assert_array_equal(run(device, ops.Sub, a, b), a - b, strict=True)
    np.testing.assert_array_equal(run(device, ops.Less, a, b), a < b, strict=True)
    np.testing.assert_array_equal(run(device, ops.Maximum, a, b), np.maximum(a, b), strict=True)


@pytest.mark.parametrize("first_axis", [0, 1])
@pytest.mark.parametrize("rank", [8, 9, 16])
def test_reducing_every_other_axis(device, rank, first_axis):
    x = whole_numbers([2] * rank, "float32", rank)
    x.flat[5] = np.nan
    axes = tuple(range(first_axis, rank, 2))
    for op, reference in [(ops.ReduceSum, np.sum), (ops.ReduceMax, np.max)]:
        np.testing.assert_array_equal(run(device, op, x, axis=axes), reference(x, axes))


def test_long_integers_divide_exactly(device):
    values = [-(2**63), -(2**62) - 1, -(2**53) - 1, -7, -1, 1, 3, 2**24 + 1, 2**63 - 1]
    expected = [[(int(Fraction(a, b)) + 2**63) % 2**64 - 2**63 for b in values] for a in values]
    assert run(device, ops.Div, np.int64(values)[:, None], np.int64(values)).tolist() == expected


def nearest(value, bits):
    """`value` rounded to this many significant bits, ties to even."""
    step = Fraction(2) ** (int(abs(value) * 2**80).bit_length() - 80 - bits)
    return float(round(value / step) * step)


@pytest.mark.parametrize(
    ("source", "target", "exponent"),
    [
        ("float64", "float16", -9),
        ("float64", "bfloat16", 20),
        ("int32", "bfloat16", 30),
        ("int64", "bfloat16", 40),
        ("int64", "bfloat16", 62),
    ],
)
def test_values_beside_a_tie_round_once(device, source, target, exponent):
    bits = ml_dtypes.finfo(target).nmant + 1
    power = Fraction(2) ** exponent
    nudge = power / 2**50 if source == "float64" else 1
    values = [
        sign * (power + half_steps * power / 2**bits + side * nudge)
        for sign in (1, -1)
        for half_steps in (1, 2, 3)
        for side in (-1, 0, 1)
    ]
    x = np.array([float(v) if source == "float64" else int(v) for v in values], source)
    got = run(device, ops.Cast, x, dtype=target).astype("float64")
    assert got.tolist() == [nearest(value, bits) for value in values]


def test_float64_tanh_and_sigmoid_stay_accurate_at_both_ends(device):
    sizes = np.concatenate([np.logspace(-20, 2.8, 500), [0, 5e-324, 1e300, np.inf]])
    x = np.concatenate([sizes, -sizes])
    tanh = run(device, ops.Tanh, x)
    np.testing.assert_allclose(tanh, np.tanh(x), rtol=1e-15)
    assert (np.signbit(tanh) == np.signbit(x)).all()
    np.testing.assert_allclose(run(device, ops.Sigmoid, x), 1 / (1 + np.exp(-x)), rtol=1e-15)
