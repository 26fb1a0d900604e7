"""Tracing a Python function into a graph that runs fused."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, overload

from ._native import Jitted

if TYPE_CHECKING:
    from ._explanation import Explanation


@overload
def jit(function: Callable[..., Any], *, fuse: bool = True) -> Jitted: ...
@overload
def jit(*, fuse: bool = True) -> Callable[[Callable[..., Any]], Jitted]: ...
def jit(function: Callable[..., Any] | None = None, *, fuse: bool = True) -> Any:
    """`function`, traced once per signature. Works as `@jit` and as `@jit(fuse=False)` too.

    Arrays and floats are inputs of the graph. Other arguments are keyed by type and value.
    """
    if function is None:
        return functools.partial(jit, fuse=fuse)
    if not callable(function):
        raise TypeError(f"jit: function has type {type(function).__name__}, expected a callable")
    jitted = Jitted(function, fuse, True)
    functools.update_wrapper(jitted, function, updated=())
    return jitted


class JittedMethod:
    """A jitted function that is bound to an instance."""

    def __init__(self, function: Any, instance: object) -> None:
        self.__func__ = function
        self.__self__ = instance

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__func__(self.__self__, *args, **kwargs)

    def explain(self, *args: Any, **kwargs: Any) -> Explanation:
        """The kernels that a call with these arguments runs."""
        explanation: Explanation = self.__func__.explain(self.__self__, *args, **kwargs)
        return explanation


def global_name(wrapper: object) -> str | None:
    """As a decorator, a wrapper has taken the name by which pickle would look for the function."""
    name: str = getattr(wrapper, "__qualname__", "")
    named: object = sys.modules.get(wrapper.__module__)
    for part in name.split("."):
        named = getattr(named, part, None)
    return name if named is wrapper else None


def reduce_jitted(jitted: Jitted) -> str | tuple[Any, ...]:
    return global_name(jitted) or (functools.partial(jit, fuse=jitted.fuse), (jitted.function,))
