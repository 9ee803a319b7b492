"""Which names come back, for whom, and with what warning."""

import importlib
import inspect
import pickle
import sys

import jax
import pytest

import jaxcompat
from jaxcompat._history import additions, catalogue, tables
from jaxcompat.legacy._gone import GoneError
from tests.legacy.support import RUNNING, places, run
from tests.support import cli, needs_today, on_cpu, run_code

pytestmark = [
    pytest.mark.usefixtures("compatibility_layer"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning"),
]
# These need TensorFlow, an accelerator or other packages.
APART = ("jax2tf", "pallas", "mosaic", "serialization", "tools", "collect_profile", "test_util", "djax")
# A package that became a module, a module that became a function, and names whose value is None.
APART += ("checkify_impl", "export.export.", "newaxis", "cuda_path")


def works(value):
    return type(value).__name__ != "_Gone"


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
            "from jax.core import MapPrimitive; MapPrimitive('mapped')",
            "jax.core.MapPrimitive is gone.* 0.5.3.*internal",
        ),
        ("from jax import shapecheck; shapecheck(abs)", "shapecheck is gone.*eval_shape"),
        ("from jax import mask; mask(abs)", "mask is gone.*jnp.where"),
        (
            "from jax.lib import xla_client; xla_client.XlaBuilder('b')",
            "XlaBuilder is gone.*register_lowering",
        ),
    ],
)
def test_what_is_gone_can_be_imported_and_says_so_when_used(code, says):
    assert "not used" in str(run(code.partition(";")[0] + "; jax.mask")[1][-1].message)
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
def test_a_current_library_that_asks_what_jax_has_is_told_the_truth(code):
    jaxcompat.legacy.install(as_of={"library": "today"})
    assert run(code, "library.part") == ("new", [])


@needs_today
def test_a_library_gets_the_answers_of_its_time():
    jaxcompat.legacy.install(as_of={"first": "0.2.28", "second": "0.4.30", "third": "today"})
    code = "result = [hasattr(jax, name) for name in ('tree_multimap', 'tree_map', 'spmd_mode')]"
    assert [run(code, f"{name}.part")[0] for name in ("first", "second", "third")] == [
        [True, True, False],
        [False, True, True],
        [False, False, False],
    ]


@needs_today
@pytest.mark.parametrize(
    "module", ["jax.linear_util", "jax.experimental.host_callback", "jax._src.device_array"]
)
def test_a_module_that_old_code_imported_stays_hidden_from_current_code(module):
    jaxcompat.legacy.install(as_of={"first": "0.2.28", "fresh": "today"})
    first, _ = run(f"import {module} as result; getattr(result, 'wrap_init', None)", "first")
    with pytest.raises(ImportError):
        run(f"import {module}", "fresh")
    assert (
        run("result = hasattr(jax, 'linear_util') or hasattr(jax.experimental, 'host_callback')", "fresh")[0]
        is False
    )
    assert run(f"import {module} as result", "first")[0] is first
    assert pickle.loads(pickle.dumps(first)) is first


@needs_today
def test_a_warning_comes_once_for_each_name_and_package():
    jaxcompat.legacy.install(as_of={"first": "0.2.28", "second": "0.2.28"})
    code = "for _ in range(3):\n    jax.tree_map\n    jax.tree_multimap\njax.tree_map"
    assert [places(run(code, name)[1]) for name in ("first.a", "first.b", "second")] == [
        [("user.py", 2), ("user.py", 3)],
        [],
        [("user.py", 2), ("user.py", 3)],
    ]


@needs_today
def test_jax_sees_itself_as_it_is():
    for name in ("jax.tree_map", "x.to_py", "jax.config.FLAGS", "np.float_"):
        with pytest.raises(AttributeError):
            run(name, "jax._src.part")


@needs_today
def test_uninstall_removes_names_and_modules_and_keeps_exact_copies():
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


@needs_today
def test_the_number_of_jaxlibs_extension_is_past_every_old_one():
    # JAX 0.4.30 had 271.
    code = "result = jax._src.lib.xla_extension_version, jax._src.lib._xla_extension_version"
    assert min(run(code)[0]) >= 271
