"""Packages of different dates in one process."""

import inspect
import os
import pickle
import sys

import jax
import jax.numpy as jnp
import pytest

import jaxcompat
from tests.dating.support import install, write
from tests.support import cli, needs_today, run_code

pytestmark = [needs_today, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
OLD, NEW = 0.4185, 0.9477
DRAW = "round(float(jax.random.uniform(jax.random.PRNGKey(0))), 4)"
FACTS = """
    import copy, jax, jax.numpy as jnp
    def refuses(call):
        try:
            call()
        except (TypeError, ValueError):
            return True
        return False
    def facts():
        x = jnp.ones(1)
        return {
            "take": str(jnp.take(jnp.arange(3.0), jnp.array([5])).tolist()),
            "mapped": str(jax.vmap(jnp.take, (None, 0))(jnp.arange(3.0), jnp.array([5])).tolist()),
            "copy": type(copy.deepcopy([x])[0]).__name__,
            "names": (hasattr(jax, "tree_multimap"), hasattr(x, "to_py"), hasattr(jax.config, "FLAGS")),
            "float": refuses(lambda: float(x)),
            "none": refuses(lambda: jnp.array([1.0, None])),
            "keyword": refuses(lambda: jnp.where(x > 0, x=x, y=x)),
        }
"""


@pytest.fixture
def libraries(tmp_path, monkeypatch):
    pins = {"aged": "jax==0.2.28", "fresh": f"jax>={jax.__version__}", "quiet": "jax"}
    for name, pin in pins.items():
        install(tmp_path, name, FACTS, [pin])
    install(tmp_path, "plain", "import copy\ndef clone(x): return copy.deepcopy(x)", [])
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in (*pins, "plain"):
        sys.modules.pop(name, None)


def test_each_library_sees_the_jax_of_its_date(libraries):
    import fresh

    stock = fresh.facts()
    with jaxcompat.legacy.install():
        import aged
        import quiet

        assert aged.facts() == {
            "take": "[2.0]",
            "mapped": "[2.0]",
            "copy": "ndarray",
            "names": (True, True, True),
            **dict.fromkeys(("float", "none", "keyword"), False),
        }
        assert quiet.facts() == {**stock, "float": False, "keyword": False}
        assert fresh.facts() == stock
        with jaxcompat.legacy.install(as_of="0.2.28"):
            assert (fresh.facts(), quiet.facts()) == (stock, aged.facts())
    assert aged.facts() == stock


def test_a_library_without_jax_acts_for_its_caller(libraries):
    import plain

    for as_of, kind in (("0.2.28", "ndarray"), ("today", type(jnp.ones(1)).__name__)):
        with jaxcompat.legacy.install(as_of=as_of):
            assert type(plain.clone(jnp.ones(1))).__name__ == kind


def test_a_wrapper_is_in_place_only_while_loaded_code_needs_it(libraries):
    take = jnp.take
    with jaxcompat.legacy.install(as_of="today"):
        assert jnp.take is take
        import aged  # noqa: F401

        assert jnp.take is not take
        assert inspect.getfullargspec(jnp.take) == inspect.getfullargspec(take)
        assert inspect.signature(jnp.take) == inspect.signature(take)
        for function in (take, jnp.take):
            data = pickle.dumps(function)
            assert pickle.loads(data) is function and b"jaxcompat" not in data
    assert jnp.take is take and take.__module__ == "jax.numpy"


def test_blocks_end_in_any_order_and_leave_the_environment_as_it_was():
    environment = dict(os.environ)
    first, second, third = (jaxcompat.legacy.install(as_of=date) for date in ("0.3.17", "today", "0.4.13"))
    draws = [eval(DRAW)]
    for handle in (first, third, second):
        handle.close()
        draws.append(eval(DRAW))
    assert draws == [OLD, OLD, NEW, NEW] and dict(os.environ) == environment


def test_an_option_that_the_program_sets_wins():
    jaxcompat.legacy.install()
    jax.config.update("jax_threefry_partitionable", True)
    with jaxcompat.legacy.install(as_of="0.4.13"):
        assert eval(DRAW) == NEW


def test_run_says_once_that_it_dated_the_program_and_workers_agree(tmp_path):
    write(tmp_path / "worker.py", f"import jax; print({DRAW})")
    source = f"""
        import collections, subprocess, sys
        print(collections.Mapping.__name__, "jax" in sys.modules)
        import jax
        print({DRAW}, flush=True)
        subprocess.run([sys.executable, "worker.py"])
        jax.tree_multimap
    """
    done = cli("run", write(tmp_path / "main.py", source), cwd=tmp_path)
    assert done.stdout.split() == ["Mapping", "False", str(OLD), str(OLD)]
    (line,) = (line for line in done.stderr.splitlines() if line.startswith("jaxcompat: "))
    assert "0.3.15" in line and "jax.tree_multimap" in line


def test_a_keyword_that_jax_took_only_with_its_default_works_for_any_old_package():
    with jaxcompat.legacy.install(as_of="0.4.30"):
        assert jax.checkpoint(jnp.negative, concrete=False)(1.0) == -1


def test_a_restored_function_can_be_pickled():
    with jaxcompat.legacy.install(as_of="0.2.28"):
        assert pickle.loads(pickle.dumps(jax.ops.index_add)) is jax.ops.index_add


def test_an_old_library_may_be_the_one_that_imports_jax(tmp_path):
    (tmp_path / "elder.py").write_text("import jax.numpy as jnp\nresult = jnp.take(jnp.arange(3), 7)\n")
    code = f"""
        import sys, jaxcompat
        sys.path.insert(0, {str(tmp_path)!r})
        jaxcompat.legacy.install(as_of={{"elder": "0.2.28"}})
        import elder
        assert elder.result == 2
    """
    run_code(code)
