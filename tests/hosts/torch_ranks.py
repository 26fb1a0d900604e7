"""Run by test_torch_models.py: two spawned ranks on the loopback, against one process."""

import os
import sys

import torch
import torch.distributed as dist
from torch.distributed.tensor import Partial, Replicate, Shard, distribute_tensor, init_device_mesh
from torch.distributed.tensor.debug import CommDebugMode
from torch.testing import assert_close

import opdock
import opdock.torch
from opdock import ops

RANKS = 2


@opdock.jit
def chain(x, z):
    return ops.Tanh(ops.CusSquare(x - z) * 0.5 + x) * z


class Model(torch.nn.Module):
    def __init__(self, activation):
        super().__init__()
        self.linear = torch.nn.Linear(4, 4)
        self.weight = torch.nn.Parameter(torch.rand(4))
        self.activation = opdock.torch.op(activation)
        self.fused = opdock.torch.op(chain)

    def forward(self, x):
        return self.fused(ops.RmsNorm(self.activation(self.linear(x)), self.weight), self.weight)


def check_ddp(rank, model):
    x = torch.randn(6, 4)
    expected = torch.autograd.grad(model(x).mean(), list(model.parameters()))
    parallel = torch.nn.parallel.DistributedDataParallel(model)
    parallel(x.chunk(RANKS)[rank]).mean().backward()
    assert_close([each.grad for each in model.parameters()], expected)


def check_dtensor(mesh, function, layouts, placement, collectives=0):
    """`layouts` has a shape and a placement per input."""
    whole = [torch.randn(shape, requires_grad=True) for shape, _ in layouts]
    spread = [
        distribute_tensor(tensor.detach(), mesh, [placed]).requires_grad_()
        for tensor, (_, placed) in zip(whole, layouts, strict=True)
    ]
    expected = function(*whole)
    seed = torch.randn_like(expected)
    spread_seed = distribute_tensor(
        seed, mesh, [Replicate() if placement == Partial() else placement]
    )
    with CommDebugMode() as traffic:
        result = function(*spread)
        assert traffic.get_total_counts() == collectives
        gradients = torch.autograd.grad(result, spread, spread_seed)
    if collectives == 0:
        assert not any("gather" in str(op) for op in traffic.get_comm_counts())
    assert result.placements == (placement,)
    assert_close(result.full_tensor(), expected)
    assert_close(
        [each.full_tensor() for each in gradients], torch.autograd.grad(expected, whole, seed)
    )


def check_dtensors():
    mesh = init_device_mesh("cpu", (RANKS,))
    rows, columns, weight = ((5, 4), Shard(0)), ((5, 4), Shard(1)), ((4,), Replicate())
    check_dtensor(mesh, ops.CusSquare, [columns], Shard(1))
    check_dtensor(mesh, chain, [rows, weight], Shard(0))
    check_dtensor(mesh, ops.Mul, [columns, ((4,), Shard(0))], Shard(1))
    check_dtensor(mesh, ops.RmsNorm, [rows, weight], Shard(0))
    check_dtensor(mesh, ops.RmsNorm, [columns, weight], Replicate(), collectives=1)
    # A changed bool must not reuse a placement.
    check_dtensor(mesh, lambda x: ops.ReduceSum(x, axis=[0], keep_dims=True), [columns], Shard(1))
    check_dtensor(mesh, lambda x: ops.ReduceSum(x, axis=[0], keep_dims=False), [columns], Shard(0))
    check_dtensor(mesh, ops.ReduceSum, [rows], Partial())
    check_dtensor(mesh, ops.ReduceMean, [columns], Partial())
    check_dtensor(mesh, ops.ReduceMean, [rows], Replicate(), collectives=1)
    check_dtensor(mesh, ops.ReduceMax, [columns], Replicate(), collectives=1)

    fused = opdock.torch.op(chain)
    compiled = torch.compile(lambda x, z: fused(x, z), backend="aot_eager", fullgraph=True)
    whole = torch.randn(6, 4), torch.randn(4)
    result = compiled(*map(distribute_tensor, whole, [mesh] * 2, [[Shard(0)], [Replicate()]]))
    assert_close(result.full_tensor(), chain(*whole))


def run_rank(rank, meeting_file, model):
    dist.init_process_group("gloo", f"file://{meeting_file}", rank=rank, world_size=RANKS)
    torch.manual_seed(0)
    check_ddp(rank, model)
    check_dtensors()
    dist.destroy_process_group()
    print("done", flush=True)


if __name__ == "__main__":
    os.environ.update(GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
    plugin_file, meeting_file = sys.argv[1:]
    # The ranks get the model by pickle, and so must load this plugin themselves.
    model = Model(opdock.load(plugin_file).ops.Swish)
    torch.multiprocessing.spawn(run_rank, (meeting_file, model), nprocs=RANKS)
