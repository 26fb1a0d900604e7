"""Our own DLPack declarations have the layout and the constants of DLPack's header."""

import importlib.util
import os
import subprocess
from pathlib import Path

import pytest

HEADERS = {"tvm_ffi": "include/dlpack/dlpack.h", "torch": "include/ATen/dlpack.h"}

# Ours, then theirs.
FIELDS = {
    ("OpdockTensor", "DLTensor"): "data device rank=ndim dtype shape strides byte_offset",
    ("OpdockDevice", "DLDevice"): "type=device_type index=device_id",
    ("OpdockDType", "DLDataType"): "code bits lanes",
    ("DLManagedTensor",) * 2: "dl_tensor manager_ctx deleter",
    ("DLManagedTensorVersioned",) * 2: "version manager_ctx deleter flags dl_tensor",
    ("opdock::dlpack::ExchangeApi", "DLPackExchangeAPI"): (
        "version=header.version older=header.prev_api allocate=managed_tensor_allocator "
        "export_object=managed_tensor_from_py_object_no_sync "
        "import_object=managed_tensor_to_py_object_no_sync "
        "view_object=dltensor_from_py_object_no_sync current_stream=current_work_stream"
    ),
}
CONSTANTS = {
    "version.major": "DLPACK_MAJOR_VERSION",
    "read_only_flag": "DLPACK_FLAG_BITMASK_READ_ONLY",
    "copied_flag": "DLPACK_FLAG_BITMASK_IS_COPIED",
    "cpu": "kDLCPU",
    "cuda": "kDLCUDA",
    "cuda_host": "kDLCUDAHost",
    "cuda_managed": "kDLCUDAManaged",
    "extension": "kDLExtDev",
    "ascend": "kDLAscend",
}


@pytest.mark.parametrize("package", HEADERS)
def test_layout_matches(package, source_dir):
    spec = importlib.util.find_spec(package)
    if spec is None:
        pytest.skip(f"{package} is not installed")
    header = Path(spec.origin).parent / HEADERS[package]
    text = header.read_text()

    pairs = [
        (f"int(opdock::dlpack::{ours})", f"int({theirs})")
        for ours, theirs in CONSTANTS.items()
        if theirs in text
    ]
    for (ours, theirs), fields in FIELDS.items():
        if theirs not in text:
            continue
        pairs.append((f"sizeof({ours})", f"sizeof(real::{theirs})"))
        for field in fields.split():
            our_field, _, their_field = field.partition("=")
            their_field = their_field or our_field
            pairs.append(
                (f"offsetof({ours}, {our_field})", f"offsetof(real::{theirs}, {their_field})")
            )
    source = (
        f'#include <stddef.h>\n#include <stdint.h>\nnamespace real {{\n#include "{header}"\n}}\n'
        '#include "runtime/dlpack_abi.hpp"\nusing enum real::DLDeviceType;\n'
    ) + "".join(f"static_assert({ours} == {theirs});\n" for ours, theirs in pairs)

    folders = [".", "sdk/include", "schema/include", "runtime/include"]
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", "-x", "c++", "-"]
    command += [f"-I{source_dir / folder}" for folder in folders]
    result = subprocess.run(command, input=source, text=True, capture_output=True)
    assert result.returncode == 0, result.stderr
