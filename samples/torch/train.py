"""Trains a small torch model that has an opdock op and a fused chain among its layers."""

import torch

import opdock
import opdock.torch
from opdock import ops

rms_norm = opdock.torch.op("RmsNorm")


@opdock.torch.op
@opdock.jit
def activation(x, gain):
    """Five ops, which run as one kernel each way and are one node to autograd."""
    return ops.Tanh(ops.CusSquare(x) * 0.5 + x) * gain


class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first = torch.nn.Linear(2, width)
        self.weight = torch.nn.Parameter(torch.ones(width))
        self.gain = torch.nn.Parameter(torch.ones(width))
        self.last = torch.nn.Linear(width, 1)

    def forward(self, x):
        return self.last(activation(rms_norm(self.first(x), self.weight), self.gain))


torch.manual_seed(0)
points = torch.randn(256, 2)
targets = points.prod(dim=1, keepdim=True).sin()
model = Model(width=32)
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
for step in range(201):
    loss = torch.nn.functional.mse_loss(model(points), targets)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 50 == 0:
        print(f"step {step:3}  loss {loss.item():.5f}")
