"""Tensors, Parameters, dtypes and compilation."""

from . import api, dtype, initializer, parameter, tensor
from .api import jit, ms_function
from .parameter import Parameter, ParameterTuple
from .tensor import Tensor

__all__ = [
    "Parameter",
    "ParameterTuple",
    "Tensor",
    "api",
    "dtype",
    "initializer",
    "jit",
    "ms_function",
    "parameter",
    "tensor",
]
