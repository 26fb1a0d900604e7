"""opdock.Tensor and the dtypes."""

import copy
import ctypes
import operator
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opdock
from opdock import Tensor, ops

X = np.float32([[1, 4, 9], [0.25, 2, 3]])


def test_constructor_copies_and_from_dlpack_borrows():
    array = X.copy()
    copied, borrowed = Tensor(array), opdock.from_dlpack(array)
    array[0, 0] = 7
    assert (copied.tolist()[0][0], borrowed.tolist()[0][0]) == (1, 7)
    assert np.shares_memory(np.from_dlpack(borrowed), array)
    assert np.shares_memory(copied.numpy(), np.asarray(copied))
    assert not np.shares_memory(copied.numpy(), np.array(copied))
    assert not np.shares_memory(copied.numpy(), Tensor(copied).numpy())


def test_constructor_dtypes():
    assert [Tensor(value).dtype for value in (True, 1, 1.0, np.float64(1))] == [
        "bool",
        "int64",
        "float32",
        "float64",
    ]
    assert Tensor([0.1], "float64").tolist() == [0.1]
    assert Tensor([2.9, -2.9], dtype=np.int8).tolist() == [2, -2]
    assert Tensor(X, dtype=opdock.float16).dtype == np.float16


@pytest.mark.parametrize("data", ["1", None, {1: 2}, ["a"], 1j, np.array(["a"])])
def test_constructor_refuses_other_data(data):
    with pytest.raises(TypeError, match="Tensor: data"):
        Tensor(data)


def test_bad_device_and_dtype():
    with pytest.raises(ValueError, match="tpu"):
        Tensor(X, device="tpu")
    with pytest.raises(RuntimeError, match="cuda"):
        Tensor(X, device="cuda:999")
    with pytest.raises(TypeError, match="dtype is 3"):
        Tensor(X, dtype=3)


def test_round_trip(device):
    tensor = Tensor(X.T).to(device)
    assert (tensor.shape, tensor.ndim, tensor.size, len(tensor)) == ((3, 2), 2, 6, 3)
    assert_array_equal(tensor.to("int32").to("cpu").numpy(), X.T.astype("int32"), strict=True)
    for twin in (pickle.loads(pickle.dumps(tensor)), copy.deepcopy(tensor)):
        assert twin.device == tensor.device
        assert_array_equal(twin.numpy(), X.T, strict=True)


def test_dtypes_equal_their_names_and_numpys():
    assert opdock.float32 == "float32" == Tensor(1.0).dtype
    assert opdock.float32 == np.float32
    assert np.dtype("float32") == opdock.float32
    assert opdock.bool_ == np.dtype(bool)
    assert opdock.float32 != np.float64
    assert opdock.float64 not in (None, 3, "double")
    assert {"int8": 1}[opdock.int8] == 1
    assert pickle.loads(pickle.dumps(opdock.int8)) is opdock.int8
    assert np.zeros(1, opdock.int8).dtype == np.int8


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "eq", "ne", "lt", "le", "gt", "ge"]
)
@pytest.mark.parametrize("other", [2, 2.0, np.float32(2), X[1], [4.0, 4.0, 4.0]], ids=repr)
def test_binary_operators_on_either_side(name, other):
    apply = getattr(operator, name)
    reference = np.float32(other)
    for got, expected in [
        (apply(Tensor(X), other), apply(X, reference)),
        (apply(other, Tensor(X)), apply(reference, X)),
    ]:
        assert type(got) is Tensor
        assert_array_equal(got.numpy(), expected, strict=True)


def test_unary_operators_and_foreign_operands():
    assert_array_equal(abs(-Tensor(X)).numpy(), X)
    assert (Tensor(X) == None) is False  # noqa: E711
    with pytest.raises(TypeError, match="unsupported operand"):
        Tensor(X) + "1"


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 7, -1, -2, 0.5, -0.5, 1.5, -2.5, 2.0])
def test_powers_and_their_gradients(exponent):
    x = X.astype("float64")
    assert_allclose((Tensor(x) ** exponent).numpy(), x**exponent, rtol=1e-14)
    slope = opdock.grad(lambda t: t**exponent)(x)
    assert_allclose(slope, exponent * x ** (exponent - 1), rtol=1e-14)


