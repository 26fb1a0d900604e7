"""Lets torch.compile follow a call of an op or of a jitted function, which is native code."""

import sys
from typing import Any

from . import _native


def _has_torch_tensor(torch: Any, value: Any) -> bool:
    if isinstance(value, (tuple, list, dict)):
        items = value.values() if isinstance(value, dict) else value
        return any(_has_torch_tensor(torch, item) for item in items)
    return isinstance(value, torch.Tensor)


def _call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    torch = sys.modules.get("torch")
    if torch is not None and torch.compiler.is_dynamo_compiling():
        if _has_torch_tensor(torch, (args, kwargs)):
            from opdock.torch._function import call_by_key

            return call_by_key(self._torch_key, args, kwargs, True)
        torch._dynamo.graph_break()
    return self(*args, **kwargs)


_native.show_call_as(_native.Op, _call)
_native.show_call_as(_native.Jitted, _call)
