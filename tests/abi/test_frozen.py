"""What was built against version 1 keeps working. The files in v1/ stand for it."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from schema_plugins import formula_op, schema_text

import opdock

HERE = Path(__file__).parent


@pytest.fixture
def frozen(load_plugin):
    return load_plugin("frozen").ops


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_its_element_functions_run_and_fuse(frozen, device, dtype):
    if device == "ascend":
        pytest.skip("the frozen plugin has no Ascend kernel")
    x = opdock.Tensor(dtype([1, 2, 3]), device=device)
    fused = opdock.jit(lambda x: frozen.Cube(x, scale=0.5) + x)
    assert_array_equal(fused(x).numpy(), [1.5, 6, 16.5])
    assert_array_equal(opdock.grad(fused)(x).numpy(), [2.5, 7, 14.5])


def test_its_gpu_text_runs_on_the_stand_in(run_python, plugin_path, cuda_stand_in):
    source = """
        import sys, opdock
        cube = opdock.load(sys.argv[1]).ops.Cube
        x = opdock.Tensor([1.0, 2.0], device="cuda")
        print(opdock.jit(lambda x: cube(x, scale=0.5) + x)(x).numpy().tolist())
    """
    assert run_python(source, plugin_path("frozen"), **cuda_stand_in) == "[1.5, 6.0]\n"


GPU_TEXT_PLUGIN = r"""
#include <opdock/abi.h>
OPDOCK_EMBED_SCHEMA(1, SCHEMA);
static const OpdockGpuSource source = {sizeof source, DIALECT, "not C++"};
static const OpdockKernel kernel = {sizeof kernel, "F", "cuda", "", NULL, &source, "f"};
static const OpdockKernel* const kernels[] = {&kernel};
static const OpdockPlugin plugin = {sizeof plugin, 1, kernels};
const OpdockPlugin* opdock_plugin_entry(const OpdockHost* host) { return &plugin; }
"""


def test_gpu_text_of_another_dialect_is_never_compiled(run_python, tmp_path, cuda_stand_in):
    schema = schema_text("dialect", [formula_op("F", "x + 1", kernels={"cuda": "f"})])
    for dialect in (0, 2):
        flags = [f"-I{HERE}/v1/include", f"-DSCHEMA={json.dumps(schema)}", f"-DDIALECT={dialect}"]
        command = ["cc", "-shared", "-fPIC", *flags, "-xc", "-", "-o", tmp_path / f"{dialect}.so"]
        subprocess.run(command, input=GPU_TEXT_PLUGIN.encode(), check=True)
    with pytest.raises(opdock.LoadError, match="lacks the field gpu_source->dialect"):
        opdock.load(tmp_path / "0.so")
    source = """
        import sys, opdock
        op = opdock.load(sys.argv[1]).ops.F
        try:
            op(opdock.Tensor(1.0, device="cuda"))
        except opdock.LoadError as error:
            print(error, float(op(opdock.Tensor(1.0))))
    """
    printed = run_python(source, tmp_path / "2.so", **cuda_stand_in)
    assert printed == "F: its GPU source has dialect 2, expected at most 1 2.0\n"


def test_its_general_kernels_and_formulas_run(frozen):
    x = np.float32([[1, 3], [-2, 4]])
    assert_array_equal(frozen.RowSums(x, start=10), [14, 12])
    with pytest.raises(ValueError, match="RowSums: a sum is negative"):
        frozen.RowSums(-x)
    assert_array_equal(frozen.Positives([x, -x]), [1, 3, 4, 2])
    assert_array_equal(frozen.Reversed(x[:, 1]), [4, 3])
    assert_array_equal(frozen.Centred(x), [[0, 52], [-17, 127]])


def schema_vocabulary(node, path="schema"):
    """Gives each place of the editor's JSON Schema with the keys or words that it allows."""
    if isinstance(node, list):
        for item in node:
            yield from schema_vocabulary(item, path)
    elif isinstance(node, dict):
        yield path, [*node.get("properties", ()), *map(str, node.get("enum", ()))]
        for key, child in node.items():
            if key == "properties":
                for name, value in child.items():
                    yield from schema_vocabulary(value, f"{path}.{name}")
            else:
                yield from schema_vocabulary(child, path)


def core_op_vocabulary(op):
    words = [f"inputs={sum(not each.get('optional') for each in op['inputs'])}"]
    for variable, dtypes in op.get("types", {}).items():
        words += [f"{variable}={dtype}" for dtype in dtypes]
    for attr in op.get("attrs", ()):
        default = json.dumps(attr.get("default"), separators=(",", ":"))
        words.append(f"{attr['name']}:{attr['type']}={default}")
    return op["name"], words


def vocabulary(source_dir, build_dir):
    editor_schema = json.loads((build_dir / "share/opdock/plugin.schema.json").read_text())
    core_ops = json.loads((source_dir / "core_ops/core_ops.json").read_text())["ops"]
    entries = [*schema_vocabulary(editor_schema), *map(core_op_vocabulary, core_ops)]
    return {(place, word) for place, words in entries for word in words}


def test_no_schema_key_and_no_core_op_is_lost(source_dir, build_dir):
    lines = map(str.split, (HERE / "v1/vocabulary.txt").read_text().splitlines())
    promised = {(place, word) for place, *words in lines for word in words}
    assert ("ReduceSum", "keep_dims:bool=false") in promised
    assert promised - vocabulary(source_dir, build_dir) == set()
