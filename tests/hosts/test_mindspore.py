"""Runs in an environment of its own, since MindSpore needs NumPy 1."""

import mindspore as ms
import numpy as np
import pytest
from mindspore import nn

import opdock
import opdock.mindspore
from opdock import ops
from opdock.mindspore import op

X = np.float32([[1, 2, 3, 4], [-1, 0.5, 1, 2]])
ROW = np.float32([1, 2, 3, 4])

square, add_n, cast, reduce_sum = map(op, ["CusSquare", "AddN", "Cast", "ReduceSum"])
rms_norm, layer_norm, rope, mul = map(op, ["RmsNorm", "LayerNorm", "RoPE", "Mul"])


@pytest.fixture(params=["pynative", "graph"], autouse=True)
def mode(request, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # MindSpore writes a file for each graph that fails to compile
    ms.set_context(mode=ms.GRAPH_MODE if request.param == "graph" else ms.PYNATIVE_MODE)
    return request.param


class Wrapped(nn.Cell):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def construct(self, *args):
        return self.function(*args)


def run(function, *arrays):
    return Wrapped(function)(*map(ms.Tensor, arrays))


def gradients(function, *arrays, positions=None):
    positions = tuple(range(len(arrays))) if positions is None else positions
    return ms.grad(Wrapped(function), positions)(*map(ms.Tensor, arrays))


def assert_close(actual, expected):
    if isinstance(expected, (tuple, list)):
        for ours, theirs in zip(actual, expected, strict=True):
            assert_close(ours, theirs)
        return
    values = actual.asnumpy()
    assert (values.shape, values.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(values, expected, 1e-5, 1e-5)


def test_cus_square():
    assert_close(run(square, np.float32([1, 4, 9])), np.float32([1, 16, 81]))
    assert_close(gradients(square, np.float32([1, 4, 9])), np.float32([2, 8, 18]))


@pytest.mark.parametrize("shape", [(), (0,)])
def test_scalars_and_empty_tensors(shape):
    x = np.full(shape, 3, "float32")
    assert_close(run(square, x), np.asarray(x * x))
    assert_close(gradients(square, x), np.asarray(x + x))


def test_calls_on_the_same_inputs_are_told_apart():
    def sums(x):
        return reduce_sum(add_n([x, square(x)])), reduce_sum(x, axis=[0]), reduce_sum(x, axis=[1])

    assert_close(run(sums, X), (np.asarray((X + X * X).sum()), X.sum(0), X.sum(1)))
    assert_close(gradients(sums, X), 3 + 2 * X)


def test_numbers_and_dtypes():
    def narrow(x):
        return cast(mul(x, 0.5), dtype=ms.float16), cast(x, dtype="int32")

    assert_close(run(narrow, X), ((X / 2).astype("float16"), X.astype("int32")))


def test_a_general_op_with_a_hidden_output():
    def ours(x, weight):
        return square(rms_norm(x, weight, eps=0.25)) + layer_norm(x, None, weight)

    def reference(x, weight):
        centred = x - x.mean(-1, True)
        normal = centred * ms.ops.rsqrt((centred * centred).mean(-1, True) + 1e-5)
        return (x * weight) ** 2 / ((x * x).mean(-1, True) + 0.25) + normal + weight

    assert_close(run(ours, X, ROW), run(reference, X, ROW).asnumpy())
    assert_close(gradients(ours, X, ROW), [each.asnumpy() for each in gradients(reference, X, ROW)])


def test_second_derivative():
    def fourth_power(x):
        return square(square(x))

    assert_close(ms.grad(ms.grad(Wrapped(fourth_power)))(ms.Tensor(ROW)), 12 * ROW * ROW)


@op
@opdock.jit
def gate(pair, scale):
    y = ops.Tanh(pair[0] * pair[1]) * scale
    return {"y": y, "positive": y > 0}


def test_a_jitted_function():
    def ours(x, z):
        return gate((x, z), scale=2.0)["y"]

    slope = 2 * (1 - np.tanh(X * ROW) ** 2)
    assert_close(run(ours, X, ROW), 2 * np.tanh(X * ROW))
    assert_close(gradients(ours, X, ROW), (slope * ROW, (slope * X).sum(0)))


def test_a_missing_gradient_is_an_error_only_where_it_is_wanted(mode):
    cos, sin = np.ones((2, 2), "float32"), np.zeros((2, 2), "float32")

    def fixed(x, cos, sin):
        return rope(x, ms.ops.stop_gradient(cos), ms.ops.stop_gradient(sin))

    assert_close(gradients(fixed, X, cos, sin, positions=0), np.ones_like(X))
    if mode == "graph":
        assert_close(gradients(rope, X, cos, sin, positions=0), np.ones_like(X))
    with pytest.raises(RuntimeError, match="RoPE: there is no gradient for cos"):
        gradients(rope, X, cos, sin, positions=1).asnumpy()


def test_training_a_parameter():
    class Scale(nn.Cell):
        def __init__(self):
            super().__init__()
            self.weight = ms.Parameter(ms.Tensor(ROW))

        def construct(self, x):
            return square(mul(x, self.weight))

    cell = Scale()
    found = ms.grad(cell, None, cell.trainable_params())(ms.Tensor(X))
    assert_close(found, [(2 * X * X * ROW).sum(0)])


def test_a_view_is_read_in_its_own_order():
    def transposed(x):
        return square(x.T[1:])

    assert_close(run(transposed, X), X.T[1:] ** 2)


def test_an_in_place_op_returns_the_new_values(load_plugin):
    load_plugin("test_general")
    descend = op("Descend")

    def step(weight, slope, steps):
        weights, counted = descend([weight], [slope], steps)
        return weights[0], counted, weight

    assert_close(run(step, ROW, ROW, np.array(7)), (ROW / 2, np.array(8), ROW))


def test_a_kernels_message_reaches_the_user(load_plugin):
    load_plugin("test_faults")
    with pytest.raises(RuntimeError, match="x is negative"):
        run(op("RefuseNegative"), X).asnumpy()


@pytest.mark.parametrize(
    ("name", "arrays", "error", "message"),
    [
        ("Positives", [ROW], TypeError, r'Positives.*"\?"'),
        ("Square", [np.complex64([1])], TypeError, "Square.*Complex64"),
        ("BiasAdd", [X, ROW[:3]], ValueError, r"BiasAdd: bias has shape \[3\], expected \[4\]"),
    ],
)
def test_refusals(load_plugin, name, arrays, error, message):
    load_plugin("test_general")
    with pytest.raises(error, match=message):
        run(op(name), *arrays)


def test_dynamic_shapes_are_refused_by_name(mode):
    cell = Wrapped(square)
    cell.set_inputs(ms.Tensor(shape=[None], dtype=ms.float32))
    if mode == "pynative":
        assert_close(cell(ms.Tensor(ROW)), ROW * ROW)
        return
    with pytest.raises(TypeError, match=r"CusSquare.*static shapes"):
        cell(ms.Tensor(ROW))


def test_the_white_list_is_reported_and_left_alone(monkeypatch, tmp_path):
    monkeypatch.setenv("MS_CUSTOM_AOT_WHITE_LIST", str(tmp_path))
    with pytest.raises(RuntimeError, match=r"CusSquare.*MS_CUSTOM_AOT_WHITE_LIST.*libopdock_hosts"):
        run(square, ROW)
