"""Living in other people's processes: import, threads, fork, memory and exit."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opdock
from opdock import ops


def test_import_brings_no_framework_and_no_thread(run_python):
    source = """
        import os, sys
        import opdock, opdock.cells
        assert opdock.ops.CusSquare([1.0, 4.0]).shape == (2,)
        frameworks = {"numpy", "torch", "jax"} & set(sys.modules)
        print(sorted(frameworks), len(os.listdir("/proc/self/task")))
    """
    assert run_python(source) == "[] 1\n"


def test_a_million_calls_leave_memory_flat(run_python):
    source = """
        import numpy as np, opdock
        from opdock import ops

        array, tensor = np.float32([1, 4, 9]), opdock.Tensor([1.0, 4.0, 9.0])
        jitted = opdock.jit(lambda pair, scale: {"y": pair[0] * pair[1] * scale})
        gradient = opdock.grad(ops.CusSquare)

        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096

        def work(rounds):
            for step in range(rounds):
                ops.CusSquare(array)
                ops.AddN([tensor, tensor]) * 2
                ops.ReduceSum(array, axis=[0], keep_dims=step % 2 == 0)
                jitted((array, tensor), scale=step / 2)
                if step % 10 == 0:
                    gradient(array)
                    np.from_dlpack(tensor)
                    try:
                        ops.Add(array, array[:2])
                    except ValueError:
                        pass

        work(5_000)
        before = resident()
        work(200_000)
        print(resident() - before)
    """
    assert int(run_python(source)) < 256 * 1024


def test_four_threads_get_right_results():
    jitted = opdock.jit(lambda x, scale: ops.CusSquare(x) * scale)
    gradient = opdock.grad(ops.CusSquare)

    def work(thread):
        for step in range(150):
            x = np.full((2, 1 << step % 16), thread + step % 5, np.float32)
            assert_array_equal(jitted(x, float(thread)), x * x * thread)
            assert_array_equal(ops.ReduceSum(x, axis=thread % 2), x.sum(thread % 2))
            assert_array_equal(gradient(x), 2 * x)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@pytest.mark.parametrize("wrap", [lambda op: op, opdock.jit], ids=["eager", "jit"])
def test_a_slow_kernel_lets_other_threads_run(forms, wrap):
    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(wrap(forms.Meet), [np.float32(20)] * 2))


def test_a_forked_child_works(run_python):
    source = """
        import os, signal, numpy as np
        from opdock import ops
        ones = np.ones(1 << 20, np.float32)
        ops.ReduceSum(ones)
        if os.fork() == 0:
            signal.alarm(60)
            print(float(ops.ReduceSum(ones)), flush=True)
            os._exit(0)
        assert os.wait()[1] == 0
    """
    assert run_python(source) == "1048576.0\n"


def test_exit_with_live_objects_and_busy_threads(run_python):
    source = """
        import threading, numpy as np, opdock
        array = np.ones(1 << 16, np.float32)
        jitted = opdock.jit(lambda x: x * array)
        kept = [opdock.from_dlpack(array), jitted(array), opdock.vjp(jitted, array)]
        kept += [kept, kept[0].__dlpack__()]
        started = threading.Event()

        def spin():
            while True:
                jitted(opdock.ops.Square(array))
                started.set()

        threading.Thread(target=spin, daemon=True).start()
        started.wait()
        print("done")
    """
    assert run_python(source) == "done\n"


def test_thread_count_and_caches():
    count = opdock.thread_count()
    opdock.set_thread_count(1)
    try:
        assert opdock.thread_count() == 1
        with pytest.raises(ValueError, match="thread"):
            opdock.set_thread_count(-1)
    finally:
        opdock.set_thread_count(count)
    ops.Neg(np.ones(1 << 20))
    assert opdock.memory_stats()["cached"] >= 8 << 20
    opdock.empty_caches()
    assert opdock.memory_stats()["cached"] == 0


def test_the_module_is_the_command():
    command = [sys.executable, "-m", "opdock"]
    listed = subprocess.run([*command, "list"], capture_output=True, text=True, check=True)
    assert "CusSquare" in listed.stdout
    assert subprocess.run([*command, "--no-such-option"], capture_output=True).returncode == 2
