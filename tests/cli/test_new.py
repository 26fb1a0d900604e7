import json

import numpy as np
import pytest

MSOPGEN = [
    {
        "op": "AddCustom",
        "language": "cpp",
        "input_desc": [
            {
                "name": "x",
                "param_type": "required",
                "format": ["ND"],
                "type": ["fp16", "float", "complex64"],
            },
            {"name": "y", "param_type": "optional", "type": ["fp16", "float", "complex64"]},
            {"name": "counts", "param_type": "dynamic", "type": "int32"},
        ],
        "output_desc": [
            {"name": "z", "type": ["half", "float32", "complex64"]},
            {"name": "total", "type": ["float", "float", "complex64"]},
            {"name": "counts", "param_type": "dynamic", "type": "int32"},
        ],
        "attr": [
            {"name": "alpha", "param_type": "optional", "type": "float", "default_value": "1e-3"},
            {"name": "axes", "param_type": "optional", "type": "list_int", "default_value": [0, 1]},
            {
                "name": "mode",
                "param_type": "optional",
                "type": "string",
                "default_value": '"@OP@\n',
            },
            {"name": "exact", "param_type": "required", "type": "bool"},
            {"name": "pads", "param_type": "optional", "type": "list_list_int"},
        ],
    }
]


def build(opdock, folder):
    return opdock("build", folder).stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("options", "y", "dx"), [([], [1, 4, 9], [2, 4, 6]), (["--general"], [1, 3, 6], [3, 2, 1])]
)
def test_a_new_project_builds_and_passes_its_check(opdock, options, y, dx):
    opdock("new", "some place/my-op", *options)
    plugin = build(opdock, "some place/my-op")
    assert opdock.json("check", plugin)["passed"]
    call = ["MyOp", "[1, 2, 3]", "--plugin", plugin]
    np.testing.assert_array_equal(opdock.run(*call)["y"], y)
    np.testing.assert_array_equal(opdock.run(*call, "--grad")["x"], dx)


def test_never_overwrites(opdock):
    (opdock.folder / "x").mkdir()
    (opdock.folder / "x/x.json").write_text("mine")
    assert "x/x.json exists" in opdock.error("new", "x")
    assert [path.read_text() for path in (opdock.folder / "x").iterdir()] == ["mine"]


@pytest.mark.parametrize("name", ["", "2x", "a b", "é", "$(x)", "core_ops", "_x"])
def test_refuses_a_bad_name(opdock, name):
    assert "NAME" in opdock.error("new", name, status=2).upper()
    assert list(opdock.folder.iterdir()) == []


def test_imports_msopgen(opdock):
    text = "\ufeff" + json.dumps(MSOPGEN, indent=2).replace("\n", "\r\n")
    (opdock.folder / "op.json").write_text(text, "utf-8")
    warnings = opdock("new", "added", "--from", "op.json").stderr
    assert all(word in warnings for word in ("complex64", "pads", "counts_out"))
    (op,) = json.loads((opdock.folder / "added/added.json").read_text())["ops"]
    assert op["types"] == {"T": ["float16", "float32"]}
    assert [output["type"] for output in op["outputs"]] == ["T", "float32", "int32"]
    assert [attr.get("default") for attr in op["attrs"]] == [1e-3, [0, 1], '"@OP@\n', None]
    assert (op["inputs"][1]["optional"], op["inputs"][2]["variadic"]) == (True, True)
    assert opdock.json("check", build(opdock, "added"))["cases"] > 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[", "op.json"),
        ("[]", "no op"),
        ('{"input_desc": []}', "op"),
        ('{"op": "A", "input_desc": [{"name": "x", "type": "string"}]}', "no dtype"),
        ('{"op": "A", "output_desc": [{"name": "y); evil(", "type": "float"}]}', "evil"),
    ],
)
def test_refuses_a_bad_msopgen_file(opdock, text, cause):
    (opdock.folder / "op.json").write_text(text)
    assert cause in opdock.error("new", "x", "--from", "op.json")
    assert not (opdock.folder / "x").exists()
