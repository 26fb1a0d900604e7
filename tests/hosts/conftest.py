"""The tests of the bridges need the frameworks of requirements/hosts.txt: `./dev test hosts`."""

import os
import subprocess
from pathlib import Path

import pytest

# JAX reads these as it loads.
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
os.environ["JAX_ENABLE_X64"] = "1"


@pytest.fixture(scope="session")
def mindspore_python():
    """The interpreter of the environment that holds requirements/mindspore.txt."""
    return os.environ["OPDOCK_MINDSPORE_PYTHON"]


@pytest.fixture(scope="session")
def onnxruntime_prefix():
    """Where ONNX Runtime's headers and C++ library are; its Python package has neither."""
    prefix = Path(os.environ.get("OPDOCK_ONNXRUNTIME_PREFIX", ""))
    if not (prefix / "include/onnxruntime/core/session").is_dir():
        pytest.skip(
            "ONNX Runtime's C++ package is absent: install micromamba, or set "
            "OPDOCK_ONNXRUNTIME_PREFIX to conda-forge's onnxruntime-cpp"
        )
    return prefix.resolve()


@pytest.fixture
def run_program(tmp_path):
    """Runs a command in the test's own folder; it must succeed. Gives what it printed."""

    def run(*command, **environment):
        result = subprocess.run(
            list(map(str, command)),
            cwd=tmp_path,
            env=os.environ | {name: str(value) for name, value in environment.items()},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run
