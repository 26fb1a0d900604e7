"""Compiles the peers' versions of CusSquare against their own installed headers."""

import os
import subprocess
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"
SOURCES = Path(__file__).resolve().parent / "peers"


def compile_peer(source: str, output: str, *options: str) -> Path:
    """The peer gets this machine's whole instruction set, as opdock does at load time."""
    target = BUILD / "bench" / output
    target.parent.mkdir(parents=True, exist_ok=True)
    if not target.exists() or target.stat().st_mtime < (SOURCES / source).stat().st_mtime:
        compiler = [os.environ.get("CXX", "c++"), "-std=c++17", "-O3", "-march=native", "-w"]
        subprocess.run([*compiler, SOURCES / source, "-o", target, *options], check=True)
    return target


def tvm_ffi_options() -> list[str]:
    from tvm_ffi import libinfo

    library = Path(libinfo.find_libtvm_ffi())
    return [
        f"-I{libinfo.find_include_path()}",
        f"-I{libinfo.find_dlpack_include_path()}",
        str(library),
        f"-Wl,-rpath,{library.parent}",
    ]
