import os
import subprocess
from pathlib import Path

import pytest


def test_declarations_agree_with_cann(source_dir):
    include = Path(os.environ.get("ASCEND_HOME_PATH") or "/usr/local/Ascend/cann") / "include"
    if not (include / "acl/acl.h").exists():
        pytest.skip(f"CANN's headers are not in {include}; set ASCEND_HOME_PATH")
    command = [os.environ.get("CXX", "c++"), "-std=c++17", "-fsyntax-only"]
    command += ["-I", source_dir, "-I", source_dir / "sdk/include"]
    command += ["-isystem", include, "-isystem", include / "aclnnop"]
    result = subprocess.run(
        [*command, Path(__file__).with_name("header_check.cpp")], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
