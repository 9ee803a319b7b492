import os

os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} --xla_force_host_platform_device_count=8"
# torch shares the GPU with JAX.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import pytest
from hypothesis import HealthCheck, settings

import jaxcompat
from jaxcompat._dating.program import Program

BACKENDS = ("cpu", "gpu", "tpu")
collect_ignore = ["data", "libraries", "lint/cases", "programs"]

common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=40, derandomize=True, **common)
settings.register_profile("thorough", max_examples=1000, **common)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--online", action="store_true", help="also run the manual's steps that install packages"
    )
    parser.addoption(
        "--backend",
        action="append",
        choices=BACKENDS,
        help="test only this backend, and fail if it is absent",
    )
    parser.addoption(
        "--simulate",
        metavar="BACKEND:DEVICES",
        choices=[f"{backend}:{count}" for backend in BACKENDS[1:] for count in (1, 2, 4, 8)],
        help="let a second CPU client play the default backend, as in gpu:1 or tpu:4",
    )


def pytest_configure(config):
    if choice := config.getoption("simulate"):
        from tests import simulated_accelerator

        simulated_accelerator.start(choice)


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        metafunc.parametrize("backend", metafunc.config.getoption("backend") or BACKENDS, indirect=True)


def pytest_report_header():
    from jaxcompat._jax.context import is_simulated

    note = " (simulated on CPU)" if is_simulated(jax.devices()[0]) else ""
    return f"jax {jax.__version__}, default backend {jax.default_backend()}{note}"


@pytest.fixture(scope="session")
def backend(request):
    try:
        jax.devices(request.param)
    except RuntimeError:
        reason = f"{request.param} not run: JAX sees no such device here"
        (pytest.fail if request.config.getoption("backend") else pytest.skip)(reason)
    return request.param


@pytest.fixture(scope="session", autouse=True)
def _keep_workers_on_cpu():
    """This process has taken the accelerator, so a worker would wait for a TPU's lock or a GPU's memory."""
    jax.devices()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAX_PLATFORMS", "cpu")
        patch.setenv("JAX_PLATFORM_NAME", "cpu")
        yield


@pytest.fixture(scope="session", autouse=True)
def _undated_program(tmp_path_factory):
    """Under pytest the program is the whole checkout, whose samples of old code would give it a date."""
    program = Program(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), code="pass")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Program, "running", lambda working_folder: program)
        patch.setenv("JAXCOMPAT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("JAXCOMPAT_AS_OF", raising=False)
        yield


@pytest.fixture
def exact_copies():
    with jaxcompat.install():
        yield


@pytest.fixture(autouse=True)
def _leave_jax_unpatched():
    yield
    jaxcompat.uninstall()
