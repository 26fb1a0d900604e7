"""Loading, reloading, pickling and finding plugins."""

import pickle
import shutil

import numpy as np
import pytest

import opdock
from opdock import ops

X = np.float32([2])
LEFT, EDITED = 4, -2  # Bend(X) in the two builds of the plugin `left`


@pytest.fixture
def editable(tmp_path, plugin_path, load_plugin):
    path = tmp_path / "dossier é" / "libleft.so"
    path.parent.mkdir()
    shutil.copy(plugin_path("python_left"), path)
    return load_plugin(path)


def test_a_plugin_describes_itself(load_plugin, plugin_path):
    plugin = load_plugin("python_forms")
    assert (plugin.name, plugin.version) == ("forms", "2.1.0")
    assert opdock.load(str(plugin_path("python_forms"))) is plugin
    assert plugin.ops.Ends is ops.Ends is opdock.op("forms::Ends")
    assert "Shift" in dir(plugin.ops)
    with pytest.raises(AttributeError, match="did you mean 'Shift'"):
        _ = plugin.ops.Shfit


def test_reload_moves_every_name_and_trace(editable, plugin_path):
    old, jitted = ops.Bend, opdock.jit(lambda x: ops.Bend(x))
    uses = [lambda x: ops.Bend(x), lambda x: editable.ops.Bend(x), jitted]
    assert [use(X) for use in uses] == [LEFT] * 3
    shutil.copy(plugin_path("python_left_edited"), editable.path)
    editable.reload()
    assert [use(X) for use in uses] == [EDITED] * 3
    assert old(X) == LEFT


def test_a_failed_reload_changes_nothing(editable):
    editable.path.write_bytes(b"not a plugin")
    with pytest.raises(opdock.LoadError, match=r"libleft\.so"):
        editable.reload()
    assert ops.Bend(X) == LEFT


def test_unload_removes_names_only(editable):
    bend = ops.Bend
    editable.unload()
    assert not hasattr(ops, "Bend")
    assert bend(X) == LEFT


def test_a_name_clash_names_both_files(load_plugin):
    load_plugin("python_left")
    load_plugin("python_right")
    assert (opdock.op("left::Bend")(X), opdock.op("right::Bend")(X)) == (LEFT, EDITED)
    with pytest.raises(LookupError, match=r"(?s)(?=.*python_left)(?=.*python_right)"):
        opdock.op("Bend")


def test_ops_pickle_into_another_process(editable, run_python, tmp_path):
    assert pickle.loads(pickle.dumps(ops.Add)) is ops.Add
    file = tmp_path / "ops.pickle"
    file.write_bytes(pickle.dumps([ops.Bend, opdock.jit(ops.Square, fuse=False)]))
    source = """
        import pickle, sys
        print([f(2.0).item() for f in pickle.load(open(sys.argv[1], "rb"))])
    """
    assert run_python(source, file) == "[4.0, 4.0]\n"


def test_plugin_wheels_are_found_by_name(tmp_path, plugin_path, run_python, build_dir):
    (tmp_path / "bent").mkdir()
    (tmp_path / "bent" / "__init__.py").write_text("raise AssertionError('never imported')")
    shutil.copy(plugin_path("python_left"), tmp_path / "bent")
    metadata = tmp_path / "bent-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: bent\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[opdock.plugins]\nbent = bent\ngone = gone\n")
    path = f"{tmp_path}:{build_dir / 'python'}"

    source = """
        import sys
        from opdock.ops import Add
        assert "importlib.metadata" not in sys.modules
        from opdock import ops
        print(ops.Bend(2.0).item())
    """
    assert run_python(source, PYTHONPATH=path) == "4.0\n"
    command = "from opdock.__main__ import main; main()"
    assert "Bend" in run_python(command, "list", PYTHONPATH=path)
