import copyreg
import pickle
import sys
import threading

import jax
import numpy as np
import pytest

import jaxcompat
from jaxcompat._jax import Tracer, era, keys
from tests.support import on_cpu, run_code

ARRAY = era.ARRAY_TYPES[0]


def snapshot():
    classes = (*era.ARRAY_TYPES, *keys.TYPES, Tracer, era.Device, type(jax.config), keys.Impl)
    modules = [module for name, module in sys.modules.items() if name.split(".")[0] in ("jax", "jaxlib")]
    owners = (*classes, *modules, np, pickle)
    attributes = {
        (owner.__name__, name): id(value) for owner in owners for name, value in vars(owner).items()
    }
    return attributes, dict(copyreg.dispatch_table), list(sys.meta_path)


def test_uninstall_leaves_jax_exactly_as_found():
    def switch_everything_on_and_off():
        jaxcompat.install()
        jaxcompat.legacy.install(host_copies=["trax"])
        with jaxcompat.count_transfers():
            during = snapshot()
            jaxcompat.uninstall()
        return during

    switch_everything_on_and_off()  # so that everything is imported
    before = snapshot()
    assert switch_everything_on_and_off() != before
    assert snapshot() == before


def test_switching_the_layer_on_and_off_warns_of_nothing(recwarn):
    with jaxcompat.legacy.install(as_of="0.2.28"):
        pass
    assert [str(each.message) for each in recwarn if "jaxcompat" in str(each.message)] == []


def test_a_handle_undoes_only_its_own_call():
    with jaxcompat.install():
        with jaxcompat.install():
            pass
        assert jaxcompat.is_installed()
    assert not jaxcompat.is_installed()


@pytest.mark.parametrize("install", [jaxcompat.install, jaxcompat.legacy.install], ids=["install", "legacy"])
class TestHolders:
    def test_it_stays_on_until_the_last_holder_leaves(self, install):
        with install():  # so that everything is imported
            pass
        before = snapshot()
        first, second = install(), install()
        during = snapshot()
        first.__exit__(None, None, None)
        first.__exit__(None, None, None)
        assert snapshot() == during != before
        second.__exit__(None, None, None)
        assert snapshot() == before

    def test_a_bare_call_inside_a_block_outlasts_it(self, install):
        with install():
            install()
            during = snapshot()
        assert snapshot() == during
        jaxcompat.uninstall()
        assert snapshot() != during


def test_a_block_in_another_thread_keeps_it_installed():
    entered, left, seen = threading.Event(), threading.Event(), []

    def other():
        with jaxcompat.install():
            entered.set()
            left.wait()
            seen.append(b"jaxcompat" in pickle.dumps(on_cpu()))

    thread = threading.Thread(target=other)
    with jaxcompat.install():
        thread.start()
        entered.wait()
    left.set()
    thread.join()
    assert seen == [True] and not jaxcompat.is_installed()


def test_a_stale_handle_does_not_undo_a_later_install():
    with jaxcompat.install():
        jaxcompat.uninstall()
        jaxcompat.install()
    assert jaxcompat.is_installed()


def test_someone_elses_later_patch_is_left(monkeypatch):
    monkeypatch.setattr(ARRAY, "copy", ARRAY.copy)
    with jaxcompat.install():
        ARRAY.copy = theirs = lambda self: "theirs"
    assert vars(ARRAY)["copy"] is theirs


def test_installing_from_many_threads():
    jaxcompat.install().__exit__(None, None, None)
    before, barrier = snapshot(), threading.Barrier(8)

    def install():
        barrier.wait()
        jaxcompat.install()

    threads = [threading.Thread(target=install) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert b"jaxcompat" in pickle.dumps(on_cpu())
    jaxcompat.uninstall()
    assert snapshot() == before


def test_device_array_is_for_isinstance():
    assert isinstance(on_cpu(), jaxcompat.DeviceArray)
    assert not isinstance(np.ones(1), jaxcompat.DeviceArray)


def test_importing_loads_no_library():
    code = "import sys, jaxcompat.auto, jaxcompat.lint.runner\n"
    code += "print({'jax', 'numpy', 'torch'} & set(sys.modules))"
    assert run_code(code).strip() == "set()"


@pytest.mark.parametrize("order", ["import jax, jaxcompat.auto", "import jaxcompat.auto, jax"])
def test_no_backend_is_started(order):
    code = f"""
        {order}
        import os, pickle
        os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=3"
        print(jax.device_count(), b"jaxcompat" in pickle.dumps(jax.device_put(1.0, jax.devices()[0])))
    """
    assert run_code(code).split() == ["3", "True"]


@pytest.mark.parametrize(("as_of", "on_host"), [("0.2.28", True), ("0.4.30", False), ("today", False)])
def test_only_old_code_gets_host_copies_whichever_jax_is_running(as_of, on_host):
    code = f"""
        import jaxcompat.auto, jax, numpy
        jaxcompat.legacy.install(as_of={as_of!r})
        print(type(jax.numpy.ones(2).copy()) is numpy.ndarray)
    """
    assert run_code(code).strip() == str(on_host)


@pytest.mark.parametrize("first", ["jaxcompat.copy", "import jaxcompat.testing", "import jaxcompat.serving"])
def test_jaxcompat_may_be_the_first_to_import_jax(first):
    code = f"import jaxcompat.auto, pickle; {first}; import jax\n"
    code += "print(b'jaxcompat' in pickle.dumps(jax.device_put(1.0, jax.devices()[0])))"
    assert run_code(code).strip() == "True"
