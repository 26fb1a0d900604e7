"""Every op of the registry, as a class that takes its attributes."""

import functools
import sys
from typing import Any

from .... import _native
from ...._registry import op, ops
from ..primitive import CALL_ATTRIBUTES, Primitive, name_arguments
from ._tensor_ops import Assign, AssignAdd, AssignSub, DType, OnesLike, Shape, ZerosLike

__all__ = ["Assign", "AssignAdd", "AssignSub", "DType", "OnesLike", "Shape", "ZerosLike"]

# MindSpore's other names for core ops.
_SYNONYMS = {"RealDiv": "Div", "TensorAdd": "Add"}

# MindSpore sorts its ops into these modules. Here each name finds them all.
for _module in ("_grad_ops", "array_ops", "math_ops", "nn_ops"):
    globals()[_module] = sys.modules[f"{__name__}.{_module}"] = sys.modules[__name__]


class _RegisteredOp(Primitive):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(self._op_name)
        schema = op(self.name).schema
        at_call = CALL_ATTRIBUTES.get(self.name, ())
        attrs = {attr.name: attr.default for attr in schema.attrs if attr.name not in at_call}
        given = name_arguments(self.name, list(attrs), args, kwargs)
        for name, value in given.items():
            schema.check_attr(name, value)
        self.attrs = {name: value for name, value in attrs.items() if value is not None} | given


@functools.cache
def _class_of(name: str) -> type[Primitive]:
    members = {"_op_name": name, "__doc__": op(name).__doc__, "__module__": __name__}
    return type(name, (_RegisteredOp,), members)


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    target: _native.Op = getattr(ops, _SYNONYMS.get(name, name))
    return _class_of(target.name)


def __dir__() -> list[str]:
    return [*__all__, *_SYNONYMS, *dir(ops)]
