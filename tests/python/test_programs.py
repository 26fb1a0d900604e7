"""Whole programs: the training sample, and the suites beside the checkout where it has them."""

import re
import subprocess
import sys

import pytest


def output_of(*command):
    result = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_training_sample_learns(source_dir):
    printed = output_of(source_dir / "samples" / "train_cells" / "train.py")
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", printed)]
    assert losses[0] > 1
    assert losses[-1] < 0.02  # the noise alone gives 0.01


@pytest.mark.parametrize("command", [["run_cases.py"], ["run_programs.py", "--device", "CPU"]])
def test_outside_suites(source_dir, command):
    script = source_dir.parent / "shared" / command[0]
    if not script.exists():
        pytest.skip(f"{script} is not there")
    assert re.search(r"[1-9]\d* passed, 0 failed", output_of(script, *command[1:]))
