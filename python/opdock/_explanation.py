"""What `explain` returns."""

from __future__ import annotations

import shutil
import subprocess
from typing import NamedTuple


class Kernel(NamedTuple):
    kind: str  # "fused", "kernel" or "copy"
    ops: list[str]
    bytes: int  # read and written


class Explanation(str):
    """The kernels of a jitted call, as text. A notebook shows it as a picture."""

    kernels: list[Kernel]
    bytes: int
    temporary_bytes: int
    _graphviz: str

    def __new__(
        cls, text: str, graphviz: str, kernels: list[Kernel], moved: int, temporary: int
    ) -> Explanation:
        self = super().__new__(cls, text)
        self._graphviz = graphviz
        self.kernels = kernels
        self.bytes = moved
        self.temporary_bytes = temporary
        return self

    def __repr__(self) -> str:
        return str(self)

    def graphviz(self) -> str:
        """The graph in Graphviz's DOT language."""
        return self._graphviz

    def svg(self) -> str:
        """The picture, drawn by Graphviz's `dot`."""
        if not shutil.which("dot"):
            raise RuntimeError("the picture needs Graphviz: run `apt install graphviz`")
        return subprocess.check_output(["dot", "-Tsvg"], input=self._graphviz, encoding="utf-8")

    def _repr_svg_(self) -> str | None:
        return self.svg() if shutil.which("dot") else None
