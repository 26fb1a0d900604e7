"""Installs opdock in new environments outside the checkout, and uses it there.

Each installation is a whole build, so only `./dev test wheel` runs this file. The git URL gives
what is committed.
"""

import json
import os
import shutil
import subprocess
import sys
import textwrap

import pytest

# Without the build tree, which the other suites put on the path.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
if shutil.which("ccache"):
    ENVIRONMENT |= {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache"}


def run(*command, folder=None, **environment):
    result = subprocess.run(
        command, cwd=folder, env=ENVIRONMENT | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Environment:
    def __init__(self, folder):
        self.folder = folder
        self.bin = folder / "venv" / "bin"
        run(sys.executable, "-m", "venv", self.bin.parent)

    def command(self, name, *args, **environment):
        return run(self.bin / name, *args, folder=self.folder, **environment)

    def python(self, source, *args, **environment):
        return self.command("python", "-c", textwrap.dedent(source), *args, **environment)


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, source_dir, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp(request.param))
    requirement = f"git+{source_dir.as_uri()}"
    if request.param == "wheel":
        environment.command("pip", "wheel", "--no-deps", source_dir)
        (requirement,) = environment.folder.glob("*.whl")
    environment.command("pip", "install", requirement)
    return environment


def test_numpy_is_the_only_requirement(installed):
    names = installed.command("pip", "freeze").splitlines()
    assert sorted(name.split("=")[0].split()[0] for name in names) == ["numpy", "opdock"]


def test_cus_square_runs_on_the_wheels_own_libraries(installed):
    printed = installed.python("""
        import ctypes, numpy as np, opdock, opdock.cells
        ctypes.CDLL(f"{opdock.install_prefix()}/lib/libopdock_onnxruntime.so").RegisterCustomOps
        x = np.float32([1, 4, 9])
        print(opdock.ops.CusSquare(x), opdock.grad(opdock.jit(opdock.ops.CusSquare))(x))
        print(opdock.ops.ReduceSum(np.ones(1 << 22)))
        files = {line.split()[-1] for line in open("/proc/self/maps")}
        print(*sorted(f.rpartition("/")[2] for f in files if "tbb." in f or "fmt." in f))
    """)
    assert printed.splitlines() == [
        "[ 1. 16. 81.] [ 2.  8. 18.]",
        "4194304.0",
        "libopdock_fmt.so libopdock_tbb.so",
    ]


def test_the_command_runs(installed):
    assert "81" in installed.command("opdock", "run", "CusSquare", "[1,4,9]")
    assert "CusSquare" in installed.command("python", "-m", "opdock", "list")


@pytest.mark.parametrize("builder", ["opdock", "cmake"])
def test_a_plugin_builds_and_loads(installed, source_dir, builder):
    project = installed.folder / builder
    project.mkdir()
    for name in ("left.json", "left.hpp"):
        shutil.copy(source_dir / "tests" / "python" / "plugins" / name, project)
    if builder == "opdock":
        plugin = installed.command("opdock", "build", project).splitlines()[-1]
    else:
        (project / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.25)\nproject(left CXX)\n"
            "find_package(opdock REQUIRED)\n"
            "opdock_add_plugin(left SCHEMA left.json SOURCES left.hpp)\n"
        )
        package = installed.command("opdock", "--cmake-dir").strip()
        run("cmake", "-S", project, "-B", project / "build", f"-Dopdock_DIR={package}")
        run("cmake", "--build", project / "build")
        plugin = project / "build" / "libleft.so"
    source = "import opdock, sys; print(opdock.load(sys.argv[1]).ops.Bend(2.0).item())"
    assert installed.python(source, plugin) == "4.0\n"


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [("first", [], [1, 4, 9]), ("second", ["--general"], [1, 3, 6])],
)
def test_a_new_project_passes_its_check_and_installs(installed, name, options, expected):
    installed.command("opdock", "new", name, *options)
    plugin = installed.command("opdock", "build", name).splitlines()[-1]
    installed.command("opdock", "check", plugin)

    installed.command("pip", "install", "scikit-build-core")
    installed.command("pip", "wheel", "--no-build-isolation", "--no-deps", f"./{name}")
    shutil.rmtree(installed.folder / name)
    installed.command("pip", "install", *installed.folder.glob(f"{name}-*.whl"))
    op = name.capitalize()
    source = f"import opdock; print(opdock.ops.{op}([1.0, 2.0, 3.0]).tolist())"
    assert json.loads(installed.python(source)) == expected
    assert str(expected) in installed.command("opdock", "run", op, "[1,2,3]")


@pytest.mark.parametrize("order", ["opdock, torch, jax", "jax, torch, opdock"])
def test_it_lives_beside_torch_and_jax(installed, order):
    torch = pytest.importorskip("torch")
    pytest.importorskip("jax")
    source = f"""
        import {order}
        for x in (torch.ones(1 << 22), jax.numpy.ones(1 << 22)):
            print(float(opdock.ops.Square(x + x).sum()))
    """
    hosts = os.path.dirname(os.path.dirname(torch.__file__))
    assert installed.python(source, PYTHONPATH=hosts) == "16777216.0\n" * 2


def test_a_missing_library_stops_the_build_with_the_command(source_dir, tmp_path):
    absent = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("fmt", "CLI11")]
    result = subprocess.run(
        ["cmake", "-S", source_dir, "-B", tmp_path, *absent], capture_output=True, text=True
    )
    assert result.returncode != 0
    assert "sudo apt-get install libfmt-dev libcli11-dev" in result.stderr
