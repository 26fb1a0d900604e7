"""The dtypes by MindSpore's names."""

from typing import Any

from ..._dtypes import (
    DTYPES,
    DType,
    bfloat16,
    bool_,
    dtype_name,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
)

__all__ = [
    "bfloat16",
    "bool_",
    "double",
    "dtype_to_nptype",
    "float16",
    "float32",
    "float64",
    "half",
    "int8",
    "int16",
    "int32",
    "int64",
    "pytype_to_dtype",
    "single",
    "uint8",
]

half, single, double = float16, float32, float64


def dtype_to_nptype(dtype: DType) -> Any:
    """NumPy's scalar type for a dtype."""
    return dtype.dtype.type


def pytype_to_dtype(python_type: Any) -> DType:
    """The dtype for a type of NumPy or Python."""
    name = dtype_name(python_type)
    if name not in DTYPES:
        raise TypeError(f"pytype_to_dtype: opdock has no dtype for {python_type!r}")
    return DTYPES[name]
