import json
import os
import subprocess

import numpy as np
import pytest


class Command:
    """The `opdock` command, run in a folder of its own."""

    def __init__(self, program, folder):
        self.program = program
        self.folder = folder

    def __call__(self, *words, status=0, environment=(), **options):
        clean = {name: value for name, value in os.environ.items() if name != "OPDOCK_PATH"}
        result = subprocess.run(
            [self.program, *map(str, words)],
            cwd=self.folder,
            env=clean | {name: str(value) for name, value in dict(environment).items()},
            timeout=600,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options,
        )
        assert result.returncode == status, f"{result.stdout}{result.stderr}"
        return result

    def json(self, *words, **options):
        def refuse(word):
            raise AssertionError(f"{word} is not JSON")

        return json.loads(self(*words, "--json", **options).stdout, parse_constant=refuse)

    def run(self, *words):
        """The results of `opdock run`, by name."""
        return {
            output["name"]: np.array(
                [float(value) if isinstance(value, str) else value for value in output["values"]],
                output["dtype"],
            ).reshape(output["shape"])
            for output in self.json("run", *words)["outputs"]
        }

    def error(self, *words, status=1, **options):
        result = self(*words, status=status, **options)
        assert result.stdout == ""
        return result.stderr


@pytest.fixture
def opdock(build_dir, tmp_path):
    return Command(build_dir / "bin" / "opdock", tmp_path)


@pytest.fixture(scope="session")
def session_opdock(build_dir, tmp_path_factory):
    return Command(build_dir / "bin" / "opdock", tmp_path_factory.mktemp("opdock"))
