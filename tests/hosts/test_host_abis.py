"""What the adapters declare and link, against what the hosts really have."""

import os
import re

import jax
import pytest


@pytest.fixture
def compile_check(run_program, source_dir):
    def compile_against(name, headers):
        folders = [source_dir, source_dir / "sdk/include", source_dir / "schema/include", headers]
        source = source_dir / "tests/hosts" / name
        options = ["-std=c++20", "-fsyntax-only", *(f"-I{folder}" for folder in folders)]
        run_program(os.environ.get("CXX", "c++"), *options, source)

    return compile_against


def test_xla_declarations(compile_check):
    compile_check("xla_abi_check.cpp", jax.ffi.include_dir())


def test_onnxruntime_declarations(compile_check, onnxruntime_prefix):
    headers = onnxruntime_prefix / "include/onnxruntime/core/session"
    compile_check("onnxruntime_abi_check.cpp", headers)


@pytest.mark.parametrize("adapter", ["hosts", "onnxruntime"])
def test_an_adapter_links_the_runtime_and_no_framework(run_program, build_dir, adapter):
    dynamic = run_program("readelf", "--dynamic", build_dir / f"lib/libopdock_{adapter}.so")
    needed = set(re.findall(r"NEEDED.*\[(?:lib)?(\w+)", dynamic))
    assert needed - {"c", "m", "ld", "stdc", "gcc_s", "fmt"} == {"opdock"}
    assert "NODELETE" in dynamic


@pytest.mark.parametrize("host", ["jax", "onnxruntime", "mindspore"])
@pytest.mark.parametrize(
    ("stand_in", "cause"),
    [("None", "cannot be imported"), ("types.SimpleNamespace(__version__='0.4.1')", "0.4.1 is")],
)
def test_a_missing_or_old_host_says_what_to_install(run_python, host, stand_in, cause):
    message = run_python(f"""
        import sys, types
        sys.modules["{host}"] = {stand_in}
        import opdock
        try:
            opdock.{host}
        except ImportError as error:
            print(error)
    """)
    assert cause in message
    assert f'pip install --upgrade "{host}>=' in message
