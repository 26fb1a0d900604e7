"""Edit, build, reload: a running process gets the new kernel. bench/edit_loop.py times it."""

import shutil

import numpy as np
import pytest

import opdock


@pytest.mark.parametrize("builder", ["direct", "cmake"])
def test_a_reload_runs_the_edited_kernel(shell, load_plugin, source_dir, tmp_path, builder):
    folder = tmp_path / "square"
    if builder == "cmake":
        shell.run("opdock", "new", folder)
    else:
        sample = source_dir / "samples" / "square"
        shutil.copytree(sample, folder, ignore=shutil.ignore_patterns("build"))

    def edit_and_build(old, new, status=0):
        source = folder / "square.hpp"
        source.write_text(source.read_text().replace(old, new))
        shell.run("opdock", "build", folder, status=status)

    shell.run("opdock", "build", folder)
    plugin = load_plugin(folder / "build" / "libsquare.so")
    x = np.float32([2, 3])
    first = plugin.ops.Square
    fused = opdock.jit(lambda x: opdock.ops.Square(x) + 1)
    assert fused(x).tolist() == [5, 10]

    edit_and_build("x * x;", "x * oops;", status=1)
    assert plugin.ops.Square(x).tolist() == [4, 9]

    edit_and_build("x * oops;", "x * x * x;")
    assert plugin.ops.Square(x).tolist() == [4, 9]
    plugin.reload()
    assert plugin.ops.Square(x).tolist() == [8, 27]
    assert fused(x).tolist() == [9, 28]
    assert first(x).tolist() == [4, 9]
