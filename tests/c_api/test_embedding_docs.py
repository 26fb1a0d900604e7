"""The programs in docs/embedding.md build, and print what their comments say."""

import os
import re
import subprocess

import pytest


@pytest.mark.parametrize(
    ("language", "compiler", "flags", "printed"),
    [("c", "CC", ["-std=c99", "-xc"], "1 16 81"), ("cpp", "CXX", ["-std=c++20", "-xc++"], "98 18")],
)
def test_program(source_dir, build_dir, tmp_path, language, compiler, flags, printed):
    page = (source_dir / "docs" / "embedding.md").read_text()
    (source,) = re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)
    assert printed in source
    command = [os.environ.get(compiler, {"CC": "cc", "CXX": "c++"}[compiler]), *flags, "-"]
    command += [
        f"-I{source_dir / part}/include" for part in ("sdk", "schema", "registry", "runtime")
    ]
    command += [
        f"-L{build_dir}/lib",
        f"-Wl,-rpath,{build_dir}/lib",
        "-lopdock",
        "-o",
        tmp_path / "app",
    ]
    subprocess.run(command, input=source, text=True, check=True)
    assert subprocess.check_output(tmp_path / "app", text=True) == printed + "\n"
