"""Random arrays in many layouts, and ways to run a function on them and compare the result."""

import zlib

import ml_dtypes
import numpy as np

import opdock

FLOATS = ["float16", "bfloat16", "float32", "float64"]
INTEGERS = ["int8", "int16", "int32", "int64", "uint8"]
NUMBERS = INTEGERS + FLOATS
ALL = ["bool", *NUMBERS]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 2.5, np.inf, -np.inf, np.nan]


def dtype_of(name):
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


def is_float(array):
    return array.dtype.name in FLOATS


def epsilon(dtype):
    return float(ml_dtypes.finfo(dtype).eps)


def widen(array):
    """Floats as float64, in which the references compute."""
    return array.astype(np.float64) if is_float(array) else array


def seeded(*names):
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


def random_values(random, shape, dtype):
    if dtype == "bool":
        return np.asarray(random.random(shape) < 0.5)
    if dtype in FLOATS:
        return np.asarray(random.normal(0, 2, shape)).astype(dtype_of(dtype))
    limits = np.iinfo(dtype)
    anywhere = random.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    small = random.integers(max(limits.min, -3), 4, shape, dtype)
    return np.where(random.random(shape) < 0.5, anywhere, small)


def random_view(random, shape, dtype):
    """Dense, or with its axes permuted, stepped, reversed, offset and broadcast."""
    if not shape or random.random() < 0.3:
        return random_values(random, shape, dtype)
    steps = random.choice([1, 1, 1, 2, -1, 0], len(shape))
    sizes = [size * abs(step) + 1 for size, step in zip(shape, steps, strict=True)]
    order = random.permutation(len(shape))
    base = random_values(random, [sizes[axis] for axis in order], dtype)
    slices = {1: slice(1, None), 2: slice(1, None, 2), -1: slice(None, 0, -1), 0: slice(None)}
    view = base.transpose(np.argsort(order))[tuple(slices[step] for step in steps)]
    return np.broadcast_to(view, shape)


def shapes(random, lowest_rank=0):
    """No axes, no elements, odd sizes, narrow rows, enough for several threads, and random ones."""
    fixed = [(), (0,), (3, 0, 2), (1,), (67,), (1031, 3), (2, 5, 7, 7), (41, 1021)]
    drawn = [tuple(random.integers(1, 9, random.integers(1, 5)).tolist()) for _ in range(3)]
    return [shape for shape in fixed + drawn if len(shape) >= lowest_rank]


def broadcastable(random, shape):
    kept = shape[random.integers(0, len(shape) + 1) :] if random.random() < 0.4 else shape
    return tuple(1 if random.random() < 0.2 else size for size in kept)


def place(value, device):
    if isinstance(value, list):
        return [place(item, device) for item in value]
    if device == "cpu" or not isinstance(value, np.ndarray):
        return value
    return opdock.Tensor(value, device=device)


def fetch(value):
    if isinstance(value, (tuple, list)):
        return [fetch(item) for item in value]
    return value.numpy() if isinstance(value, opdock.Tensor) else np.asarray(value)


def run(device, function, *inputs, **keywords):
    keywords = {
        key: value if key != "sens" else place(value, device) for key, value in keywords.items()
    }
    return fetch(function(*place(list(inputs), device), **keywords))


def run_eager_and_jitted(device, op, *inputs, **attrs):
    """The op's result, which must not change when it is traced and fused."""
    eager = run(device, op, *inputs, **attrs)
    assert_equal(run(device, opdock.jit(lambda *traced: op(*traced, **attrs)), *inputs), eager)
    return eager


def assert_equal(got, expected):
    """Of dtype, shape and values; NaN equals NaN."""
    expected = np.asarray(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(widen(got), widen(expected))


def assert_close(got, exact, dtype, ulps, scale=0.0):
    """Within `ulps` units in the last place of `exact`, or of `scale` where terms cancel."""
    dtype, exact = dtype_of(dtype), np.asarray(exact, np.float64)
    assert (got.dtype, got.shape) == (dtype, exact.shape)
    floor = float(ml_dtypes.finfo(dtype).smallest_normal)
    with np.errstate(all="ignore"):
        allowed = ulps * epsilon(dtype) * (np.abs(exact) + scale + floor)
        got, rounded = widen(got), widen(exact.astype(dtype))
        near = np.isfinite(exact) & (np.abs(got - exact) <= allowed)
    good = near | (got == rounded) | (np.isnan(got) & np.isnan(exact))
    assert good.all(), f"shape {got.shape}: got {got[~good][:4]}, expected {exact[~good][:4]}"
