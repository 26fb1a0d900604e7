"""Cells that hold a list of Cells."""

from collections.abc import Iterable, Iterator
from typing import Any

from ... import _native
from .cell import Cell


class CellList(Cell):
    """A list whose Cells count as children."""

    def __init__(self, cells: Iterable[Cell] = (), auto_prefix: bool = True) -> None:
        super().__init__(auto_prefix)
        self._cells: list[Cell] = []
        for cell in cells:
            self.append(cell)

    def append(self, cell: Cell) -> None:
        if not isinstance(cell, Cell):
            raise TypeError(
                f"{type(self).__name__}: an item has type {type(cell).__name__}, expected Cell"
            )
        if self.auto_prefix:
            cell._prefix_names(str(len(self._cells)))
        self._cells.append(cell)

    def _members(self) -> Iterator[tuple[str, Any]]:
        return ((name.removeprefix("_cells."), value) for name, value in super()._members())

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, index: int) -> Cell:
        _native.watch([self._cells])
        return self._cells[index]

    def __iter__(self) -> Iterator[Cell]:
        _native.watch([self._cells])
        return iter(self._cells)


class SequentialCell(CellList):
    """Runs Cells, given one by one or as a list, each on the result of the one before."""

    def __init__(self, *cells: Any) -> None:
        super().__init__(cells[0] if len(cells) == 1 and not isinstance(cells[0], Cell) else cells)

    def construct(self, value: Any) -> Any:
        for cell in self:
            value = cell(value)
        return value
