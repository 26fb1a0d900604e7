"""Whole processes on the stand-in. Each one fails if it breaks a rule or leaves anything behind."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SQUARE = """
import ctypes, os, numpy as np, opdock
def square():
    return opdock.ops.CusSquare(opdock.Tensor(np.float32([1, 4, 9]), device="ascend"))
def problem(work):
    try:
        work()
    except RuntimeError as error:
        return str(error)
def library(name):
    return ctypes.CDLL(os.path.join(os.environ["ASCEND_HOME_PATH"], "lib64", name))
"""
BLEND = """
opdock.load(os.environ["PLUGIN"])
def blend():
    x = opdock.Tensor(np.float32([-8]), device="ascend")
    print(opdock.ops.Blend([x], weights=[1.0], order=[0]).numpy())
"""


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("ASCEND_")]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)  # a real CANN may be on it
    monkeypatch.setenv("ASCEND_STAND_IN_STRICT_EXIT", "1")


@pytest.fixture
def home(build_dir, clean_environment, monkeypatch):
    """The 9.x stand-in."""
    monkeypatch.setenv("ASCEND_HOME_PATH", str(build_dir / "ascend-stand-in"))
    return build_dir / "ascend-stand-in"


@pytest.fixture(params=["8.1", "9.x"])
def runtime_library(request, home, monkeypatch):
    """Selects each version in turn, and gives the name of the library with its `aclInit`."""
    if request.param == "9.x":
        return "libacl_rt.so"
    monkeypatch.setenv("ASCEND_HOME_PATH", str(home / "8.1"))
    return "libascendcl.so"


@pytest.fixture
def command(build_dir):
    def run(*words):
        return subprocess.run([build_dir / "bin/opdock", *words], capture_output=True, text=True)

    return run


def test_ops_and_gradients_from_several_threads(runtime_library, source_dir):
    result = subprocess.run(
        [
            *(sys.executable, "-m", "pytest", "-q", "--tb=short"),
            *("-p", "no:cacheprovider", "-p", "several_threads"),
            *(source_dir / "tests/ops", HERE / "test_limits.py"),
        ],
        env=os.environ
        | {"OPDOCK_TEST_DEVICES": "ascend", "OPDOCK_REQUIRE_DEVICE": "ascend"}
        | {"PYTHONPATH": f"{HERE}{os.pathsep}{os.environ['PYTHONPATH']}"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:]


def test_the_command_runs_and_differentiates(runtime_library, command):
    for options, expected in [([], [1, 16, 81]), (["--grad"], [2, 8, 18])]:
        result = command("run", "CusSquare", "[1,4,9]", "--device", "ascend:1", "--json", *options)
        assert (result.returncode, result.stderr) == (0, "")
        assert json.loads(result.stdout)["outputs"][0]["values"] == expected
    assert "Ascend910B3" in command("doctor").stdout


def test_tensors_may_live_until_exit(runtime_library, run_python):
    run_python(SQUARE + "kept = square(); ctypes.pythonapi.Py_IncRef(ctypes.py_object(square()))")


def test_finalising_is_left_to_a_host_that_came_first(runtime_library, run_python):
    script = f"""
acl = library("{runtime_library}")
assert acl.aclInit(None) == 0
assert square().numpy().tolist() == [1, 16, 81]
"""
    result = subprocess.run([sys.executable, "-c", SQUARE + script], capture_output=True, text=True)
    assert result.stderr == "ascend stand-in: the process never called aclFinalize\n"


def test_a_failed_start_is_tried_again(runtime_library, run_python):
    script = f"""
library("{runtime_library}").aclStandInInject(b"init", 1)
print(problem(square), square().numpy())
"""
    printed = run_python(SQUARE + script)
    assert "aclInit failed with ACL status 100000" in printed
    assert "[ 1. 16. 81.]" in printed


def test_a_forked_child_gets_an_error(home, run_python):
    script = """
kept = square()
if os.fork() == 0:
    del kept
    opdock.empty_caches()
    print(problem(square))
    raise SystemExit
assert os.wait()[1] == 0
print(kept.numpy())
"""
    printed = run_python(SQUARE + script)
    assert "forked after its first use" in printed
    assert "[ 1. 16. 81.]" in printed


def test_the_hosts_choice_of_operator_library_stands(home, run_python):
    run_python(SQUARE + "library('libopapi.so'); square()")
    mixing = SQUARE + "square(); library('libopapi.so')"
    result = subprocess.run([sys.executable, "-c", mixing], capture_output=True, text=True)
    assert result.returncode == 70
    assert "libopapi.so is mixed" in result.stderr


def test_operator_packages_are_found(home, run_python, plugin_path, tmp_path, monkeypatch):
    monkeypatch.setenv("PLUGIN", str(plugin_path("aclnn_calls")))
    example = home / "opp/vendors/example"
    printed = run_python(SQUARE + BLEND + "print(problem(blend))", ASCEND_CUSTOM_OPP_PATH=tmp_path)
    assert "no function aclnnBlendCustom" in printed
    assert f"{tmp_path}/op_api/lib/libcust_opapi.so" in printed

    listed = f":{tmp_path}::{example}:"
    assert run_python(SQUARE + BLEND + "blend()", ASCEND_CUSTOM_OPP_PATH=listed) == "[3.]\n"

    vendors = tmp_path / "my opp/vendors"
    vendors.mkdir(parents=True)
    (vendors / "zweiter_händler").symlink_to(example)
    (vendors / "config.ini").write_text("\ufeffload_priority = gone, zweiter_händler\r\n", "utf-8")
    assert run_python(SQUARE + BLEND + "blend()", ASCEND_OPP_PATH=vendors.parent) == "[3.]\n"


@pytest.mark.parametrize(
    ("removed", "cause"),
    [
        ("lib64", "which has no lib64"),
        ("lib64/libascendcl.so", "has no libacl_rt.so or libascendcl.so"),
        ("lib64/libopapi.so", "has no libopapi_math.so or libopapi.so"),
        (None, "libnnopbase.so does not load"),
    ],
)
def test_a_broken_installation_is_explained(home, command, tmp_path, monkeypatch, removed, cause):
    broken = shutil.copytree(home / "8.1", tmp_path / "my cann")
    if removed:
        (broken / removed).rename(broken / "moved")
    else:
        (broken / "lib64/libnnopbase.so").write_text("cut short")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(broken))
    result = command("run", "CusSquare", "[1]", "--device", "ascend")
    assert result.returncode == 1
    assert cause in result.stderr
    assert cause in command("doctor").stdout


@pytest.mark.skipif(Path("/usr/local/Ascend").exists(), reason="this machine has CANN")
def test_without_cann_the_cpu_still_works(command):
    result = command("run", "CusSquare", "[1]", "--device", "ascend")
    assert result.returncode == 1
    assert "ASCEND_HOME_PATH is not set" in result.stderr
    assert "ASCEND_HOME_PATH is not set" in command("doctor").stdout
    assert command("run", "CusSquare", "[1]").returncode == 0
