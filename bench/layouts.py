"""Core ops over dtypes, layouts and sizes. BENCH_SEED picks the shapes."""

from collections.abc import Callable, Iterator
from typing import Any

from kernels import RANDOM, Array, data, row
from timing import Row

from opdock import ops

ELEMENT_COUNTS = (3_000, 200_000, 6_000_000)


def matrix_shape(count: int) -> tuple[int, int]:
    rows = int(count**0.5 * RANDOM.uniform(0.5, 2))
    return rows, count // rows


def operand_pairs(count: int) -> dict[str, Callable[[], list[Array]]]:
    m, n = matrix_shape(count)
    narrow = int(RANDOM.integers(2, 8))
    return {
        f"[{m}, {n}] transposed, both": lambda: [data(n, m).T, data(n, m).T],
        f"[{m}, {n}] transposed, one": lambda: [data(m, n), data(n, m).T],
        f"[{m}, {n}] every other column": lambda: [data(m, 2 * n)[:, ::2], data(m, n)],
        f"[{m}, {n}] reversed": lambda: [data(m, n)[::-1, ::-1], data(m, n)],
        f"[{m}, {n}] * [{m}, 1]": lambda: [data(m, n), data(m, 1)],
        f"[{m}, 1] * [{n}]": lambda: [data(m, 1), data(n)],
        f"[{count // narrow}, {narrow}] * column": lambda: [
            data(count // narrow, narrow),
            data(count // narrow, 1),
        ],
        f"[{count // narrow}, {narrow}] sliced": lambda: [
            data(count // narrow, 9)[:, :narrow],
            data(narrow),
        ],
        f"[{count // 980}, 20, 7, 7] * [20, 1, 1]": lambda: [
            data(count // 980, 20, 7, 7),
            data(20, 1, 1),
        ],
    }


def reductions(count: int) -> Iterator[tuple[str, Array, tuple[int, ...]]]:
    m, n = matrix_shape(count)
    narrow, medium = int(RANDOM.integers(2, 8)), int(RANDOM.integers(9, 100))
    for shape, axes in [
        ((count,), (0,)),
        ((m, n), (0,)),
        ((m, n), (1,)),
        ((count // narrow, narrow), (0,)),
        ((count // narrow, narrow), (1,)),
        ((count // medium, medium), (1,)),
        ((count // medium // narrow, medium, narrow), (1,)),
        ((count // medium // narrow, narrow, medium), (1,)),
    ]:
        yield f"{list(shape)} over {list(axes)}", data(*shape), axes
    for axis in (0, 1):
        yield f"[{m}, {n}] transposed over [{axis}]", data(n, m).T, (axis,)


def reduction_row(op: str, method: str, name: str, x: Array, axes: tuple[int, ...]) -> Row:
    ours = getattr(ops, op)
    return row(
        f"{op} {name}",
        lambda x: ours(x, axis=axes),
        lambda lib, x: getattr(lib, method)(x, axes),
        [x],
        False,
    )


def by_dtype(count: int, dtype: str) -> Iterator[Row]:
    x, z = data(count, dtype=dtype), data(count, dtype=dtype)
    cases: dict[str, tuple[Callable[..., Any], list[Array]]] = {
        "Add": (lambda _, a, b: a + b, [x, z]),
        "Less": (lambda _, a, b: a < b, [x, z]),
    }
    if dtype.startswith("float"):
        cases["Exp"] = (lambda lib, a: lib.exp(a), [x])
        cases["Tanh"] = (lambda lib, a: lib.tanh(a), [x])
    for op, (theirs, arrays) in cases.items():
        yield row(f"{op} {dtype} [{count}]", getattr(ops, op), theirs, arrays, False)
    yield reduction_row("ReduceSum", "sum", f"{dtype} [{count}]", x, (0,))
    yield reduction_row("ReduceMax", "amax", f"{dtype} [{count}]", x, (0,))


def rows() -> Iterator[Row]:
    for nominal in ELEMENT_COUNTS:
        count = int(nominal * RANDOM.uniform(0.7, 1.4))
        for name, make in operand_pairs(count).items():
            yield row(f"Mul {name}", ops.Mul, lambda _, a, b: a * b, make(), False)
        for name, x, axes in reductions(count):
            yield reduction_row("ReduceSum", "sum", name, x, axes)
        for dtype in ("int8", "int64", "float16", "float32", "float64"):
            yield from by_dtype(count, dtype)
