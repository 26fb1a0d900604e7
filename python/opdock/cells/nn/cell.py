"""The base class of models."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ... import _native
from ..common.api import Compiler, run_in_mode
from ..common.bprop import call_with_bprop
from ..common.parameter import Parameter


class Cell:
    """A subclass keeps operators, Parameters and Cells as attributes, and defines `construct`.

    It may define `bprop(self, *inputs, out, dout)`, which gives a gradient per input.
    """

    def __init__(self, auto_prefix: bool = True) -> None:
        self._compiler = Compiler()
        self.auto_prefix = auto_prefix
        self.training = False

    def construct(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define construct")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self._require_init()
        return run_in_mode(self._compiler, self._forward, args, kwargs)

    def explain(self, *args: Any, **kwargs: Any) -> str:
        """The kernels that graph mode runs for these arguments."""
        return self._compiler.explain(self._forward, args, kwargs)

    def _forward(self, *args: Any, **kwargs: Any) -> Any:
        _native.watch([self.construct, vars(self)])
        bprop = getattr(self, "bprop", None)
        if bprop is None:
            return self.construct(*args, **kwargs)
        return call_with_bprop(
            type(self).__name__, lambda *inputs: self.construct(*inputs, **kwargs), bprop, args
        )

    def _require_init(self) -> None:
        if "_compiler" not in vars(self):
            raise AttributeError(
                f"{type(self).__name__}.__init__ must call super().__init__() first"
            )

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, Parameter | Cell):
            self._require_init()
        if isinstance(value, Parameter) and value.name is None:
            value.name = name
        if isinstance(value, Cell) and self.auto_prefix:
            value._prefix_names(name)
        super().__setattr__(name, value)

    def _prefix_names(self, prefix: str) -> None:
        """Keeps the names apart where one class serves as several layers."""
        for path, parameter in self.parameters_and_names():
            parameter.name = f"{prefix}.{path}"

    def _members(self) -> Iterator[tuple[str, Any]]:
        for name, value in vars(self).items():
            if isinstance(value, tuple | list):
                yield from ((f"{name}.{index}", item) for index, item in enumerate(value))
            else:
                yield name, value

    def cells(self) -> list[Cell]:
        """The direct children."""
        return [value for _, value in self._members() if isinstance(value, Cell)]

    def cells_and_names(self) -> Iterator[tuple[str, Cell]]:
        """This Cell and all below it, each once, with the path of attributes that leads to it."""
        seen: set[int] = set()
        pending: list[tuple[str, Cell]] = [("", self)]
        while pending:
            path, cell = pending.pop()
            if id(cell) in seen:
                continue
            seen.add(id(cell))
            yield path, cell
            pending += reversed(
                [
                    (f"{path}.{name}".lstrip("."), value)
                    for name, value in cell._members()
                    if isinstance(value, Cell)
                ]
            )

    def parameters_and_names(self) -> Iterator[tuple[str, Parameter]]:
        """Every Parameter once, those of child Cells included, with its path."""
        seen: set[int] = set()
        for path, cell in self.cells_and_names():
            for name, value in cell._members():
                if isinstance(value, Parameter) and id(value) not in seen:
                    seen.add(id(value))
                    yield f"{path}.{name}".lstrip("."), value

    def get_parameters(self) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.parameters_and_names())

    def trainable_params(self) -> list[Parameter]:
        return [parameter for parameter in self.get_parameters() if parameter.requires_grad]

    def untrainable_params(self) -> list[Parameter]:
        return [parameter for parameter in self.get_parameters() if not parameter.requires_grad]

    def set_train(self, mode: bool = True) -> Cell:
        """Sets `training` here and in every child."""
        for _, cell in self.cells_and_names():
            cell.training = mode
        return self

    def set_grad(self, requires_grad: bool = True) -> Cell:
        """Nothing to prepare: any Cell can be differentiated."""
        return self

    def set_inputs(self, *inputs: Any) -> None:
        """Nothing to prepare: a Cell is compiled for each shape that it meets."""
