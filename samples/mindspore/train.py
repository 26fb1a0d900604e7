"""Trains a MindSpore Cell that calls two opdock ops."""

import argparse

import mindspore as ms
import numpy as np
from mindspore import nn

import opdock.mindspore

square = opdock.mindspore.op("CusSquare")
rms_norm = opdock.mindspore.op("RmsNorm")


class Layer(nn.Cell):
    def __init__(self, weight):
        super().__init__()
        self.weight = ms.Parameter(ms.Tensor(weight, ms.float32))

    def construct(self, x):
        return square(rms_norm(x, self.weight, eps=1e-5))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--graph", action="store_true", help="use graph mode")
ms.set_context(mode=ms.GRAPH_MODE if parser.parse_args().graph else ms.PYNATIVE_MODE)

x = ms.Tensor(np.random.default_rng(0).normal(size=(64, 4)), ms.float32)
target = Layer([0.5, 1.0, 1.5, 2.0])(x)

layer = Layer([1.0, 1.0, 1.0, 1.0])
step = nn.TrainOneStepCell(
    nn.WithLossCell(layer, nn.MSELoss()), nn.SGD(layer.trainable_params(), 0.05)
)
for _ in range(300):
    loss = step(x, target)
print(f"loss {float(loss):.4f}, weight", *(f"{value:.2f}" for value in layer.weight.asnumpy()))
