"""Plugins of formulas alone, made in a moment from a schema of any size, right or wrong."""

import json
import subprocess

SOURCE = r"""
__asm__(".section .note.opdock, \"a\", @note\n .balign 4\n .long 7, 2f - 1f, 1\n"
        ".ascii \"opdock\\0\\0\"\n 1: .long %d\n .incbin \"schema.json\"\n .byte 0\n .balign 4\n"
        "2: .previous");
static const long table[1] = {sizeof table};
const void* opdock_plugin_entry(const void* host) { return table; }
"""


def formula_op(name, formula, **keys):
    return {
        "name": name,
        "pattern": "elementwise",
        "inputs": [{"name": "x", "type": "float32"}],
        "outputs": [{"name": "y", "type": "float32"}],
        "formula": {"y": formula},
        **keys,
    }


def schema_text(name, ops, **keys):
    return json.dumps({"plugin": name, "ops": ops, **keys}, separators=(",", ":"))


def make_plugin(path, text, abi_version=1):
    (path.parent / "schema.json").write_text(text)
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", path]
    subprocess.run(command, input=(SOURCE % abi_version).encode(), cwd=path.parent, check=True)
    return path