def test_powers_at_the_edges():
    assert (Tensor([np.nan, np.inf]) ** 0).tolist() == [1, 1]
    assert (Tensor([3]) ** 2).dtype == "int64"
    with pytest.raises(TypeError, match=r"multiple of 0\.5"):
        Tensor(X) ** 0.3
    with pytest.raises(ValueError, match="negative exponent"):
        Tensor([3]) ** -1


def test_conversions_to_numbers():
    assert (float(Tensor([2.5])), int(Tensor(2.5)), bool(Tensor(0.0))) == (2.5, 2, False)
    assert Tensor(2**62 + 1).item() == 2**62 + 1
    assert Tensor(True).item() is True
    assert f"{Tensor(2.5):.2f}" == "2.50"
    with pytest.raises(ValueError, match=r"shape \(2, 3\)"):
        bool(Tensor(X))
    with pytest.raises(TypeError, match="0-d"):
        len(Tensor(1))


def test_repr():
    assert repr(Tensor([[1, 2], [3, 4]])) == "Tensor([[1, 2],\n        [3, 4]], dtype=int64)"
    assert repr(Tensor([0.5], "bfloat16")) == "Tensor([0.5], dtype=bfloat16)"
    seen = []
    opdock.jit(lambda x: seen.append(repr(x)))(X)
    assert seen == ["Tensor(<traced>, shape=(2, 3), dtype=float32)"]


def test_bfloat16_through_ml_dtypes():
    ml_dtypes = pytest.importorskip("ml_dtypes")
    y = ops.Square(X.astype(ml_dtypes.bfloat16))
    assert_array_equal(y, np.square(X).astype(ml_dtypes.bfloat16), strict=True)
    assert Tensor(y).dtype == ml_dtypes.bfloat16


def test_bfloat16_without_ml_dtypes_says_what_to_install(run_python):
    assert "pip install ml_dtypes" in run_python("""
        import pickle, sys
        sys.modules["ml_dtypes"] = None
        import opdock
        tensor = pickle.loads(pickle.dumps(opdock.Tensor([1.5], "bfloat16")))
        assert tensor.tolist() == [1.5]
        try:
            tensor.numpy()
        except TypeError as error:
            print(error)
    """)


def test_dlpack_options():
    tensor = Tensor(X)
    assert tensor.__dlpack_device__() == (1, 0)
    assert "versioned" in repr(tensor.__dlpack__(max_version=(1, 0)))
    assert "versioned" not in repr(tensor.__dlpack__())
    assert not np.shares_memory(np.from_dlpack(tensor, copy=True), tensor.numpy())
    with pytest.raises(BufferError):
        tensor.__dlpack__(dl_device=(2, 0))


def test_an_export_marks_a_copy_and_has_no_pointer_when_empty():
    def flags_and_data(tensor, **options):
        capsule = tensor.__dlpack__(max_version=(1, 0), **options)
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        pointer_of = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
        return (ctypes.c_uint64 * 5).from_address(pointer_of(capsule, b"dltensor_versioned"))[3:]

    assert flags_and_data(Tensor(X))[0] == 0
    assert flags_and_data(Tensor(X), copy=True)[0] == 2
    assert flags_and_data(Tensor(X[:0])) == [0, 0]
    assert np.from_dlpack(Tensor(X[:0])).shape == X[:0].shape


def test_an_unused_capsule_frees_its_array():
    array = X.copy()
    alive = weakref.ref(array)
    capsule = opdock.from_dlpack(array).__dlpack__()
    del array
    assert alive() is not None
    del capsule
    assert alive() is None
