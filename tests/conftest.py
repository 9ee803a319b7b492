import os

os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} --xla_force_host_platform_device_count=8"
# Subprocesses share the GPU with this one.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import pytest
from hypothesis import HealthCheck, settings

import jaxcompat

BACKENDS = ("cpu", "gpu", "tpu")
collect_ignore = ["data", "libraries", "lint/cases", "programs"]

common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=40, derandomize=True, **common)
settings.register_profile("thorough", max_examples=1000, **common)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--backend",
        action="append",
        choices=BACKENDS,
        help="test only this backend, and fail if it is absent",
    )


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        metafunc.parametrize("backend", metafunc.config.getoption("backend") or BACKENDS, indirect=True)


def pytest_report_header():
    return f"jax {jax.__version__}, default backend {jax.default_backend()}"


@pytest.fixture(scope="session")
def backend(request):
    try:
        jax.devices(request.param)
    except RuntimeError:
        reason = f"{request.param} not run: JAX sees no such device here"
        (pytest.fail if request.config.getoption("backend") else pytest.skip)(reason)
    return request.param


@pytest.fixture
def shim():
    with jaxcompat.install():
        yield


@pytest.fixture(autouse=True)
def _leave_jax_unpatched():
    yield
    jaxcompat.uninstall()
