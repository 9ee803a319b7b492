"""The private routes are live where JAX has them, exact, and replaced by public ones where it has not."""

import copy
import logging
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import jaxcompat
from jaxcompat import testing
from jaxcompat._jax import context, era, fast_paths, samples, slow_paths
from tests.support import CPUS, GRID, PICKLES, on_cpu, run_code, sharded

if not samples.HAS_SHARDINGS:
    pytest.skip("this JAX has no fast paths", allow_module_level=True)
from jaxcompat._jax import copy_programs

pytestmark = pytest.mark.filterwarnings("ignore:.*since x64 is off")
FIRST_RELEASES = {"rewrap": (0, 4, 13), "putter": (0, 4, 13), "copy": (0, 6), "executor": (0, 6)}
needs_programs = pytest.mark.skipif(fast_paths.executor is None, reason="this JAX has no compiled copies")


@pytest.fixture(autouse=True)
def _forget_earlier_copies():
    copy_programs._recent.clear()


def await_compiling():
    for thread in threading.enumerate():
        if thread.name == copy_programs.THREAD_NAME:
            thread.join()


def get_a_program(tree):
    for _ in range(copy_programs.COPIES_BEFORE_COMPILING):
        jaxcompat.copy(tree)
    await_compiling()


def many(count=64, place=on_cpu):
    return [place(GRID + index) for index in range(count)]


def forbid(*arguments):
    pytest.fail("a slower route was taken")


@pytest.mark.parametrize("path", FIRST_RELEASES)
def test_each_is_live_on_the_releases_that_have_it(backend, path, caplog, monkeypatch):
    if jax.__version_info__ < FIRST_RELEASES[path]:
        pytest.skip("this JAX lacks it")
    real, results = getattr(fast_paths, path), []
    monkeypatch.setattr(fast_paths, path, lambda *args: results.append(real(*args)) or results[-1])
    monkeypatch.setattr(slow_paths, "build", forbid)
    era.builder.cache_clear()
    with caplog.at_level(logging.INFO, "jaxcompat"):
        tree = jaxcompat.to_device([GRID.astype(jnp.bfloat16) for _ in range(64)], jax.devices(backend)[0])
        get_a_program(tree)
        jaxcompat.to_host(jaxcompat.copy(tree))
    assert results and all(result is not None for result in results) and not caplog.records


def changed(*arguments):
    raise TypeError("incompatible function arguments")


@pytest.mark.parametrize("replacement", [None, changed])
@pytest.mark.parametrize(
    "paths", [["copy"], ["putter"], ["rewrap"], ["copy", "putter", "rewrap"]], ids="+".join
)
@given(data=st.data())
def test_the_contract_holds_without_a_fast_path(backend, exact_copies, paths, replacement, data):
    if replacement and not slow_paths.CAN_REFUSE_ALIAS:
        pytest.skip("an old JAX's private calls can no longer change")
    with pytest.MonkeyPatch.context() as patch:
        for path in paths:
            patch.setattr(fast_paths, path, replacement)
        era.builder.cache_clear()
        for operation in (copy.deepcopy, PICKLES["dumps-loads"]):
            testing.assert_contract(operation, data.draw(testing.arrays(backend)))
    era.builder.cache_clear()


@pytest.mark.parametrize(
    ("replacement", "reason"),
    [(changed, "incompatible function arguments"), (lambda arrays: arrays, "no exact and independent copy")],
)
def test_a_fast_path_that_has_changed_is_dropped_and_says_why(replacement, reason, monkeypatch, caplog):
    monkeypatch.setattr(fast_paths, "copy", replacement)
    monkeypatch.setattr("jaxcompat._jax.array_copies._proven_paths", set())
    with caplog.at_level(logging.INFO, "jaxcompat"):
        testing.assert_contract(jaxcompat.copy, sharded())
    assert fast_paths.copy is None and "'copy' is off" in caplog.text and reason in caplog.text


@pytest.mark.parametrize("has_fast_path", [True, False])
@pytest.mark.parametrize("size", [3, 1 << 20])
def test_copies_need_no_buffer_pointer(has_fast_path, size, monkeypatch):
    def refuse(self):
        raise RuntimeError("This backend has no buffer pointers.")

    expected = fast_paths.copy if has_fast_path else None
    monkeypatch.setattr(era.ARRAY_TYPES[0], "unsafe_buffer_pointer", refuse)
    monkeypatch.setattr(fast_paths, "copy", expected)
    monkeypatch.setattr("jaxcompat._jax.array_copies._proven_paths", set())
    testing.assert_contract(jaxcompat.copy, on_cpu(np.ones(size, "float32")))
    assert fast_paths.copy is expected


