import json
import os
import subprocess

import pytest


@pytest.fixture
def command(build_dir):
    """Runs `opdock`, which must end with `status`. Gives its output, or else its error."""

    def run(*words, status=0, **environment):
        result = subprocess.run(
            [build_dir / "bin/opdock", *words],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result.stderr if status else result.stdout

    return run


@pytest.fixture
def first_output(command):
    """The shape and the flat values that `opdock run` gives."""

    def run(*words, **environment):
        output = json.loads(command("run", *words, "--json", **environment))["outputs"][0]
        return output["shape"], output["values"]

    return run
