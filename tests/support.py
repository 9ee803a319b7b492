"""What several test modules share."""

import contextlib
import copy
import importlib.util
import os
import pickle
import subprocess
import sys
import textwrap
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxcompat
from jaxcompat._jax import context, era, keys, refs, samples
from jaxcompat._pickling.format.tokens import EXACT

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
PROGRAMS = ROOT / "tests" / "programs"
CPUS = jax.devices("cpu")
GRID = np.arange(64, dtype="float32").reshape(8, 8)

needs_shardings = pytest.mark.skipif(not samples.HAS_SHARDINGS, reason="this JAX has no shardings")
needs_keys = pytest.mark.skipif(not keys.SUPPORTED, reason="this JAX has no typed keys")
needs_refs = pytest.mark.skipif(not refs.TYPES, reason="this JAX has no refs")
needs_set_mesh = pytest.mark.skipif(context.set_mesh is None, reason="this JAX has no set_mesh")
needs_default_device = pytest.mark.skipif(not hasattr(jax, "default_device"), reason="no default_device")
needs_today = pytest.mark.skipif(hasattr(jax, "device_put_replicated"), reason="needs JAX 0.10 or later")
devices_of = era.devices_of
is_committed = era.is_committed


def out_of_band(value):
    buffers = []
    return pickle.loads(pickle.dumps(value, 5, buffer_callback=buffers.append), buffers=buffers)


def _in_x64(load, data, **options):
    """While x64 is off, a saved array that does not fit 32 bits comes back as NumPy."""
    with context.enable_x64(True):
        return load(data, **options)


COPIES = {
    "method": lambda x: x.copy(),
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "function": jaxcompat.copy,
}
PICKLES = {f"protocol{p}": lambda x, p=p: pickle.loads(pickle.dumps(x, p)) for p in (2, 3, 4, 5)}
PICKLES["out-of-band"] = out_of_band
PICKLES["multiprocessing"] = lambda x: pickle.loads(ForkingPickler.dumps(x))
PICKLES["dumps-loads"] = lambda x: _in_x64(jaxcompat.loads, jaxcompat.dumps(x))
PICKLES["dumps-pickle.loads"] = lambda x: _in_x64(pickle.loads, jaxcompat.dumps(x))
PICKLES["weights-only"] = lambda x: _in_x64(jaxcompat.loads, pickle.dumps(x, 2), weights_only=True)
if importlib.util.find_spec("cloudpickle"):
    import cloudpickle

    PICKLES["cloudpickle"] = lambda x: pickle.loads(cloudpickle.dumps(x))


def sharded(value=GRID, spec=("x",), mesh_shape=(8,), devices=CPUS, **options):
    return jax.device_put(value, samples.named_sharding(devices, mesh_shape, spec, **options))


def on_cpu(value=GRID, index=0):
    return jax.device_put(value, CPUS[index])


def environment(devices=8, **extra):
    flags = f"--xla_force_host_platform_device_count={devices}"
    base = {**os.environ, "JAX_PLATFORMS": "cpu", "JAX_PLATFORM_NAME": "cpu", "XLA_FLAGS": flags}
    return {**base, "PYTHONPATH": str(ROOT), **extra}


def python(*arguments, devices=8, status=0, env=None, **options):
    """Runs Python on CPU, and checks its exit status."""
    options.setdefault("text", True)
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(
        command, env=environment(devices, **(env or {})), capture_output=True, timeout=300, **options
    )
    assert result.returncode == status, f"{result.stdout}\n{result.stderr}"
    return result


def run_code(code, *arguments, **options):
    return python("-c", textwrap.dedent(code), *arguments, **options).stdout


def cli(*arguments, **options):
    return python("-m", "jaxcompat", *arguments, **options)


class Forged:
    """Pickles as any call."""

    def __init__(self, function, *arguments):
        self.reduced = (function, arguments)

    def __reduce__(self):
        return self.reduced


def record_of(array):
    """The dict and the payloads that an array is pickled as."""
    with jaxcompat.install():
        _, (fields, _, *payloads) = array.__reduce__()
    return fields, payloads


def forge(fields, payloads=()):
    return Forged(jaxcompat._restore, fields, EXACT, *payloads)


@contextlib.contextmanager
def compilations():
    """Collects one entry for each XLA compilation."""
    from jax._src import dispatch

    owners = [dispatch, sys.modules.get("jax._src.compiler")]
    names = ("backend_compile", "backend_compile_and_load")
    seen = []
    with pytest.MonkeyPatch.context() as patch:
        for owner, name in ((owner, name) for owner in owners for name in names if hasattr(owner, name)):
            real = getattr(owner, name)
            patch.setattr(owner, name, lambda *a, real=real, **k: seen.append(1) or real(*a, **k))
        yield seen
