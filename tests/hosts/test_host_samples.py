import re
import shutil
import sys

import pytest
from onnx import parser, save

TRAINED = "loss 0.0000, weight 0.50 1.00 1.50 2.00\n"


def test_jax(run_program, source_dir):
    sample = source_dir / "samples/jax/train.py"
    assert run_program(sys.executable, sample, JAX_ENABLE_X64=0) == TRAINED


@pytest.mark.parametrize("options", [[], ["--graph"]])
def test_mindspore(run_program, source_dir, mindspore_python, options):
    sample = source_dir / "samples/mindspore/train.py"
    assert run_program(mindspore_python, sample, *options) == TRAINED


def test_onnxruntime(run_program, source_dir):
    assert run_program(sys.executable, source_dir / "samples/onnxruntime/infer.py") == "14 77\n"


def test_onnxruntime_from_cpp(
    run_program, source_dir, build_dir, tmp_path, plugin_path, onnxruntime_prefix
):
    shutil.copytree(source_dir / "samples/onnxruntime", tmp_path, dirs_exist_ok=True)
    (commands,) = re.findall(r"```sh\n(.*?)```", (tmp_path / "README.md").read_text(), re.S)
    script = commands.replace("python", '"$PYTHON"')
    settings = {"ORT": onnxruntime_prefix, "OPDOCK": build_dir, "PYTHON": sys.executable}
    assert run_program("bash", "-ec", script, **settings) == "14 77\n" * 2

    own_ops = parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 18, "opdock" : 1]>
        own_ops (float[2, 3] x) => (float[2] y) <float[3] weight = {1, 1, 2}> {
            scaled = opdock.RowScale(x, weight, "")
            y = opdock.ReduceMax<axis = [1]>(scaled)
        }
    """)
    save(own_ops, tmp_path / "own.onnx")
    library = build_dir / "lib/libopdock_onnxruntime.so"
    printed = run_program("./infer", library, "own.onnx", OPDOCK_PATH=plugin_path("test_general"))
    assert printed == "36 180\n"
