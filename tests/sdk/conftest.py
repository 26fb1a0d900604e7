"""Plugin projects in temporary folders, built and run by the opdock command."""

import json
import os
import shutil
import subprocess
import textwrap

import pytest

SCALE = """
#include <opdock/math.hpp>
template <class T> T scaled(T x, T y, T alpha) { return alpha * x * y; }
template <class T> T scaled_dx(T, T y, T dz, T alpha) { return alpha * y * dz; }
template <class T> T scaled_dy(T x, T, T dz, T alpha) { return alpha * x * dz; }
"""


class Project:
    def __init__(self, folder, command):
        self.folder = folder
        self.command = command
        self.plugin = folder / "build" / "libmine.so"
        folder.mkdir()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_bytes(textwrap.dedent(text).encode())

    def schema(self, *ops, **keys):
        self.write("mine.json", json.dumps({"plugin": "mine", "ops": ops, **keys}))

    @staticmethod
    def elementwise(name, function, devices=("cpu",), **keys):
        return {
            "name": name,
            "pattern": "elementwise",
            "types": {"T": ["float32"]},
            "inputs": [{"name": "x", "type": "T"}],
            "outputs": [{"name": "y", "type": "T"}],
            "kernels": dict.fromkeys(devices, function),
            **keys,
        }

    @staticmethod
    def general(name, function, devices=("cpu",), **keys):
        outputs = [{"name": "y", "type": "T", "like": "x"}]
        keys = {"pattern": "general", "outputs": outputs, **keys}
        return Project.elementwise(name, function, devices, **keys)

    def write_scaled_product(self):
        """Two inputs, an attribute and a gradient."""
        op = self.elementwise(
            "Scaled",
            {"forward": "scaled", "backward": {"x": "scaled_dx", "y": "scaled_dy"}},
            devices=("cpu", "cuda"),
            attrs=[{"name": "alpha", "type": "float", "default": 1}],
            inputs=[{"name": "x", "type": "T"}, {"name": "y", "type": "T"}],
            outputs=[{"name": "z", "type": "T"}],
        )
        self.schema(op)
        self.write("scaled é.hpp", SCALE)

    def check_scaled_product(self):
        arguments = ("Scaled", "[[1,2],[3,4]]", "[10,100]", "--attr", "alpha=0.5")
        assert self.run(*arguments) == [[5, 100, 15, 200]]
        assert self.run(*arguments, "--grad") == [[5, 50, 5, 50], [2, 3]]

    def write_cmake_lists(self, *sources, more=""):
        listed = " ".join(f'"{source}"' for source in sources)
        self.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.25)\nproject(mine CXX)\n"
            "find_package(opdock REQUIRED)\n"
            f"opdock_add_plugin(mine SCHEMA mine.json SOURCES {listed})\n{more}\n",
        )

    def opdock(self, *arguments, status=0, **environment):
        result = subprocess.run(
            [self.command, *arguments],
            env=os.environ | {"LC_ALL": "C.UTF-8"} | environment,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=300,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def build(self, **environment):
        """Gives the log."""
        result = self.opdock("build", self.folder, **environment)
        assert result.stdout == f"{self.plugin}\n"
        return result.stderr

    def fail_to_build(self, **environment):
        result = self.opdock("build", self.folder, status=1, **environment)
        assert result.stdout == ""
        return result.stderr

    def run(self, *arguments):
        result = self.opdock("run", "--plugin", self.plugin, "--json", *arguments)
        return [output["values"] for output in json.loads(result.stdout)["outputs"]]

    def object_times(self):
        objects = (self.folder / "build").rglob("*.o")
        return {path.name.split(".")[0]: path.stat().st_mtime_ns for path in objects}


@pytest.fixture
def project(tmp_path, build_dir):
    return Project(tmp_path.resolve() / "my plugin é", build_dir / "bin" / "opdock")


@pytest.fixture
def need():
    """Skips the test unless a program is installed."""

    def find(program):
        return shutil.which(program) or pytest.skip(f"{program} is not installed")

    return find


@pytest.fixture(params=["direct", "Ninja", "Unix Makefiles"])
def use_build_system(request, project, monkeypatch, need):
    """Gives a function that takes the sources, and lists them for CMake where it is used."""
    if request.param == "direct":
        return lambda *sources, more="": None
    need("ninja" if request.param == "Ninja" else "make")
    monkeypatch.setenv("CMAKE_GENERATOR", request.param)
    return project.write_cmake_lists