def test_a_batch_may_mix_backends(backend):
    tree = [on_cpu(), jax.device_put(GRID, jax.devices(backend)[-1]), sharded()]
    testing.assert_contract(jaxcompat.copy, tree, on_device=True)


@needs_programs
class TestCompiledCopies:
    def test_every_dtype_keeps_its_bits(self, backend, monkeypatch):
        device = jax.devices(backend)[-1]

        @settings(max_examples=2, phases=[Phase.generate])
        @given(data=st.data())
        def holds(data):
            values = [
                data.draw(testing.host_arrays(dtype, (2, 4))) for dtype in samples.dtypes_on(device)
            ] * 4
            tree = [samples.uncommitted(value, device) for value in values]
            tree += jax.device_put([GRID, 2.5, jax.random.key(0)], device)
            get_a_program(tree)
            with monkeypatch.context() as patch:
                patch.setattr(fast_paths, "copy", forbid)
                testing.assert_contract(jaxcompat.copy, tree, on_device=True)

        holds()

    @pytest.mark.parametrize("explicit", [False, True])
    def test_sharded_arrays_inside_any_transformation(self, explicit, monkeypatch):
        specs = [(), ("x",), (None, ("y", "x"))] * 22
        tree = [
            sharded(GRID + i, spec, (4, 2), CPUS[::-1], explicit=explicit) for i, spec in enumerate(specs)
        ]
        get_a_program(tree)
        monkeypatch.setattr(fast_paths, "copy", forbid)
        results = []
        jax.jit(jax.vmap(lambda _: results.append(jaxcompat.copy(tree))))(jnp.ones(2))
        with context.set_mesh(sharded().sharding.mesh), jax.transfer_guard("disallow_explicit"):
            results.append(jaxcompat.copy(tree))
        testing.assert_same(results, [tree, tree])
        testing.assert_independent(results, tree)

    @pytest.mark.parametrize(
        "other",
        [
            lambda: on_cpu(index=1),
            lambda: on_cpu(GRID.astype("int32")),
            lambda: on_cpu(GRID.reshape(4, 16)),
            lambda: samples.uncommitted(GRID, CPUS[0]),
            lambda: on_cpu(GRID[:0]),
            lambda: jax.device_put(GRID, era.single(CPUS[0], *samples.special_memories(CPUS[0])[:1])),
            lambda: jax.pmap(abs, devices=CPUS[:1])(GRID[:1]),
        ],
    )
    def test_a_tree_that_differs_in_one_leaf_does_not_get_the_same_program(self, other):
        get_a_program(many())
        tree = [*many(63), other()]
        testing.assert_same(jaxcompat.copy(tree), tree)
        get_a_program(tree)
        testing.assert_contract(jaxcompat.copy, tree, on_device=True)

    def test_a_long_list_keeps_its_order_over_several_programs(self, monkeypatch):
        tree = many(copy_programs.ARRAYS_PER_PROGRAM + 1)
        get_a_program(tree)
        monkeypatch.setattr(fast_paths, "copy", forbid)
        testing.assert_same(jaxcompat.copy(tree), tree)

    def test_a_program_that_fails_is_dropped_and_says_why(self, caplog):
        def fail(arrays):
            raise RuntimeError("XLA refuses")

        tree = many()
        get_a_program(tree)
        copy_programs._recent[0].copier = fail
        with caplog.at_level(logging.INFO, "jaxcompat"):
            testing.assert_same([jaxcompat.copy(tree), jaxcompat.copy(tree)], [tree, tree])
        assert caplog.text.count("XLA refuses") == 1

    def test_no_copy_waits_for_the_compiler(self, monkeypatch):
        release, real = threading.Event(), copy_programs._Candidate.compile
        monkeypatch.setattr(copy_programs._Candidate, "compile", lambda self: release.wait(60) and real(self))
        tree = many()
        results = [jaxcompat.copy(tree) for _ in range(2 * copy_programs.COPIES_BEFORE_COMPILING)]
        assert copy_programs._recent[0].copier is None
        release.set()
        await_compiling()
        assert copy_programs._recent[0].copier is not None
        testing.assert_same(results[-1], tree)

    def test_compiling_stops_when_the_process_ends(self):
        code = """
            import atexit, jax, numpy as np
            begun, finished = [], []
            atexit.register(lambda: print(len(begun), len(finished)))  # runs after jaxcompat's handler
            import jaxcompat
            from jaxcompat._jax import copy_programs
            real = copy_programs._compile
            copy_programs._compile = lambda *args: (begun.append(1), real(*args), finished.append(1))[1]
            tree = [jax.device_put(np.ones(size + 1)) for size in range(10 * 128)]
            while not begun:
                jaxcompat.copy(tree)
        """
        begun, finished = map(int, run_code(code).split())
        assert begun == finished < 10
