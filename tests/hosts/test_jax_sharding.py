import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

import opdock
from opdock import ops
from opdock.jax import op

MOVES_PIECES = re.compile("all-gather|all-to-all|collective-permute")


def make_mesh(kind=AxisType.Auto):
    return jax.make_mesh((2, 2), ("a", "b"), (kind, kind))


def random(*shape):
    return jnp.asarray(np.random.default_rng(sum(shape)).normal(size=shape))


def assert_close(actual, expected):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-10, 1e-12), actual, expected)


def rms_norm(x, weight):
    return x * jax.lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-6) * weight


def with_gradients(function):
    def loss(*args):
        result = function(*args)
        return jnp.sin(result).sum(), result

    return jax.jit(lambda *args: jax.grad(loss, range(len(args)), has_aux=True)(*args))


def penalty(function):
    return lambda x, w: jax.grad(lambda w: jnp.sin(function(x, w)).sum())(w)


@opdock.jit
def layer(x, w):
    return ops.ReduceMean(ops.Tanh(ops.RmsNorm(x, w) * x.shape[0]))


GRID, ROWS = P("a", "b"), P(("a", "b"))

# The opdock function, its reference, the specs of x [8,4] and w [4], and whether pieces must move.
CASES = {
    "element-wise": (op("SquaredDifference"), lambda x, w: (x - w) ** 2, GRID, P("b"), False),
    "replicated operand": (op("Mul"), jnp.multiply, ROWS, P(), False),
    "along": (op("BiasAdd"), jnp.add, GRID, P("b"), False),
    "sum": (
        lambda x, w: op("ReduceSum")(x * w, axis=[0]),
        lambda x, w: (x * w).sum(0),
        GRID,
        P("b"),
        False,
    ),
    "mean": (
        lambda x, w: op("ReduceMean")(x * w, keep_dims=True),
        lambda x, w: (x * w).mean(keepdims=True),
        GRID,
        P("b"),
        False,
    ),
    "max of rows": (
        lambda x, w: op("ReduceMax")(x * w, axis=[1]),
        lambda x, w: (x * w).max(1),
        ROWS,
        P(),
        False,
    ),
    "max across pieces": (
        lambda x, w: op("ReduceMax")(x * w),
        lambda x, w: (x * w).max(),
        ROWS,
        P(),
        True,
    ),
    "batch": (op("RmsNorm"), rms_norm, ROWS, P(), False),
    "batch cut across": (op("RmsNorm"), rms_norm, GRID, P(), True),
    "jitted": (op(layer), lambda x, w: jnp.tanh(rms_norm(x, w) * 8).mean(), ROWS, P(), False),
    "vmap": (jax.vmap(op("Mul"), (0, None)), jnp.multiply, ROWS, P(), False),
    "second order": (penalty(op("RmsNorm")), penalty(rms_norm), ROWS, P(), False),
    "general": (
        lambda x, w: op("Softmax")(x * w, dim=0),
        lambda x, w: jax.nn.softmax(x * w, 0),
        ROWS,
        P(),
        True,
    ),
}


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
@pytest.mark.parametrize("case", CASES)
def test_sharded_gradients_match_one_device(case, kind):
    ours, reference, *specs, moves = CASES[case]
    args = random(8, 4), random(4)
    expected = with_gradients(reference)(*args)
    mesh = make_mesh(kind)
    placed = jax.device_put(args, tuple(NamedSharding(mesh, spec) for spec in specs))
    compiled = with_gradients(ours).lower(*placed).compile()
    assert_close(compiled(*placed), expected)
    assert bool(MOVES_PIECES.search(compiled.as_text())) == moves


def test_a_maximum_across_pieces_needs_no_gather_and_keeps_nan():
    x = jax.device_put(random(8, 2).at[5, 1].set(np.nan), NamedSharding(make_mesh(), ROWS))
    compiled = jax.jit(lambda x: op("ReduceMax")(x, axis=[0])).lower(x).compile()
    assert_close(compiled(x), np.max(np.asarray(x), 0))
    assert not MOVES_PIECES.search(compiled.as_text())


def test_uneven_pieces():
    def mean(x):
        x = jax.lax.with_sharding_constraint(x, NamedSharding(make_mesh(), ROWS))
        return op("ReduceMean")(x)

    assert_close(jax.jit(mean)(random(7, 2)), random(7, 2).mean())


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_a_call_outside_jit_keeps_the_sharding(kind):
    x = jax.device_put(random(8, 4), NamedSharding(make_mesh(kind), GRID))
    for y in op("CusSquare")(x), ops.CusSquare(x):
        assert_close(y, random(8, 4) ** 2)
        assert y.sharding.is_equivalent_to(x.sharding, 2)


def test_an_impure_op_is_not_spread_unasked(load_plugin):
    load_plugin("test_general")
    x = jax.device_put(random(8, 4), NamedSharding(make_mesh(), GRID))
    with pytest.raises(TypeError, match=r"CountCalls: it is not pure.*shard_map"):
        op("CountCalls")(x)


@pytest.mark.parametrize("check_vma", [True, False])
@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_shard_map(kind, check_vma):
    mesh = make_mesh(kind)
    args = random(8, 4), random(4)
    placed = jax.device_put(args, (NamedSharding(mesh, ROWS), NamedSharding(mesh, P())))

    def piece(x, w):
        return jax.lax.psum(op("CusSquare")(op("RmsNorm")(x, w)).sum(), ("a", "b"))

    ours = jax.shard_map(piece, mesh=mesh, in_specs=(ROWS, P()), out_specs=P(), check_vma=check_vma)
    expected = with_gradients(lambda x, w: (rms_norm(x, w) ** 2).sum())(*args)
    with jax.set_mesh(mesh):
        assert_close(with_gradients(ours)(*placed), expected)
