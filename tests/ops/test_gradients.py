"""The gradient of every core op."""

import numpy as np
import pytest

import opdock
from opdock import ops

from .arrays import FLOATS, assert_equal, dtype_of, run, seeded
from .derivatives import assert_matches_differences, assert_matches_torch, gradient_norm, gradients

ONE = [[()], [(0, 3)], [(3, 7)]]
TWO = [[(), ()], [(2, 0), (1,)], [(3, 1, 5), (4, 1)], [(3, 5), ()]]
BLOCK = [[(2, 3, 4)], [(2, 0, 4)], [(0, 3, 4)]]
POSITIVE = {"Log", "Sqrt", "Rsqrt", "Div"}

# The op, the same in torch, and the shapes of its inputs.
CASES = {
    "Identity": (ops.Identity, lambda t, x: x.clone(), ONE),
    "Square": (ops.Square, lambda t, x: x * x, ONE),
    "CusSquare": (ops.CusSquare, lambda t, x: x * x, ONE),
    "Neg": (ops.Neg, lambda t, x: -x, ONE),
    "Abs": (ops.Abs, lambda t, x: x.abs(), ONE),
    "Exp": (ops.Exp, lambda t, x: x.exp(), ONE),
    "Log": (ops.Log, lambda t, x: x.log(), ONE),
    "Sqrt": (ops.Sqrt, lambda t, x: x.sqrt(), ONE),
    "Rsqrt": (ops.Rsqrt, lambda t, x: x.rsqrt(), ONE),
    "Tanh": (ops.Tanh, lambda t, x: x.tanh(), ONE),
    "Sigmoid": (ops.Sigmoid, lambda t, x: x.sigmoid(), ONE),
    "Add": (ops.Add, lambda t, a, b: a + b, TWO),
    "Sub": (ops.Sub, lambda t, a, b: a - b, TWO),
    "Mul": (ops.Mul, lambda t, a, b: a * b, TWO),
    "Div": (ops.Div, lambda t, a, b: a / b, TWO),
    "SquaredDifference": (ops.SquaredDifference, lambda t, a, b: (a - b) ** 2, TWO),
    "Maximum": (ops.Maximum, lambda t, a, b: t.maximum(a, b), TWO),
    "Minimum": (ops.Minimum, lambda t, a, b: t.minimum(a, b), TWO),
    "Select": (
        lambda a, b: ops.Select(ops.Less(a, b), a, b),
        lambda t, a, b: t.where(a < b, a, b),
        TWO,
    ),
    "ReduceSum": (lambda x: ops.ReduceSum(x, axis=[0, -1]), lambda t, x: x.sum((0, -1)), BLOCK),
    "ReduceSum of all": (ops.ReduceSum, lambda t, x: x.sum(), ONE),
    "ReduceMean": (
        lambda x: ops.ReduceMean(x, axis=2, keep_dims=True),
        lambda t, x: x.mean(2, keepdim=True),
        BLOCK,
    ),
    "ReduceMax": (lambda x: ops.ReduceMax(x, axis=-1), lambda t, x: x.amax(-1), BLOCK),
    "ReduceMax of all": (ops.ReduceMax, lambda t, x: x.amax(), [[()], [(3, 7)]]),
    "AddN": (lambda a, b: ops.AddN([a, b, a]), lambda t, a, b: a + b + a, [[(3, 2), (3, 2)]]),
    "BiasAdd": (
        ops.BiasAdd,
        lambda t, x, b: x + b[:, None],
        [[(2, 3, 4), (3,)], [(0, 3, 3), (3,)]],
    ),
    "BiasAdd NHWC": (
        lambda x, b: ops.BiasAdd(x, b, data_format="NHWC"),
        lambda t, x, b: x + b,
        [[(2, 4, 4), (4,)]],
    ),
    "BiasAddGrad": (ops.BiasAddGrad, lambda t, x: x.sum((0, 2)), BLOCK),
    "BroadcastTo": (
        lambda x: ops.BroadcastTo(x, shape=[2, -1, 4]),
        lambda t, x: x.expand(2, -1, 4),
        [[(3, 1)], [(0, 4)]],
    ),
    "Reshape": (lambda x: ops.Reshape(x, shape=[-1, 1]), lambda t, x: x.reshape(-1, 1), ONE),
}


