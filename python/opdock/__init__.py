"""Custom tensor operators that run, differentiate and fuse on CPU, CUDA and Ascend.

>>> import numpy as np
>>> from opdock import ops
>>> ops.CusSquare(np.float32([1, 4, 9]))
array([ 1., 16., 81.], dtype=float32)
"""

import importlib
from types import ModuleType

from . import _dynamo  # noqa: F401
from ._autograd import grad, stop_gradient, value_and_grad, vjp
from ._dtypes import (
    DType,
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
from ._jit import jit
from ._native import (
    Jitted,
    LoadError,
    Op,
    Tensor,
    UnknownOpError,
    __version__,
    add_to_search_path,
    devices,
    empty_caches,
    install_prefix,
    is_tracing,
    memory_stats,
    require_device,
    reset_peak_memory,
    set_ascend_dlpack_type,
    set_thread_count,
    synchronize,
    thread_count,
)
from ._registry import Plugin, load, op, ops, search_path
from ._tensor import from_dlpack

__all__ = [
    "DType",
    "Jitted",
    "LoadError",
    "Op",
    "Plugin",
    "Tensor",
    "UnknownOpError",
    "__version__",
    "add_to_search_path",
    "bfloat16",
    "bool_",
    "devices",
    "empty_caches",
    "float16",
    "float32",
    "float64",
    "from_dlpack",
    "grad",
    "install_prefix",
    "int8",
    "int16",
    "int32",
    "int64",
    "is_tracing",
    "jit",
    "load",
    "memory_stats",
    "op",
    "ops",
    "require_device",
    "reset_peak_memory",
    "search_path",
    "set_ascend_dlpack_type",
    "set_thread_count",
    "stop_gradient",
    "synchronize",
    "thread_count",
    "uint8",
    "value_and_grad",
    "vjp",
]


def __getattr__(name: str) -> ModuleType:
    """A bridge imports its framework, so it waits for its first use."""
    if name not in ("jax", "mindspore", "onnxruntime", "torch"):
        raise AttributeError(f"module 'opdock' has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
