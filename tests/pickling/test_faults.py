"""Killed and starved dumps, many threads, and long runs."""

import concurrent.futures
import copy
import os
import pickle
import random
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import jaxcompat
from jaxcompat import testing
from tests.support import GRID, environment, on_cpu, run_code

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and /proc")
DUMP_FOREVER = """
import itertools, sys, jax.numpy as jnp, jaxcompat
for step in itertools.count():
    jaxcompat.dump({"step": step, "parts": [jnp.full(1 << 19, step) for _ in range(4)]}, sys.argv[1])
    step or print(flush=True)
"""


@pytest.mark.parametrize("seed", range(6))
def test_a_dump_killed_at_a_random_point(tmp_path, seed):
    path = tmp_path / ("state.gz" if seed % 3 == 0 else "state")
    with subprocess.Popen(
        [sys.executable, "-c", DUMP_FOREVER, path], env=environment(1), stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        time.sleep(random.Random(seed).uniform(0, 0.2))
        writer.kill()
    state = jaxcompat.load(path)
    assert all(np.all(np.asarray(part) == state["step"]) for part in state["parts"])


@on_linux
@pytest.mark.parametrize("name", ["state", "state.gz"])
def test_a_dump_that_runs_out_of_space(tmp_path, name):
    jaxcompat.dump(on_cpu(), tmp_path / name)
    code = """
        import errno, resource, sys, jax, numpy, jaxcompat
        noise = jax.device_put(numpy.random.default_rng(0).random(1 << 20, "float32"))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        try:
            jaxcompat.dump(noise, sys.argv[1])
        except OSError as error:
            print(errno.errorcode[error.errno])
    """
    assert run_code(code, tmp_path / name).strip() == "EFBIG"
    assert np.array_equal(jaxcompat.load(tmp_path / name), GRID) and os.listdir(tmp_path) == [name]


def test_threads_copy_and_dump_while_another_installs_and_uninstalls(tmp_path):
    stop = threading.Event()

    def toggle():
        while not stop.is_set():
            with jaxcompat.install():
                time.sleep(0.0005)

    def work(number):
        source = on_cpu(GRID + number, number)
        for _ in range(100):
            testing.assert_same(
                [jaxcompat.copy(source), jaxcompat.loads(jaxcompat.dumps(source))], [source] * 2
            )
            # Stock or patched, whichever is in place: the values are right.
            assert np.array_equal(copy.deepcopy(source), source)
            assert np.array_equal(pickle.loads(pickle.dumps(source)), source)
            jaxcompat.dump([number, source], tmp_path / "shared")
            writer, stored = jaxcompat.load(tmp_path / "shared")
            assert np.array_equal(stored, GRID + writer)

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        togglers = [pool.submit(toggle) for _ in range(2)]
        try:
            list(pool.map(work, range(6)))
        finally:
            stop.set()
    assert [toggler.result() for toggler in togglers] == [None, None] and not jaxcompat.is_installed()


@on_linux
def test_memory_is_flat_over_100_000_cycles():
    code = """
        import copy, pickle, jax, numpy, jaxcompat
        jaxcompat.install()
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096
        array = jax.device_put(numpy.arange(256, dtype="float32"), jax.devices()[1])
        for cycle in range(100_000):
            if cycle == 10_000:
                before = resident()
            array = copy.deepcopy(array)
            pickler = pickle if cycle % 4 else jaxcompat
            array = pickler.loads(pickler.dumps(array))
        print(resident() - before, array.tolist() == list(range(256)))
    """
    growth, is_right = run_code(code).split()
    # A leak of 50 bytes a cycle would show.
    assert int(growth) < 4 << 20 and is_right == "True"


def test_a_dump_while_python_shuts_down(tmp_path):
    code = """
        import atexit, sys, numpy, jaxcompat
        atexit.register(jaxcompat.dump, numpy.ones(1 << 20), sys.argv[1])
    """
    run_code(code, tmp_path / "state")
    assert os.listdir(tmp_path) == ["state"] and jaxcompat.load(tmp_path / "state").sum() == 1 << 20
