"""Each sample's README runs as written, and its ops agree with NumPy."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

SAMPLES = Path(__file__).resolve().parents[2] / "samples"
# tests/python trains with train_cells, and tests/hosts runs the samples of host frameworks.
NATIVE = sorted(path.parent.name for path in SAMPLES.glob("*/README.md"))
NATIVE = [name for name in NATIVE if not any((SAMPLES / name).glob("*.py"))]

on_cpu_and_gpu = pytest.mark.parametrize("device", ["cpu", "cuda"], indirect=True)


def random(*shape, dtype="float32"):
    return (4 * np.random.default_rng(shape).standard_normal(shape)).astype(dtype)


@pytest.mark.parametrize("sample", NATIVE)
def test_the_readme_runs_as_written(built, sample):
    plugins = [path.name for path in built(sample).glob("*.so")]
    assert plugins or (built(sample) / sample).is_file()
    for plugin in plugins:
        assert f"\nopdock check build/{plugin}\n" in (SAMPLES / sample / "README.md").read_text()


def test_square_takes_at_most_35_lines():
    files = [path for path in (SAMPLES / "square").iterdir() if path.is_file()]
    lines = sum(len(path.read_text().splitlines()) for path in files if path.name != "README.md")
    assert lines <= 35
    (op,) = json.loads((SAMPLES / "square" / "square.json").read_text())["ops"]
    assert all("backward" in op["kernels"][device] for device in ("cpu", "cuda"))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@on_cpu_and_gpu
def test_square(run_op, device, dtype):
    x, dy = random(2, 5, 7, dtype=dtype)
    assert_array_equal(run_op("square", "square::Square", x, device=device), x * x, strict=True)
    assert_array_equal(run_op("square", "square::Square", x, sens=dy, device=device), 2 * x * dy)


@on_cpu_and_gpu
def test_snake(run_op, device):
    x, dy = random(2, 100, dtype="float64")

    def snake(x):
        return x + np.sin(0.3 * x) ** 2 / 0.3

    slope = snake(x + 1e-20j).imag / 1e-20
    assert_allclose(run_op("snake", "Snake", x, alpha=0.3, device=device), snake(x), atol=1e-12)
    dx = run_op("snake", "Snake", x, alpha=0.3, sens=dy, device=device)
    assert_allclose(dx, slope * dy, atol=1e-12)


def test_ema(run_op):
    x, dy = random(2, 3, 40, 9, dtype="float64")
    ages = np.arange(9) - np.arange(9)[:, None]
    weights = np.triu(0.2 * 0.8**ages)
    assert_allclose(run_op("ema", "Ema", x, decay=0.8), x @ weights)
    assert_allclose(run_op("ema", "Ema", x, decay=0.8, sens=dy), dy @ weights.T)


def check_masked_select(run_op, **where):
    for shape, share, dtype in [
        ((37, 101), 0.3, "float32"),
        ((2,) * 10, 0.5, "float16"),
        ((9,), 0, "float64"),
        ((), 1, "float64"),
        ((3, 0), 1, "float32"),
        ((50,), 0.5, "int64"),
    ]:
        x = random(*shape, dtype=dtype) * (2**55 + 1 if dtype == "int64" else 1)
        mask = np.random.default_rng(1).random(shape) < share
        y = run_op("masked_select", "MaskedSelect", x, mask, **where)
        assert_array_equal(y, x[mask], strict=True)
        if dtype != "int64":
            dy, dx = random(y.size, dtype=dtype), np.zeros_like(x)
            dx[mask] = dy
            got = run_op("masked_select", "MaskedSelect", x, mask, sens=dy, **where)
            assert_array_equal(got, dx, strict=True)


def test_masked_select(run_op, device):
    check_masked_select(run_op, device=device)


def stand_in(build_dir, version="."):
    return {
        "ASCEND_HOME_PATH": str(build_dir / "ascend-stand-in" / version),
        "ASCEND_STAND_IN_STRICT_EXIT": "1",
        "LD_LIBRARY_PATH": "",  # a real CANN may be on it
    }


@pytest.mark.parametrize("version", [".", "8.1"], ids=["9.x", "8.1"])
def test_masked_select_on_the_stand_in(run_op, build_dir, version):
    check_masked_select(run_op, device="ascend", environment=stand_in(build_dir, version))


def test_masked_select_passes_its_check_on_the_stand_in(shell, built, build_dir):
    words = [built("masked_select") / "libmasked_select.so", "--device=ascend", "--dtype=float32"]
    printed = shell.run("opdock", "check", *words, **stand_in(build_dir))
    assert re.search(r"MaskedSelect on ascend\S* \.\.\. ok", printed)


@pytest.mark.parametrize("n", [1, 2, 15, 64])
@on_cpu_and_gpu
def test_rfft(run_op, device, n):
    x, dy = random(3, 50, n), random(3, 50, n // 2 + 1, 2)
    basis = np.exp(-2j * np.pi * np.outer(np.arange(n), np.arange(n // 2 + 1)) / n)
    y = run_op("rfft", "Rfft", x, n=n, device=device)
    assert_allclose(y[..., 0] + 1j * y[..., 1], x @ basis, atol=1e-4)
    dx = dy[..., 0] @ basis.real.T + dy[..., 1] @ basis.imag.T
    assert_allclose(run_op("rfft", "Rfft", x, n=n, sens=dy, device=device), dx, atol=1e-4)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
@pytest.mark.parametrize(
    ("sample", "name"), [("masked_select", b"for_each_kernel"), ("rfft", b"cufftExecC2R")]
)
def test_nvcc_has_compiled_the_gpu_kernels(built, sample, name):
    assert name in (built(sample) / f"lib{sample}.so").read_bytes()


def test_plain_c(run_op):
    x, dy = random(2, 1000)
    assert_array_equal(run_op("plain_c", "LeakyRelu", x, slope=0.25), np.maximum(x, x / 4))
    dx = run_op("plain_c", "LeakyRelu", x, slope=0.25, sens=dy)
    assert_array_equal(dx, np.where(x > 0, dy, dy / 4))
    values = np.random.default_rng(2).integers(0, 7, 500)
    counts = run_op("plain_c", "Bincount", values, bins=9)
    assert_array_equal(counts, np.bincount(values, minlength=9))


@pytest.mark.parametrize("value", [-1, 3])
def test_plain_c_reports_a_bad_value(shell, built, value):
    words = ["Bincount", f"[0,{value}]", "--attr=bins=3", "--plugin", "./libplain_c.so"]
    printed = shell.run("opdock", "run", *words, folder=built("plain_c"), status=1)
    assert f"Bincount: x[1] is {value}, expected 0 to 2" in printed


@pytest.mark.parametrize("shape", [(1,), (3, 700, 8), (5, 101), (0, 4)])
def test_rust(run_op, shape):
    x = random(*shape)
    x.flat[5::97] = np.nan
    expected = np.sort(x)[..., (shape[-1] - 1) // 2]
    expected = np.where(np.isnan(x).any(-1), np.float32("nan"), expected)
    assert_array_equal(run_op("rust", "Median", x), expected, strict=True)


def test_the_cpp_program_finds_the_mean(shell, built, device):
    points = np.float64([[1, 10], [2, 20], [6, 60]])
    printed = shell.run(built("embed_cpp") / "embed_cpp", device).splitlines()
    got = [float(word) for line in printed for word in line.partition(":")[2].split()]
    assert_allclose(got, [np.mean(points**2), *points.mean(0), points.var(0).mean()], rtol=1e-3)


def test_the_cpp_program_reports_an_error(shell, built):
    assert "abacus" in shell.run(built("embed_cpp") / "embed_cpp", "abacus", status=1)


def test_the_cpp_program_on_the_stand_in(shell, built, build_dir):
    program = built("embed_cpp") / "embed_cpp"
    assert shell.run(program, "ascend", **stand_in(build_dir)) == shell.run(program)
