import re
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def search_folder(opdock, plugin_path):
    """One good plugin, one that is cut short, and one that lacks a library."""
    folder = opdock.folder / "plugins"
    folder.mkdir()
    shutil.copy(plugin_path("tricky_ops"), folder / "good.so")
    (folder / "cut.so").write_bytes(plugin_path("tricky_ops").read_bytes()[:9000])
    schema = b'{"plugin": "needy", "version": "1", "ops": [{"name": "Needy", "pattern": '
    schema += b'"elementwise", "inputs": [{"name": "x", "type": "int8"}], '
    schema += b'"outputs": [{"name": "y", "type": "int8"}], "formula": {"y": "x"}}]}'
    blank = plugin_path("registry_dependent").read_bytes()
    (folder / "needy.so").write_bytes(blank.replace(b"SCHEMA:".ljust(len(schema)), schema))
    return {"OPDOCK_PATH": folder}


def test_version_and_cmake_dir(opdock):
    assert re.fullmatch(r"opdock \d+\.\d+\.\d+\n", opdock("--version").stdout)
    assert (Path(opdock("--cmake-dir").stdout.strip()) / "opdock-config.cmake").is_file()


def test_list(opdock, search_folder):
    result = opdock("list", environment=search_folder)
    assert all(name in result.stdout for name in ("CusSquare", "ReduceSum", "Relu", "Needy"))
    assert "cut.so: the file is truncated" in result.stderr
    listed = opdock.json("list", environment=search_folder)["plugins"]
    ranks = {entry.get("name"): entry["rank"] for entry in listed}
    assert (ranks["tricky_ops"], ranks["core_ops"]) == ("search path", "shipped")


def test_doctor_says_why_a_plugin_is_unusable(opdock, search_folder, plugin_path):
    shutil.copy(plugin_path("tricky_ops"), opdock.folder / "plugins" / "twin.so")
    text = opdock("doctor", environment=search_folder | {"OPDOCK_ISA": "baseline"}).stdout
    assert "Instruction set: baseline" in text
    assert re.search(r"unusable: .*cut.so: the file is truncated", text)
    assert re.search(r"unusable: .*needy.so: .*libregistry_helper.so", text)
    assert re.search(r"'Relu' is ambiguous.*good.so.*twin.so", text)
    assert all(f"\n  {device}" in text for device in ("cpu", "cuda", "ascend"))


def test_inspect_an_op(opdock):
    text = opdock("inspect", "CusSquare").stdout
    for part in ("CusSquare(x: T) -> y: T", "Squares each", "bfloat16", "cpu, cuda", "2 * x * dy"):
        assert part in text
    assert "did you mean 'CusSquare'" in opdock.error("inspect", "CusSqare")


def test_inspect_runs_no_code(opdock, search_folder):
    for subject in ("plugins/needy.so", "Needy", "needy::Needy", "needy"):
        assert "Needy(x: int8)" in opdock("inspect", subject, environment=search_folder).stdout
    assert opdock.json("inspect", "plugins/needy.so")["plugin"] == "needy"
    assert "libregistry_helper" in opdock.error("run", "Needy", "1", environment=search_folder)


def test_markdown_keeps_text_as_text(opdock, plugin_path):
    text = opdock("inspect", "Stats", "--plugin", plugin_path("tricky_ops"), "--markdown").stdout
    assert (
        "&lt;b&gt;Bold&lt;/b&gt; \\| \\*claims\\* &amp; \\[links\\](x) \\# not a heading\n" in text
    )
    assert "\n1\\. \\`code\\`\n" in text
    assert re.search(r"\n````\nStats\(.*'a\|```b'.*\n````\n", text)


def test_the_op_reference_is_current(opdock, source_dir):
    words = ["inspect", "--markdown", "core_ops", "cus_square", "nn"]
    assert (source_dir / "docs" / "op-reference.md").read_text() == opdock(*words).stdout, (
        f"run: opdock {' '.join(words)} > docs/op-reference.md"
    )


@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
def test_a_debugger_stops_in_a_kernel(opdock, plugin_path):
    commands = ["set breakpoint pending on", "break negate", "run", "backtrace 1"]
    call = ["run", "Negate", "[1, 2, 3, 4]", "--plugin", plugin_path("broken_span")]
    words = ["gdb", "-nx", "-batch", *(f"-ex={command}" for command in commands), "--args"]
    result = subprocess.run(
        [*words, opdock.program, *call], capture_output=True, text=True, timeout=120
    )
    if "ptrace" in result.stderr:
        pytest.skip("this system does not allow debugging")
    assert re.search(r"#0 .*negate", result.stdout), result.stdout + result.stderr
