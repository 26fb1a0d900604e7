"""Writes small valid inputs for each fuzzer into FOLDER/PARSER."""

import io
import json
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy

ROOT = Path(__file__).resolve().parents[2]
SCHEMAS = [
    "core_ops/core_ops.json",
    "plugins/nn/nn.json",
    "tests/plugins/elements.json",
    "tests/plugins/general.json",
    "tests/runtime/probes.json",
]


def without_docs(node: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in node.items() if key != "doc"}


def ops() -> Iterator[dict[str, Any]]:
    for name in SCHEMAS:
        lines = (ROOT / name).read_text().splitlines()
        text = "\n".join(line for line in lines if not line.lstrip().startswith("//"))
        yield from json.loads(text, object_hook=without_docs)["ops"]


def schema() -> Iterator[bytes]:
    for op in ops():
        yield json.dumps({"plugin": "p", "ops": [op]}, separators=(",", ":")).encode()
    first = json.dumps(next(ops()))
    yield f'\ufeff// é\r\n{{"plugin": "p", /* c */ "doc": "\\u00e9", "ops": [{first}]}}'.encode()


def expression() -> Iterator[bytes]:
    for op in ops():
        for text in [*op.get("formula", {}).values(), *op.get("gradient", {}).values()]:
            yield str(text).encode()
    # The names are those of expression.cpp.
    for text in [
        "h // l % -1 + 9223372036854775807 * 2 - l / -1",
        "k[1:-1] + [1, 2] * 3 if a is not None else shape(x)[::]",
        "k[-1] < len(e) <= size(w) != rank(y) or not b and s == 'NCHW'",
        "f // 0 + i % n - 1.5e300 * 1e300 / True",
        "p::Op(x, [y, z], to=acc(dtype(x)), axes=k[:h]) >= float32",
    ]:
        yield text.encode()


def npy() -> Iterator[bytes]:
    for dtype in ["?", "i1", ">i2", "<i4", ">i8", "u1", "f2", "V2", ">f4", "f8"]:
        for version, shape in enumerate([(), (0, 3), (2, 3, 2)], start=1):
            file = io.BytesIO()
            array = numpy.zeros(shape, dtype, order="F")
            numpy.lib.format.write_array(file, array, version=(version, 0))
            yield file.getvalue()


def elf_note() -> Iterator[bytes]:
    source = b'#include <opdock/abi/note.h>\nOPDOCK_EMBED_SCHEMA(1, "{}");'
    smallest = ["-shared", "-nostdlib", "-s", "-Wl,-z,noseparate-code,-z,norelro"]
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "seed.so")
        for flag in ["--build-id", "-rpath,$ORIGIN/a:${ORIGIN}", "--disable-new-dtags,-R,$ORIGIN"]:
            command = ["cc", f"-I{ROOT}/sdk/include", *smallest, f"-Wl,{flag}", "-xc", "-"]
            subprocess.run([*command, "-o", str(library)], input=source, check=True)
            yield library.read_bytes()


def cache_entry() -> Iterator[bytes]:
    for key, image in [(b"", b"x"), (b"sm_90 source", b"\x7fELF\0kernel")]:
        header = f"opdock kernel 1 {len(key):016x} {len(image):016x} {zlib.crc32(image):08x}\n"
        yield key + b"\0" + header.encode() + key + image


if __name__ == "__main__":
    for parser in [schema, expression, npy, elf_note, cache_entry]:
        corpus = Path(sys.argv[1], parser.__name__)
        corpus.mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(parser()):
            (corpus / f"seed-{index}").write_bytes(seed)
