"""Writes a model with two opdock nodes to model.onnx, and runs it."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime

import opdock.onnxruntime

model = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["" : 18, "opdock" : 1]>
    sum_of_squares (float[batch, 3] x) => (float[batch] y) {
        squares = opdock.CusSquare(x)
        y = opdock.ReduceSum<axis = [1]>(squares)
    }
""")
onnx.save(model, "model.onnx")

options = opdock.onnxruntime.register(onnxruntime.SessionOptions())
session = onnxruntime.InferenceSession("model.onnx", options)
(y,) = session.run(None, {"x": np.float32([[1, 2, 3], [4, 5, 6]])})
print(*(f"{value:g}" for value in y))
