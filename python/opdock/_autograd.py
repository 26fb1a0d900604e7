"""Reverse-mode gradients of Python functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from . import _native
from ._jit import JittedMethod, jit
from ._native import Jitted, Pullback, Tensor

Function = Callable[..., Any]

_NESTED_OR_NUMBER = (tuple, list, dict, int, float)


def leaves_of(value: Any) -> list[Any]:
    """The arrays of a nested value, in order."""
    leaves: list[Any] = []
    _native.map_tree(leaves.append, value)
    return leaves


def stop_gradient(value: Any) -> Any:
    """The same values, nested or not, as constants to every `grad`."""

    def stop(leaf: Any) -> Any:
        return _native.stop_gradient(leaf) if isinstance(leaf, Tensor) else leaf

    return _native.map_tree(stop, value)


def _pullback(
    function: Function, positions: Sequence[int], args: Sequence[Any], kwargs: dict[str, Any]
) -> Pullback:
    """Its variables are a dict, from position to argument."""

    def call(variables: dict[int, Any], constants: tuple[dict[int, Any], dict[str, Any]]) -> Any:
        arguments = variables | constants[0]
        return function(*(arguments[position] for position in range(len(args))), **constants[1])

    for position in positions:
        if not isinstance(args[position], _NESTED_OR_NUMBER) and not leaves_of(args[position]):
            kind = type(args[position]).__name__
            raise TypeError(f"grad: argument {position} holds no array or float: it is a {kind}")
    others = {position: value for position, value in enumerate(args) if position not in positions}
    return Pullback(
        call, {position: args[position] for position in positions}, (others, kwargs), ()
    )


def vjp(function: Function, *args: Any) -> tuple[Any, Callable[..., tuple[Any, ...]]]:
    """`function(*args)`, and a function from `sens` to a tuple with each argument's gradient.

    That function may be called many times. `sens` is nested as the result is, and defaults to ones.
    """
    pullback = _pullback(function, range(len(args)), args, {})

    def gradients(sens: Any = None) -> tuple[Any, ...]:
        return tuple(pullback.gradients(sens, keep=True)[0].values())

    return pullback.value(), gradients


def with_constant_aux(function: Function) -> Function:
    """For a function that returns `(value, aux)`, where no gradient comes from `aux`."""

    def call(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        result = function(*args, **kwargs)
        if not isinstance(result, tuple) or len(result) != 2:
            raise TypeError("grad: with has_aux, the function must return a pair (value, aux)")
        return result[0], stop_gradient(result[1])

    return call


def _differentiate(
    function: Function, argnums: int | Sequence[int], has_aux: bool, with_value: bool
) -> Function:
    chosen: tuple[Any, ...] = (
        tuple(argnums) if isinstance(argnums, (tuple, list, range)) else (argnums,)
    )
    if any(type(position) is not int for position in chosen):
        raise TypeError(f"grad: argnums is {argnums!r}, expected an int or a tuple of ints")
    if not callable(function):
        raise TypeError(f"grad: function has type {type(function).__name__}, expected a callable")
    is_single = isinstance(argnums, int)
    if isinstance(function, JittedMethod):
        shifted = tuple(position + (position >= 0) for position in chosen)
        unbound = _differentiate(
            function.__func__, shifted[0] if is_single else shifted, has_aux, with_value
        )
        return JittedMethod(unbound, function.__self__)
    if isinstance(function, Jitted):
        # Forward and backward become one graph, which is kept so that `grad(f)` in a loop is cheap.
        known: dict[object, Function] = vars(function).setdefault("_gradients", {})
        key = (chosen, is_single, has_aux, with_value)
        if key not in known:
            eager = _differentiate(function.function, argnums, has_aux, with_value)
            known[key] = jit(eager, fuse=function.fuse)
        return known[key]

    forward = with_constant_aux(function) if has_aux else function

    @functools.wraps(function, updated=())
    def gradient(*args: Any, sens: Any = None, **kwargs: Any) -> Any:
        if any(not -len(args) <= position < len(args) for position in chosen):
            raise TypeError(f"grad: argnums is {argnums}, but {len(args)} arguments are positional")
        positions = [position % len(args) for position in chosen]
        pullback = _pullback(forward, positions, args, kwargs)
        found = pullback.gradients((sens, None) if has_aux else sens, keep=False)[0]
        result = found[positions[0]] if is_single else tuple(found[each] for each in positions)
        if with_value:
            return pullback.value(), result
        return (result, pullback.value()[1]) if has_aux else result

    return gradient


def grad(
    function: Function, argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Function:
    """The function that gives the gradients of `function` for the arguments at `argnums`.

    It takes `function`'s arguments and `sens`, the gradient that arrives at the result (ones by
    default). It returns one gradient for an int `argnums`, and a tuple for a tuple. With `has_aux`,
    `function` returns `(value, aux)`, and this one `(gradients, aux)`.
    """
    return _differentiate(function, argnums, has_aux, with_value=False)


def value_and_grad(
    function: Function, argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Function:
    """As `grad`, but the function returns the pair of `function`'s result and the gradients."""
    return _differentiate(function, argnums, has_aux, with_value=True)
