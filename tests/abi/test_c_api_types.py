"""The types of the C API and of the plugin's entry, against the baseline in c_api.abi.

abidiff also reports a struct that has grown at its end, and its suppression for that would hide
any other change to the struct. After such growth, run this file to write the baseline again:
`python tests/abi/test_c_api_types.py build`.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

BASELINE = Path(__file__).with_name("c_api.abi")


def build_declarations(include, build_dir, folder):
    """A small library that points at each function of the headers, and so has their types."""
    names = re.findall(r"\b(opdock_\w+)\(", (include / "opdock/c_api.h").read_text())
    source = "#include <opdock/abi.h>\n#include <opdock/c_api.h>\n"
    source += "__typeof__(opdock_plugin_entry)* entry;\n"
    source += "".join(f"__typeof__({name})* of_{name} = {name};\n" for name in names)
    library = folder / "declarations.so"
    command = ["cc", "-g", "-shared", "-fPIC", f"-I{include}", "-xc", "-", "-o", library]
    command += [f"-L{build_dir}/lib", "-lopdock", "-Wl,-z,defs"]
    subprocess.run(command, input=source.encode(), check=True)
    return library


@pytest.mark.parametrize(
    ("header", "old", "new", "broken"),
    [
        ("c_api.h", "", "", None),
        ("c_api.h", "OpdockOpHandle op;", "void* early; OpdockOpHandle op;", "OpdockInvocation"),
        ("c_api.h", "set_thread_count(int32_t", "set_thread_count(int64_t", "set_thread_count"),
        ("c_api.h", "OpdockStatus opdock_pop_stream(void);", "", "opdock_pop_stream"),
        ("abi/host.h", "int64_t bytes, void**", "int32_t bytes, void**", "OpdockHost"),
        ("abi/tensor.h", "} OpdockTensor;", "void* later; } OpdockTensor;", "OpdockTensor"),
    ],
    ids=["today", "moved field", "other type", "removed", "other host function", "grown tensor"],
)
def test_abidiff_passes_today_and_finds_a_break(build_dir, tmp_path, header, old, new, broken):
    if not shutil.which("abidiff"):
        pytest.skip("abidiff is not installed")
    include = shutil.copytree(build_dir / "include", tmp_path / "include")
    edited = include / "opdock" / header
    assert old in edited.read_text()
    edited.write_text(edited.read_text().replace(old, new))
    declarations = build_declarations(include, build_dir, tmp_path)
    command = ["abidiff", "--no-added-syms", "--no-architecture", BASELINE, declarations]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode != 0) == bool(broken), result.stdout + result.stderr
    assert not broken or broken in result.stdout


if __name__ == "__main__":
    build = Path(sys.argv[1])
    left_out = [
        "corpus-path",
        "comp-dir-path",
        "show-locs",
        "architecture",
        "elf-needed",
        "parameter-names",
    ]
    options = [*(f"--no-{name}" for name in left_out), "--drop-undefined-syms"]
    with tempfile.TemporaryDirectory() as scratch:
        built = build_declarations(build / "include", build, Path(scratch))
        subprocess.run(["abidw", *options, "--out-file", BASELINE, built], check=True)
