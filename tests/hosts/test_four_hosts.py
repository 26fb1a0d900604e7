"""One plugin file, with the element-wise SwiGLU and the general RmsNorm, in every host."""

import json
import shutil

import jax
import numpy as np
import onnx.parser
import onnxruntime
import torch

import opdock.jax
import opdock.onnxruntime
import opdock.torch

X, UP, SENS = np.random.default_rng(0).normal(size=(3, 5, 8)).astype("float32")
WEIGHT = np.linspace(0.5, 2, 8, dtype="float32")
INPUTS = X, UP, WEIGHT


def model(op):
    swiglu, rms_norm = op("SwiGLU"), op("RmsNorm")
    return lambda x, up, weight: rms_norm(swiglu(x, up), weight, eps=0.01)


def reference(x, up, weight):
    gated = x * torch.sigmoid(x) * up
    return gated * torch.rsqrt((gated * gated).mean(-1, keepdim=True) + 0.01) * weight


def in_torch(function, dtype):
    inputs = [torch.tensor(each, dtype=dtype, requires_grad=True) for each in INPUTS]
    y = function(*inputs)
    gradients = torch.autograd.grad(y, inputs, torch.tensor(SENS, dtype=dtype))
    return [each.detach().numpy() for each in (y, *gradients)]


def in_jax():
    y, pull_back = jax.vjp(jax.jit(model(opdock.jax.op)), *INPUTS)
    return [y, *pull_back(SENS)]


def in_onnxruntime():
    graph = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 18, "opdock" : 1]>
        model (float[N, 8] x, float[N, 8] up, float[8] weight) => (float[N, 8] y) {
            gated = opdock.SwiGLU(x, up)
            y = opdock.RmsNorm<eps = 0.01>(gated, weight)
        }
    """)
    options = opdock.onnxruntime.register(onnxruntime.SessionOptions())
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    return session.run(None, {"x": X, "up": UP, "weight": WEIGHT})


IN_MINDSPORE = """
import json, sys
import mindspore as ms
import opdock.mindspore

plugin = opdock.load(sys.argv[1])
swiglu, rms_norm = map(opdock.mindspore.op, [plugin.ops.SwiGLU, plugin.ops.RmsNorm])
*inputs, sens = (ms.Tensor(each, ms.float32) for each in json.loads(sys.argv[2]))

def model(x, up, weight):
    return rms_norm(swiglu(x, up), weight, eps=0.01)

gradients = ms.ops.GradOperation(get_all=True, sens_param=True)(model)(*inputs, sens)
print(json.dumps([each.tolist() for each in (model(*inputs), *gradients)]))
"""


def test_one_binary_gives_the_same_bits_everywhere(
    load_plugin, plugin_path, tmp_path, run_program, mindspore_python
):
    binary = shutil.copy(plugin_path("nn"), tmp_path / "libone.so")
    assert load_plugin(tmp_path / "libone.so").ops.RmsNorm is opdock.op("RmsNorm")
    arrays = json.dumps([each.tolist() for each in (*INPUTS, SENS)])
    in_mindspore = json.loads(run_program(mindspore_python, "-c", IN_MINDSPORE, binary, arrays))

    results = in_torch(model(opdock.torch.op), torch.float32)
    for ours, expected in zip(results, in_torch(reference, torch.float64), strict=True):
        np.testing.assert_allclose(ours, expected, 1e-4, 1e-5)
    for other, count in (in_jax(), 4), (in_mindspore, 4), (in_onnxruntime(), 1):
        for theirs, ours in zip(other, results[:count], strict=True):
            np.testing.assert_array_equal(np.float32(theirs), ours)
