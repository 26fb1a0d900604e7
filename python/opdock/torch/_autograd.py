"""A plan as one node of torch's autograd. Backward is a plan too, hence the higher orders."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch._C import _are_functorch_transforms_active, is_grad_enabled
from torch.autograd import forward_ad

from .. import _native
from ._library import CALL, CALL_IN_ORDER, CALL_IN_PLACE, dispatch, hide_from_dynamo, library
from ._plans import Plan, Positions
from ._text import AS_TRACED, Call, Symbols, resolve
from ._vmap import run_batched

# A node's arguments are its Halves and its Symbols, then the plan's inputs.
_FIRST_INPUT = 2


class Halves:
    """The way forward through a plan, and the ways back. The extension reads its attributes."""

    def __init__(self, plan: Plan, wanted: Positions) -> None:
        if plan.written:
            _check_writes(plan, wanted)
        self.visible = len(plan.outputs)
        self.backward: dict[tuple[bool, ...], Plan] = {}
        self._problem = ""
        try:
            forward = plan.derive(("forward", wanted))
        except RuntimeError as error:
            # It matters only if a gradient comes back here.
            forward, self._problem = None, str(error)
        self.forward = forward or plan
        saved = forward.selected if forward else ()
        numbers = {position for position, each in enumerate(plan.inputs) if each.is_number}
        self.saved_tensors = [position for position in saved if position not in numbers]
        self.saved_numbers = [position for position in saved if position in numbers]

    def add_backward(self, flags: tuple[bool, ...]) -> Plan:
        """`flags` says which inputs need a gradient, then which outputs have a cotangent."""
        name, inputs = self.forward.name, self.forward.inputs
        if self._problem:
            raise RuntimeError(f"{name}: {self._problem.removeprefix(f'{name}: ')}")
        wanted = [index for index, each in enumerate(inputs) if flags[index] and not each.is_number]
        seeded = [index for index, is_seeded in enumerate(flags[len(inputs) :]) if is_seeded]
        plan = self.forward.derive(("backward", tuple(wanted), tuple(seeded)))
        assert plan
        self.backward[flags] = plan
        return plan


def _check_writes(plan: Plan, wanted: Positions) -> None:
    if set(wanted) & set(plan.written) or not any("float" in each.dtype for each in plan.outputs):
        raise RuntimeError(
            f"{plan.name}: it writes in place, and an argument requires grad; there is no gradient "
            "through a write, so call it under torch.no_grad()"
        )


def _halves(plan: Plan, wanted: Positions) -> Halves:
    halves: Halves | None = plan.halves.get(wanted)
    if halves is None:
        halves = plan.halves[wanted] = Halves(plan, wanted)
    return halves


def _refuse_tangent(name: str) -> None:
    raise NotImplementedError(
        f"{name}: an argument has a forward-mode tangent, and opdock has reverse-mode derivatives "
        "only; use torch.func.vjp, grad or jacrev"
    )


class Opdock(torch.autograd.Function):
    """For plain tensors: it runs the plan past the dispatcher, and needs no symbols."""

    forward = staticmethod(_native.node_forward)
    backward = staticmethod(_native.node_backward)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        _refuse_tangent(ctx.kept[0].forward.name)


# torch's own method would only look for `backward`, in Python.
Opdock._backward_cls.apply = _native.node_apply


class OpdockDispatched(Opdock):
    """In the form that torch.func needs, which costs more per call."""

    @staticmethod
    def forward(halves: Halves, symbols: Symbols, *inputs: Any) -> Any:
        return tuple(invoke(halves.forward, inputs, symbols))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _native.save_for_node(ctx, inputs, output)

    @staticmethod
    def vmap(info: Any, in_dims: Any, halves: Halves, symbols: Symbols, *inputs: Any) -> Any:
        call = Call(halves.forward, inputs, symbols)
        return run_batched(invoke, call, info, in_dims[_FIRST_INPUT:])


def _tracked(call: Call) -> Positions:
    """The inputs that require grad. Refuses any that has a tangent."""
    plan = call.plan
    tensors = {
        position: call.inputs[position]
        for position, each in enumerate(plan.inputs)
        if not each.is_number
    }
    if any(forward_ad.unpack_dual(each).tangent is not None for each in tensors.values()):
        _refuse_tangent(plan.name)
    if not is_grad_enabled():
        return ()
    return tuple(position for position, tensor in tensors.items() if tensor.requires_grad)


def invoke(plan: Plan, inputs: Sequence[Any], symbols: Symbols | None) -> Sequence[torch.Tensor]:
    """Runs the plan as whatever is active needs it. There may be further outputs at the end."""
    outputs: Sequence[torch.Tensor] | None
    if not _native.is_watched() and (outputs := _native.invoke_directly(plan, inputs)) is not None:
        return outputs
    symbols = symbols or AS_TRACED
    call = Call(plan, inputs, symbols)
    if _are_functorch_transforms_active():
        if plan.written:
            raise RuntimeError(
                f"{plan.name}: it cannot write in place under a torch.func transform"
            )
        # A wrapped tensor does not say which levels below it want a gradient.
        every = [
            position
            for position, each in enumerate(plan.inputs)
            if "float" in each.dtype and not each.is_number
        ]
        outputs = OpdockDispatched.apply(_halves(plan, tuple(every)), symbols, *inputs)
    elif plan.written and (wanted := _tracked(call)):
        outputs = OpdockDispatched.apply(_halves(plan, wanted), symbols, *inputs)
    else:
        outputs = dispatch(call)
    assert outputs is not None
    return outputs


_native.connect_node(
    # `Function.apply` without its checks for torch.func, which the watchers have made.
    super(torch.autograd.Function, Opdock).apply,
    _halves,
    invoke,
    (
        _are_functorch_transforms_active,
        torch._C._len_torch_dispatch_stack,
        torch._C._is_tracing,
        functools.partial(
            torch._C._dispatch_tls_is_dispatch_key_included, torch._C.DispatchKey.PreDispatch
        ),
    ),
    is_grad_enabled,
)


def _may_need_node(tensors: Sequence[torch.Tensor]) -> bool:
    return forward_ad._current_level >= 0 or (
        is_grad_enabled() and any(each.requires_grad for each in tensors)
    )


def _below_autograd(op: Any, keys: Any, *arguments: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return op.redispatch(keys & torch._C._after_autograd_keyset, *arguments)


def _differentiate(
    op: Any, keys: Any, text: str, tensors: list[torch.Tensor], sizes: list[Any]
) -> Any:
    if _may_need_node(tensors) and (wanted := _tracked(call := resolve(text, tensors, sizes))):
        halves = _halves(call.plan, wanted)
        return list(OpdockDispatched.apply(halves, call.symbols, *call.inputs)[: halves.visible])
    return _below_autograd(op, keys, text, tensors, sizes)


def _guard_writes(
    keys: Any, text: str, read: list[Any], sizes: list[Any], written: list[Any], places: list[int]
) -> None:
    if is_grad_enabled() and any(each.requires_grad for each in (*read, *written)):
        raise RuntimeError(
            f"an exported call that writes in place needs torch.no_grad(), since an argument "
            f"requires grad: {text}"
        )
    _below_autograd(CALL_IN_PLACE, keys, text, read, sizes, written, places)


hide_from_dynamo(invoke, _halves, Halves.add_backward, _differentiate, _guard_writes)
for _op in (CALL, CALL_IN_ORDER):
    library.impl(_op, functools.partial(_differentiate, _op), "Autograd", with_keyset=True)
library.impl(CALL_IN_PLACE, _guard_writes, "Autograd", with_keyset=True)
