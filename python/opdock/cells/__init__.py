"""The MindSpore-style front: graph mode is `opdock.jit`, and `enable_graph_kernel` its `fuse`."""

from . import common, context, nn, ops
from .common import Parameter, ParameterTuple, Tensor, dtype, jit, ms_function
from .common.dtype import (
    bfloat16,
    bool_,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
)
from .context import GRAPH_MODE, PYNATIVE_MODE, get_context, set_context
from .ops.composite import grad, value_and_grad

__all__ = [
    "GRAPH_MODE",
    "PYNATIVE_MODE",
    "Parameter",
    "ParameterTuple",
    "Tensor",
    "bfloat16",
    "bool_",
    "common",
    "context",
    "dtype",
    "float16",
    "float32",
    "float64",
    "get_context",
    "grad",
    "int8",
    "int16",
    "int32",
    "int64",
    "jit",
    "ms_function",
    "nn",
    "ops",
    "set_context",
    "uint8",
    "value_and_grad",
]
