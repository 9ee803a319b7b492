"""Which names come back, for whom, and with what warning."""

import importlib
import inspect
import pickle
import sys
from pathlib import Path

import jax
import pytest

import jaxcompat
from jaxcompat._history import additions, catalogue, tables
from jaxcompat.legacy._gone import GoneError
from tests.legacy.support import RUNNING, places, run
from tests.support import cli, needs_today, on_cpu, run_code

pytestmark = [
    pytest.mark.usefixtures("drop_in"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning"),
]
FIRST_RELEASE = Path(__file__).with_name("names_of_0_1.txt").read_text().split()
# These need TensorFlow, an accelerator or other packages.
APART = ("jax2tf", "pallas", "mosaic", "serialization", "tools", "collect_profile", "test_util", "djax")
# A package that became a module, a module that became a function, and names whose value is None.
APART += ("checkify_impl", "export.export.", "newaxis", "cuda_path")


def works(value):
    return type(value).__name__ != "_Gone"


@needs_today
@pytest.mark.parametrize("name", FIRST_RELEASE)
def test_each_name_of_the_first_release_works_and_warns_unless_jax_has_it(name):
    module, _, member = name.rpartition(".")
    code = f"from {module} import {member} as result"
    result, caught = run(code)
    jaxcompat.uninstall()
    try:
        is_stock = run(code)[0] is result
    except (ImportError, AttributeError):
        is_stock = False
    assert works(result) and places(caught) == ([] if is_stock else [("user.py", 1)])


@needs_today
def test_every_public_name_that_the_history_calls_restored_is():
    entries = (catalogue.lookup(row[0]) for row in tables.rows("names", "jax.") if "._" not in row[0])
    wanted = [
        entry
        for entry in entries
        if entry.removed_by(RUNNING) and not any(word in entry.name for word in APART)
    ]
    failures = []
    for entry in filter(additions.is_restored, wanted):
        module, _, member = entry.name.rpartition(".")
        try:
            assert works(getattr(importlib.import_module(module), member))
        except (AssertionError, AttributeError, ImportError):
            failures.append(entry.name)
    assert len(wanted) > 3000 and failures == []


@needs_today
@pytest.mark.parametrize(
    ("code", "says"),
    [
        (
            "from jax.core import new_main; new_main(object)",
            "jax.core.new_main is gone.* 0.4.35.*set_current_trace",
        ),
        ("from jax.experimental.maps import xmap; xmap(abs)", "xmap is gone.* 0.4.30.*shard_map"),
        ("from jax.experimental import loops; loops.Scope()", "Scope is gone.*scan"),
        ("from jax.lib import xla_client; xla_client.ops.Add", "ops is gone.*register_lowering"),
    ],
)
def test_what_is_gone_can_be_imported_and_says_so_when_used(code, says):
    assert "not used" in str(run(code.partition(";")[0] + "; jax.soft_pmap")[1][-1].message)
    with pytest.raises(GoneError, match=says):
        run(code)


@needs_today
@pytest.mark.parametrize(
    "code",
    [
        "result = 'old' if hasattr(jax, 'tree_map') else 'new'",
        "result = getattr(jax.core, 'Primitive', 'new')",
        "result = getattr(np, 'float_', 'new')",
        "try:\n    from jax import linear_util as result\nexcept ImportError:\n    result = 'new'",
        "try:\n    result = float(x[:1])\nexcept TypeError:\n    result = 'new'",
        "import importlib.util\nresult = importlib.util.find_spec('jax.experimental.maps') or 'new'",
    ],
)
def test_a_library_that_asks_what_jax_has_is_told_the_truth(code):
    assert run(code, "library.part") == ("new", [])


@needs_today
def test_a_library_that_has_shown_its_age_gets_the_answers_of_its_time():
    assert run("jax.tree_multimap\nresult = hasattr(jax, 'tree_map')", "library.part")[0] is True
    assert run("result = hasattr(jax, 'tree_map')", "other.part")[0] is False


@needs_today
def test_jax_sees_itself_as_it_is():
    for name in ("jax.tree_map", "x.to_py", "jax.config.FLAGS", "np.float_"):
        with pytest.raises(AttributeError):
            run(name, "jax._src.part")


@needs_today
def test_uninstall_removes_names_and_modules_and_keeps_the_shim():
    clip = jax.numpy.clip
    run("import jax.experimental.host_callback")
    jaxcompat.legacy.uninstall()
    assert not hasattr(jax, "tree_map") and not hasattr(on_cpu(), "to_py") and jaxcompat.is_installed()
    assert not hasattr(jax.experimental, "host_callback") and jax.numpy.clip is not clip
    for module in ("jax.config", "jax.experimental.host_callback"):
        with pytest.raises(ImportError):
            importlib.import_module(module)


@needs_today
def test_wrapped_functions_pass_for_jax_s_own():
    assert all(
        isinstance(getattr(jax.numpy, name), jax.numpy.ufunc) for name in ("add", "logaddexp", "maximum")
    )
    for function in (jax.numpy.clip, jax.numpy.square, jax.tree_util.tree_map, jax.jit):
        assert pickle.loads(pickle.dumps(function)) is function and function.__doc__
    assert "max" in inspect.signature(jax.numpy.clip).parameters and jax.numpy.square.lower(1.0)


DRAW = "jax.random.normal(jax.random.PRNGKey(0))"


@needs_today
@pytest.mark.parametrize(
    ("code", "as_of", "count"),
    [
        (f"jnp.product; {DRAW}; {DRAW}", None, 1),
        (f"{DRAW}; jnp.product; jax.tree_multimap", None, 1),
        ("jnp.product; jax.random.PRNGKey(0)", None, 0),
        (f"jax.tree_map; {DRAW}", None, 0),
        (f"jnp.product; {DRAW}", "0.4.13", 0),
    ],
)
def test_a_program_from_before_the_streams_changed_is_told_once(code, as_of, count):
    with jaxcompat.legacy.install(as_of=as_of):
        notices = [str(each.message) for each in run(code)[1] if each.category is UserWarning]
    assert len(notices) == count and all("--as-of 0.4." in notice for notice in notices)


@pytest.mark.parametrize("as_of", ["banana", "0.1.0", "9.9.9", "2019", "2022-13", "", 0.3])
def test_an_unknown_release_is_refused_and_nothing_is_installed(as_of):
    jaxcompat.uninstall()
    with pytest.raises(ValueError, match="not a JAX release or a date"):
        jaxcompat.legacy.install(as_of=as_of)
    assert not any(type(finder).__module__.startswith("jaxcompat") for finder in sys.meta_path)


def test_the_environment_and_the_command_choose_the_release(tmp_path):
    code = "import jax; print(type(jax.numpy.ones(1).copy()).__name__)"
    assert run_code(f"import jaxcompat.auto; {code}", env={"JAXCOMPAT_AS_OF": "2022-02"}) == "ndarray\n"
    (tmp_path / "old.py").write_text(code)
    assert cli("run", "--as-of", "0.2.28", tmp_path / "old.py").stdout == "ndarray\n"
    assert "banana" in cli("run", "--as-of", "banana", tmp_path / "old.py", status=2).stderr
