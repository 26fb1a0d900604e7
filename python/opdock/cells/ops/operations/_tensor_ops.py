"""MindSpore's primitives that describe, fill or assign a tensor, and need no kernel."""

from collections.abc import Callable
from typing import Any

from .. import functional
from ..primitive import Primitive


def _primitive(name: str, function: Callable[..., Any]) -> type[Primitive]:
    def initialise(self: Primitive) -> None:
        Primitive.__init__(self, name)

    members = {"__init__": initialise, "_run": staticmethod(function), "__doc__": function.__doc__}
    return type(name, (Primitive,), {**members, "__module__": __name__})


Assign = _primitive("Assign", functional.assign)
AssignAdd = _primitive("AssignAdd", functional.assign_add)
AssignSub = _primitive("AssignSub", functional.assign_sub)
DType = _primitive("DType", functional.dtype)
OnesLike = _primitive("OnesLike", functional.ones_like)
Shape = _primitive("Shape", functional.shape)
ZerosLike = _primitive("ZerosLike", functional.zeros_like)
