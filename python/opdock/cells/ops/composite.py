"""Gradients of Cells and functions."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from ... import _native
from ..._autograd import leaves_of
from ..common.api import Compiler, run_in_mode
from ..common.parameter import Parameter
from ..common.tensor import Tensor, as_tensors, place
from .functional import stop_gradient, zeros_like

Function = Callable[..., Any]


@dataclasses.dataclass(frozen=True)
class _Gradient:
    """Gives `(value, gradients of inputs, gradients of weights)`. Equal ones share their graphs."""

    function: Function
    positions: tuple[int, ...]
    weights: tuple[Parameter, ...] = dataclasses.field(compare=False)
    weight_ids: tuple[int, ...]  # a Tensor's == compares elements
    zeros_for_integers: bool
    with_value: bool
    has_aux: bool

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any], sens: Any) -> Any:
        _native.watch([self.function])
        chosen = ([args[position] for position in self.positions], place(self.weights))

        def is_variable(tensor: Tensor) -> bool:
            return tensor.dtype.is_floating or not self.zeros_for_integers

        def substitute(value: Any, tensors: list[Any], other: Function) -> Any:
            remaining = iter(tensors)
            return _native.map_tree(
                lambda tensor: next(remaining) if is_variable(tensor) else other(tensor), value
            )

        def forward(variables: list[Any], _: Any) -> Any:
            traced = substitute(chosen[0], as_tensors(variables), lambda tensor: tensor)
            arguments = dict(enumerate(args)) | dict(zip(self.positions, traced, strict=True))
            result = self.function(*arguments.values(), **kwargs)
            if not self.has_aux:
                return result
            if not isinstance(result, tuple) or len(result) < 2:
                raise TypeError("grad: with has_aux, the function must return several values")
            return result[0], *stop_gradient(result[1:])

        inputs, weights = (list(filter(is_variable, leaves_of(part))) for part in chosen)
        pullback = _native.Pullback(forward, inputs, (), weights)
        of_inputs, of_weights = pullback.gradients(sens, keep=False)
        of_inputs, of_weights = substitute(chosen, of_inputs + of_weights, zeros_like)
        return pullback.value() if self.with_value else None, tuple(of_inputs), of_weights


def _weights_of(weights: Any) -> tuple[Parameter, ...]:
    found = (weights,) if isinstance(weights, Parameter) else tuple(weights or ())
    for weight in found:
        if not isinstance(weight, Parameter):
            raise TypeError(f"grad: a weight has type {type(weight).__name__}, expected Parameter")
    return found


class _Differentiator:
    """Runs the gradients of one function in the context's mode."""

    def __init__(self, function: Function, weights: Any, **options: bool) -> None:
        if not callable(function):
            raise TypeError(f"grad: got a {type(function).__name__}, expected a Cell or a function")
        self._function = function
        self._weights = _weights_of(weights)
        self._one_weight = isinstance(weights, Parameter)
        self._options = options
        # Programs ask for `grad_op(net)` anew at each step, so the graphs stay with the network.
        owner = getattr(function, "__self__", function)
        self._compiler = getattr(owner, "_compiler", None) or Compiler()

    def __call__(
        self, positions: Sequence[int], args: Any, kwargs: Any, sens: Any = None
    ) -> tuple[Any, tuple[Any, ...], Any]:
        weight_ids = tuple(map(id, self._weights))
        gradient = _Gradient(
            self._function, tuple(positions), self._weights, weight_ids, **self._options
        )
        value, of_inputs, of_weights = run_in_mode(
            self._compiler, gradient, (args, kwargs, sens), {}
        )
        return value, of_inputs, of_weights[0] if self._one_weight else of_weights


class GradOperation:
    """`GradOperation(...)(net, params)` is a function that returns gradients.

    They are those of the first tensor input; of all with `get_all`; of `params` with `get_by_list`;
    and a pair of the last two with both. With `sens_param` the function takes one more argument,
    last or as `sens=`: the gradient that arrives at the output.
    """

    def __init__(
        self, get_all: bool = False, get_by_list: bool = False, sens_param: bool = False
    ) -> None:
        self.get_all = get_all
        self.get_by_list = get_by_list
        self.sens_param = sens_param
        for name, value in vars(self).items():
            if not isinstance(value, bool):
                raise TypeError(f"GradOperation: {name} is {value!r}, expected a bool")

    def __call__(self, fn: Function, weights: Any = None) -> Function:
        differentiate = _Differentiator(
            fn,
            weights if self.get_by_list else None,
            zeros_for_integers=self.get_all,
            with_value=False,
            has_aux=False,
        )

        def gradients(*args: Any, **kwargs: Any) -> Any:
            sens = None
            if self.sens_param and "sens" in kwargs:
                sens = kwargs.pop("sens")
            elif self.sens_param:
                if not args:
                    raise TypeError("GradOperation: with sens_param, the last argument is sens")
                args, sens = args[:-1], args[-1]
            positions = [index for index, value in enumerate(args) if leaves_of(value)]
            if not self.get_all:
                positions = [] if self.get_by_list else positions[:1]
            _, of_inputs, of_weights = differentiate(positions, args, kwargs, sens)
            if self.get_by_list:
                return (of_inputs, of_weights) if self.get_all else of_weights
            return of_inputs if self.get_all or not of_inputs else of_inputs[0]

        return gradients


def _by_position(
    fn: Function, position: int | Sequence[int] | None, weights: Any, has_aux: bool, value: bool
) -> Function:
    if position is None and weights is None:
        raise ValueError("grad: grad_position and weights are both None")
    positions = [position] if isinstance(position, int) else list(position or ())
    differentiate = _Differentiator(
        fn, weights, zeros_for_integers=False, with_value=value or has_aux, has_aux=has_aux
    )

    def gradients(*args: Any, **kwargs: Any) -> Any:
        for index in positions:
            if not 0 <= index < len(args) or not leaves_of(args[index]):
                raise TypeError(
                    f"grad: grad_position is {position}, but argument {index} is no tensor"
                )
        result, of_inputs, of_weights = differentiate(positions, args, kwargs)
        found = of_inputs[0] if len(positions) == 1 else of_inputs
        if weights is not None:
            found = (found, of_weights) if positions else of_weights
        if value:
            return result, found
        return (found, result[1:]) if has_aux else found

    return gradients


def grad(
    fn: Function,
    grad_position: int | Sequence[int] | None = 0,
    weights: Any = None,
    has_aux: bool = False,
) -> Function:
    """The gradients for the inputs at `grad_position`, for `weights`, or a pair of both."""
    return _by_position(fn, grad_position, weights, has_aux, value=False)


def value_and_grad(
    fn: Function,
    grad_position: int | Sequence[int] | None = 0,
    weights: Any = None,
    has_aux: bool = False,
) -> Function:
    """As `grad`, but the function returns the pair of `fn`'s result and the gradients."""
    return _by_position(fn, grad_position, weights, has_aux, value=True)
