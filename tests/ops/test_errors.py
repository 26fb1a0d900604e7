"""Each refusal of the core ops has the right class, and names the op and the cause."""

import numpy as np
import pytest

import opdock

from .arrays import place


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


X = ones(2, 3)
INTS = ones(2, 3, dtype="int32")
BOOLS = ones(2, 3, dtype="bool")
FLOAT_ONLY = ["Exp", "Log", "Sqrt", "Rsqrt", "Tanh", "Sigmoid", "ReduceMean"]
NUMBER_ONLY = ["Square", "Neg", "Abs", "ReduceSum", "ReduceMax", "BiasAddGrad"]
ARITHMETIC = ["Add", "Sub", "Mul", "Div", "SquaredDifference", "Maximum", "Minimum"]

TYPE_ERRORS = [
    *[(name, [INTS], {}, "int32") for name in FLOAT_ONLY],
    *[(name, [BOOLS], {}, "bool") for name in NUMBER_ONLY],
    *[(name, [BOOLS, BOOLS], {}, "bool") for name in ARITHMETIC],
    ("Square", [], {}, "x"),
    ("Square", [X, X], {}, "2"),
    ("Square", ["text"], {}, "str"),
    ("ReduceSum", [X], {"axis": 1.0}, "axis"),
    ("ReduceSum", [X], {"keep_dims": 1}, "keep_dims"),
    ("ReduceMean", [INTS], {"axis": 7}, "int32"),
    ("AddN", [X], {}, "list"),
    ("AddN", [[X, INTS]], {}, "int32"),
    ("AddN", [[X, ones(4, dtype="int32")]], {}, "int32"),
    ("BiasAdd", [X, ones(3, dtype="float64")], {}, "float64"),
    ("Cast", [X], {}, "dtype"),
    ("Cast", [X], {"dtype": 3}, "dtype"),
    ("Reshape", [X], {}, "shape"),
    ("Select", [X, X, X], {}, "cond"),
    ("Select", [BOOLS, X, INTS], {}, "int32"),
    ("Select", [BOOLS, INTS, 0.5], {}, "int32"),
]
VALUE_ERRORS = [
    *[(name, [X, ones(2)], {}, "[2]") for name in [*ARITHMETIC, "Equal", "Less"]],
    ("Add", [ones(2), ones(0)], {}, "[0]"),
    ("Add", [ones(2, dtype="int8"), 128], {}, "128"),
    ("Add", [ones(2, dtype="uint8"), -1], {}, "-1"),
    ("ReduceSum", [X], {"axis": 2}, "axis"),
    ("ReduceMax", [X], {"axis": [0, -3]}, "-3"),
    ("ReduceMean", [ones()], {"axis": 1}, "axis"),
    ("AddN", [[]], {}, "x"),
    ("AddN", [[X, ones(1, 3)]], {}, "[1,3]"),
    ("AddN", [[ones(), ones(1)]], {}, "[1]"),
    ("BiasAdd", [ones(3), ones(3)], {}, "rank"),
    ("BiasAdd", [X, ones(1, 3)], {}, "bias"),
    ("BiasAdd", [X, ones(4)], {}, "bias has shape [4], expected [3]"),
    ("BiasAdd", [X, ones(1)], {}, "bias"),
    ("BiasAdd", [ones(2, 1), ones(3)], {}, "bias"),
    ("BiasAdd", [X, ones(3)], {"data_format": "NCDHW"}, "NCDHW"),
    ("BiasAddGrad", [ones(3)], {}, "rank"),
    ("BiasAddGrad", [ones(3)], {"data_format": "NHWC"}, "rank"),
    ("BiasAddGrad", [X], {"data_format": "nchw"}, "nchw"),
    ("BroadcastTo", [X], {"shape": [3]}, "fewer axes"),
    ("BroadcastTo", [X], {"shape": [2, 1]}, "axis 1"),
    ("BroadcastTo", [X], {"shape": [-1, 2, 3]}, "new axis"),
    ("BroadcastTo", [X], {"shape": [2, -2]}, "-1 or more"),
    ("BroadcastTo", [X], {"shape": [2**62, 2, 3]}, str(2**62)),
    ("Reshape", [X], {"shape": [5]}, "5 elements, expected 6"),
    ("Reshape", [X], {"shape": [-1, 4]}, "multiple of 4"),
    ("Reshape", [X], {"shape": [-1, -1]}, "only one"),
    ("Reshape", [ones(0)], {"shape": [-1, 0]}, "ambiguous"),
    ("Reshape", [X], {"shape": [-2, -3]}, "-1 or more"),
    ("Reshape", [ones(0)], {"shape": [2**32, 2**32]}, "overflows"),
    ("Reshape", [X], {"shape": [1] * 16 + [6]}, "16"),
    ("Select", [BOOLS, X, ones(2)], {}, "[2]"),
]
CASES = [(TypeError, *case) for case in TYPE_ERRORS] + [
    (ValueError, *case) for case in VALUE_ERRORS
]


@pytest.mark.parametrize(("error", "name", "inputs", "attrs", "cause"), CASES)
def test_refusal(device, error, name, inputs, attrs, cause):
    with pytest.raises(error) as raised:
        opdock.op(name)(*place(inputs, device), **attrs)
    assert name in str(raised.value)
    assert cause in str(raised.value)


@pytest.mark.parametrize("x", [INTS, BOOLS])
def test_integers_and_bools_have_no_gradient(device, x):
    with pytest.raises(TypeError, match=x.dtype.name):
        opdock.grad(lambda x: opdock.ops.Cast(x, dtype="float32"))(place(x, device))