def input_sets(name):
    random = seeded(name)
    low = 0.5 if name in POSITIVE else -2
    return [[np.asarray(random.uniform(low, 2, s)) for s in shapes] for shapes in CASES[name][2]]


@pytest.mark.parametrize("name", CASES)
def test_first_and_second_derivatives_match_differences(device, name):
    function = CASES[name][0]
    for inputs in input_sets(name):
        assert_matches_differences(device, function, inputs)
        assert_matches_differences(device, gradient_norm(function, len(inputs)), inputs)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", CASES)
def test_gradients_match_torch(device, name, dtype):
    for inputs in input_sets(name):
        assert_matches_torch(device, *CASES[name][:2], inputs, dtype)


NAN = np.nan
KINKS = [
    ("Abs", [[-2, 0, 3, NAN]], [[-1, 0, 1, NAN]]),
    ("Maximum", [[1, 2, 3, NAN, 1], [2, 2, 2, 2, NAN]], [[0, 0.5, 1, 1, 1], [1, 0.5, 0, 1, 1]]),
    ("Minimum", [[1, 2, 3, NAN, 1], [2, 2, 2, 2, NAN]], [[1, 0.5, 0, 1, 1], [0, 0.5, 1, 1, 1]]),
    (
        "ReduceMax",
        [[[3, 1, 3], [1, NAN, 2], [-np.inf, 0, -1]]],
        [[[0.5, 0, 0.5], [NAN] * 3, [0, 1, 0]]],
    ),
    ("Sqrt", [[0, 4]], [[np.inf, 0.25]]),
    ("Sigmoid", [[-np.inf, 0, np.inf]], [[0, 0.25, 0]]),
]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("name", "inputs", "expected"), KINKS)
def test_gradients_at_ties_and_special_values(device, name, inputs, expected, dtype):
    inputs = [np.array(x).astype(dtype_of(dtype)) for x in inputs]
    first = gradients(CASES[name][0], len(inputs))

    def under_another_gradient(*xs):  # which uses the formula in place of a backward kernel
        return opdock.vjp(first, *xs)[0]

    for variant in (first, under_another_gradient):
        for got, wanted in zip(run(device, variant, *inputs), expected, strict=True):
            assert_equal(got, np.array(wanted).astype(dtype_of(dtype)))


@pytest.mark.parametrize("name", ["ReduceMean", "ReduceMax"])
def test_counts_beyond_float16_stay_exact(device, name):
    x = np.ones(2**17, "float16")
    got = run(device, opdock.grad(opdock.op(name)), x, sens=np.array(1024, "float16"))
    assert_equal(got, np.full_like(x, 2**-7))


def test_the_mean_of_nothing_has_an_empty_gradient(device):
    x = np.ones((2, 0), "float32")
    assert_equal(run(device, opdock.grad(lambda x: ops.ReduceMean(x, axis=1)), x), x)


def test_a_gradient_is_cast_back_to_its_input(device):
    a, b = np.float16([1, 2]), np.float64([[3], [4]])
    da, db = run(device, gradients(ops.Mul, 2), a, b)
    assert_equal(da, np.float16([7, 7]))
    assert_equal(db, np.float64([[3], [3]]))
    got = run(
        device, opdock.grad(lambda x: ops.Cast(x, dtype="float64")), a, sens=np.float64([5, 6])
    )
    assert_equal(got, np.float16([5, 6]))


@pytest.mark.parametrize(
    "name", ["Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"]
)
def test_a_comparison_passes_zeros(device, name):
    def as_float(a, b):
        return ops.Cast(opdock.op(name)(a, b), dtype="float32")

    for gradient in run(device, gradients(as_float, 2), np.float32([1, 2]), np.float32([2, 2])):
        assert_equal(gradient, np.float32([0, 0]))
