import pytest


@pytest.fixture
def forms(load_plugin):
    return load_plugin("python_forms").ops


@pytest.fixture(scope="session")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="session")
def jax():
    return pytest.importorskip("jax")
