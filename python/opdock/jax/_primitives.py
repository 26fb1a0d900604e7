"""A flat function as a JAX primitive.

`custom_vjp` would not do: its refusal of forward mode names no op, and under `grad(vmap(f))` it
computes a shared weight's gradient for each example.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive, jaxpr_as_fun
from jax.interpreters import ad, batching, mlir

from .._flat import FlatFunction, Mask
from ._batching import Arrays, run_batch
from ._sharding import placed_like, sharded, with_common_varying_axes

# `body` is the jaxpr that runs `function` on these operands.
_call = Primitive("opdock")

# From the inputs, the saved outputs and the wanted inputs' tangents to the outputs' tangents. It
# exists only to be transposed.
_tangents = Primitive("opdock_tangents")


def _bind(function: FlatFunction, arrays: Arrays) -> Arrays:
    function.check()
    arrays = with_common_varying_axes(arrays)
    body = jax.make_jaxpr(lambda *operands: sharded(function, operands))(*arrays)
    results: Arrays = _call.bind(*arrays, function=function, body=body)
    return results


def _run(*arrays: Any, function: FlatFunction, body: Any) -> Any:
    return jaxpr_as_fun(body)(*arrays)


def _batch(
    arrays: Arrays, axes: Sequence[int | None], *, function: FlatFunction, body: Any
) -> tuple[Arrays, list[int]]:
    pairs = zip(arrays, axes, strict=True)
    moved = [array if axis is None else jnp.moveaxis(array, axis, 0) for array, axis in pairs]
    results = run_batch(_bind, function, tuple(axis is not None for axis in axes), moved)
    return list(results), [0] * len(results)


def _linearize(
    arrays: Arrays, tangents: Arrays, *, function: FlatFunction, body: Any
) -> tuple[Arrays, Arrays]:
    outputs = _call.bind(*arrays, function=function, body=body)
    results = [ad.Zero(jax.typeof(output).to_tangent_aval()) for output in outputs]
    pairs = zip(tangents, function.differentiable_inputs, strict=True)
    wanted = tuple(allowed and not isinstance(tangent, ad.Zero) for tangent, allowed in pairs)
    seeded = function.seeded_outputs
    if seeded and any(wanted):
        found = _tangents.bind(
            *arrays,
            *(outputs[index] for index in function.saved_outputs),
            *itertools.compress(tangents, wanted),
            function=function,
            wanted=wanted,
            types=tuple(results[index].aval for index in seeded),
        )
        for index, tangent in zip(seeded, found, strict=True):
            results[index] = tangent
    return outputs, results


def _transpose(
    cotangents: Arrays, *operands: Any, function: FlatFunction, wanted: Mask, types: Any
) -> Arrays:
    kept = operands[: -sum(wanted)]
    gradients = _bind(function.derivative(wanted), [*kept, *map(ad.instantiate_zeros, cotangents)])
    return [*(None for _ in kept), *map(placed_like, gradients, itertools.compress(kept, wanted))]


def _refuse_forward_mode(*args: Any, function: FlatFunction, **parameters: Any) -> NoReturn:
    raise TypeError(
        f"{function.name}: opdock has no forward-mode derivatives (jvp, jacfwd, hessian); "
        "use vjp, grad or jacrev, to any order"
    )


_call.multiple_results = _tangents.multiple_results = True

_call.def_impl(_run)
_call.def_effectful_abstract_eval(lambda *_, function, body: (body.out_avals, body.effects))
mlir.register_lowering(_call, mlir.lower_fun(_run, multiple_results=True))
batching.primitive_batchers[_call] = _batch
ad.primitive_jvps[_call] = _linearize

_tangents.def_impl(_refuse_forward_mode)
_tangents.def_abstract_eval(lambda *_, types, **parameters: types)
mlir.register_lowering(_tangents, _refuse_forward_mode)
batching.primitive_batchers[_tangents] = _refuse_forward_mode
ad.primitive_jvps[_tangents] = _refuse_forward_mode
ad.primitive_transposes[_tangents] = _transpose


@functools.lru_cache(4096)
def compiled(function: FlatFunction) -> Callable[..., Arrays]:
    """Outside `jax.jit` it compiles once; inside, it leaves no trace of itself."""

    def call(*arrays: Any) -> Arrays:
        return _bind(function, arrays)[: function.visible]

    call.__name__ = call.__qualname__ = function.name
    jitted: Callable[..., Arrays] = jax.jit(call, inline=True)
    return jitted
