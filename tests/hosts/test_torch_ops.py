"""Every core and nn op under torch's own checks."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import opdock
import opdock.torch

UNARY = ["Identity", "Square", "Neg", "Abs", "Exp", "Log", "Sqrt", "Rsqrt", "Tanh", "Sigmoid"]
BINARY = ["Add", "Sub", "Mul", "Div", "SquaredDifference", "Maximum", "Minimum"]
COMPARISONS = ["Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"]


def variable(*shape):
    return (torch.rand(shape, dtype=torch.float64) + 0.5).requires_grad_()


def constants(*shapes):
    return [variable(*shape).detach() for shape in shapes]


# Each gives the inputs and the attributes of a call.
CASES = {
    **{name: lambda: ([variable(2, 3)], {}) for name in [*UNARY, "Softmax", "NormalCdf"]},
    **{
        name: lambda: ([variable(2, 3), variable(3)], {})
        for name in [*BINARY, *COMPARISONS, "BiasAdd", "SwiGLU"]
    },
    **{
        name: lambda: ([variable(2, 3)], {"axis": [1]})
        for name in ["ReduceSum", "ReduceMean", "ReduceMax"]
    },
    "AddN": lambda: ([[variable(3), variable(3), variable(3)]], {}),
    "BiasAddGrad": lambda: ([variable(2, 3, 2)], {}),
    "Cast": lambda: ([variable(3)], {"dtype": torch.float64}),
    "BroadcastTo": lambda: ([variable(3)], {"shape": [2, 3]}),
    "Reshape": lambda: ([variable(2, 3)], {"shape": [-1]}),
    "Select": lambda: ([torch.tensor([True, False, True]), variable(2, 3), variable(3)], {}),
    "RmsNorm": lambda: ([variable(2, 4), variable(4)], {"eps": 0.01}),
    "LayerNorm": lambda: ([variable(2, 4), None, variable(4)], {}),
    "Gelu": lambda: ([variable(2, 3)], {"approximate": "tanh"}),
    "RoPE": lambda: ([variable(2, 3, 4), *constants((3, 2), (3, 2))], {}),
    "AdamW": lambda: ([constants((3,), (2, 2)) for _ in range(4)], {"step": 2, "lr": 0.1}),
}
DIFFERENTIABLE = sorted(set(CASES) - {*COMPARISONS, "AdamW"})


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Calls(TorchDispatchMode):
    """Notes the bridge's torch ops."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function.namespace == "opdock":
            self.seen.append((function, args))
        return function(*args, **kwargs or {})


def test_every_shipped_op_has_a_case():
    plugins = [opdock.op(name)._plugin for name in ("core_ops::Add", "nn::RmsNorm")]
    assert {name for plugin in plugins for name in plugin.ops} == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_opcheck(name):
    inputs, attrs = CASES[name]()
    with torch.no_grad(), Calls() as calls:
        opdock.torch.op(name)(*inputs, **attrs)
    ((function, args),) = calls.seen
    assert set(torch.library.opcheck(function, args).values()) == {"SUCCESS"}


@pytest.mark.parametrize("name", sorted(set(CASES) - {"AdamW"}))
def test_values_are_those_without_torch(name):
    inputs, attrs = CASES[name]()
    arrays = torch.utils._pytree.tree_map_only(torch.Tensor, lambda x: x.detach().numpy(), inputs)
    result = opdock.torch.op(name)(*inputs, **attrs)
    assert result.is_contiguous()
    np.testing.assert_array_equal(result.detach(), opdock.op(name)(*arrays, **attrs), strict=True)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradcheck_to_the_second_order(name):
    inputs, attrs = CASES[name]()
    leaves, nesting = torch.utils._pytree.tree_flatten(inputs)
    bridged = opdock.torch.op(name)

    def function(*leaves):
        return bridged(*nesting.unflatten(leaves), **attrs)

    assert torch.autograd.gradcheck(function, leaves)
    assert torch.autograd.gradgradcheck(function, leaves)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_vmap_of_values_and_gradients_matches_a_loop(name):
    examples = [torch.utils._pytree.tree_flatten(CASES[name]()[0]) for _ in range(3)]
    leaves, nesting = examples[0]
    attrs = CASES[name]()[1]
    first = next(index for index, leaf in enumerate(leaves) if leaf.requires_grad)
    bridged = opdock.torch.op(name)

    def loss(x):
        inputs = nesting.unflatten([*leaves[:first], x, *leaves[first + 1 :]])
        return bridged(*inputs, **attrs).sin().sum()

    batch = [example[0][first] for example in examples]
    gradients, values = torch.vmap(torch.func.grad_and_value(loss), in_dims=-1)(
        torch.stack(batch, -1)
    )
    torch.testing.assert_close(values, torch.stack([loss(x) for x in batch]))
    expected = [torch.autograd.grad(loss(x), x)[0] for x in batch]
    torch.testing.assert_close(gradients, torch.stack(expected))


@pytest.mark.parametrize(
    ("name", "shapes", "attrs", "calls_made"),
    [
        ("Mul", [(5, 3), (2, 3)], {}, 1),
        ("ReduceSum", [(5, 3, 3)], {"axis": [1]}, 1),
        ("ReduceMean", [(5, 3, 3)], {}, 1),
        ("RmsNorm", [(5, 2, 4), (4,)], {"eps": 0.1}, 1),
        ("BiasAdd", [(5, 3, 3, 3), (3,)], {}, 5),
        ("Softmax", [(5, 3, 3)], {"dim": 0}, 5),
    ],
)
def test_vmap_makes_one_call_where_the_schema_allows(name, shapes, attrs, calls_made):
    batch, *others = constants(*shapes)

    def function(x):
        return opdock.torch.op(name)(x, *others, **attrs)

    with Calls() as calls:
        result = torch.vmap(function)(batch)
    assert len(calls.seen) == calls_made
    torch.testing.assert_close(result, torch.stack([function(x) for x in batch]))
