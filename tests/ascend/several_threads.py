"""A pytest plugin that runs each test on several threads at once, and looks for leaks after."""

import gc
import inspect
from concurrent.futures import ThreadPoolExecutor

import pytest

THREADS = 2


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if "device" in item.fixturenames]


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    names = inspect.signature(pyfuncitem.obj).parameters
    arguments = {name: pyfuncitem.funcargs[name] for name in names}
    with ThreadPoolExecutor(THREADS) as pool:
        runs = [pool.submit(pyfuncitem.obj, **arguments) for _ in range(THREADS)]
    for run in runs:
        run.result()
    return True


@pytest.fixture(scope="session", autouse=True)
def no_tensor_outlives_the_tests():
    import opdock

    yield
    gc.collect()
    assert opdock.memory_stats("ascend")["in_use"] == 0
