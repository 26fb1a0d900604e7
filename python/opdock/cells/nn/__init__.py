"""Cells: models as classes."""

from .cell import Cell
from .containers import CellList, SequentialCell

__all__ = ["Cell", "CellList", "SequentialCell"]
