"""Operators: `ops.Add` is the class of `operations`, and `ops.add` the function of `functional`."""

from typing import Any

from . import composite, functional, operations
from .composite import GradOperation, grad, value_and_grad
from .primitive import Primitive, PrimitiveWithInfer, prim_attr_register

__all__ = [
    "GradOperation",
    "Primitive",
    "PrimitiveWithInfer",
    "composite",
    "functional",
    "grad",
    "operations",
    "prim_attr_register",
    "value_and_grad",
]


def __getattr__(name: str) -> Any:
    return getattr(functional if name.islower() else operations, name)


def __dir__() -> list[str]:
    return [*__all__, *dir(operations)]
