"""The process-wide settings that Cells and primitives run under."""

import functools
from typing import Any

from .. import _native

GRAPH_MODE = 0
PYNATIVE_MODE = 1

_DEVICE_KINDS = {"CPU": "cpu", "GPU": "cuda", "Ascend": "ascend"}

settings: dict[str, Any] = {
    "mode": PYNATIVE_MODE,
    "device_target": "CPU",
    "device_id": 0,
    "enable_graph_kernel": False,
    # These tune or debug MindSpore's compiler and change no result, so they are only remembered.
    "graph_kernel_flags": "",
    "jit_config": None,
    "max_call_depth": 1000,
    "pynative_synchronize": False,
    "save_graphs": False,
    "save_graphs_path": ".",
}


def _check_key(key: str) -> None:
    if key not in settings:
        raise ValueError(f"context: unknown key {key!r}{_native.suggestion(key, list(settings))}")


def _check_value(key: str, value: Any) -> None:
    def refuse(error: type[Exception], expected: str) -> None:
        raise error(f"set_context: {key} is {value!r}, expected {expected}")

    is_int = type(value) is int
    if key == "mode" and not (is_int and value in (GRAPH_MODE, PYNATIVE_MODE)):
        refuse(ValueError if is_int else TypeError, "GRAPH_MODE or PYNATIVE_MODE")
    if key == "device_target" and not (isinstance(value, str) and value in _DEVICE_KINDS):
        refuse(ValueError, "'CPU', 'GPU' or 'Ascend'")
    if key == "device_id" and not (is_int and 0 <= value <= 4095):
        refuse(ValueError, "an int from 0 to 4095")
    if key == "enable_graph_kernel" and not isinstance(value, bool):
        refuse(TypeError, "a bool")


def set_context(**keys: Any) -> None:
    """Sets `mode`, `device_target`, `device_id` or `enable_graph_kernel`; others keep theirs."""
    for key, value in keys.items():
        _check_key(key)
        _check_value(key, value)
    settings.update(keys)


def get_context(attr_key: str) -> Any:
    """The value of one setting."""
    _check_key(attr_key)
    return settings[attr_key]


@functools.cache
def _usable_device(target: str, index: int) -> str:
    name = "cpu" if target == "CPU" else f"{_DEVICE_KINDS[target]}:{index}"
    _native.require_device(name)
    return name


def device() -> str:
    """The context's device by opdock's name. One that is absent is a RuntimeError."""
    return _usable_device(settings["device_target"], settings["device_id"])
