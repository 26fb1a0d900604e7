"""Fits a sum of parabolas to noisy data, through the custom op CusSquare."""

import argparse
from typing import Any

import numpy as np

from opdock.cells import Parameter, ParameterTuple, Tensor, context, nn, value_and_grad
from opdock.cells.ops import operations as P

FEATURES = 4


class Parabolas(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.square = P.CusSquare()
        self.sum = P.ReduceSum()
        self.centre = Parameter(np.zeros(FEATURES, np.float32), name="centre")
        self.height = Parameter(np.ones(FEATURES, np.float32), name="height")

    def construct(self, x: Tensor) -> Any:
        return self.sum(self.square(x - self.centre) * self.height, -1)


class MeanSquaredError(nn.Cell):
    def __init__(self, model: nn.Cell) -> None:
        super().__init__()
        self.model = model
        self.error = P.SquaredDifference()
        self.mean = P.ReduceMean()

    def construct(self, x: Tensor, target: Tensor) -> Any:
        return self.mean(self.error(self.model(x), target))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["CPU", "GPU", "Ascend"], default="CPU")
    device = parser.parse_args().device
    context.set_context(mode=context.GRAPH_MODE, enable_graph_kernel=True, device_target=device)

    generator = np.random.default_rng(0)
    x = generator.normal(size=(1024, FEATURES))
    target = (x - [0.5, -0.5, 1.0, 0.0]) ** 2 @ [1.0, 2.0, 0.5, 1.5]
    target += generator.normal(0, 0.1, len(x))
    data = Tensor(x, "float32"), Tensor(target, "float32")

    model = Parabolas()
    parameters = ParameterTuple(model.trainable_params())
    loss_and_gradients = value_and_grad(MeanSquaredError(model), None, parameters)
    for step in range(401):
        loss, gradients = loss_and_gradients(*data)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.set_data(parameter - 0.02 * gradient)
        if step % 100 == 0:
            print(f"step {step:3}  loss {loss:.4f}")
    for parameter in parameters:
        print(parameter.name, parameter.asnumpy().round(2))


if __name__ == "__main__":
    main()
