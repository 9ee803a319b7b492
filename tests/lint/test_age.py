"""The age of the code decides what a copy meant."""

import pytest

from jaxcompat._dating import pins
from jaxcompat._history import versions
from jaxcompat.lint.facts import age
from tests.lint.support import PRELUDE, fix, lint

OLD, NEW = "0.2.28", "0.4.30"


def confidence(code, as_of):
    found = [each for each in lint(PRELUDE + code, "possible", as_of=as_of) if each.code.startswith("JC1")]
    return str(max(each.confidence for each in found)) if found else None


@pytest.mark.parametrize(
    ("code", "if_old", "if_unknown", "if_new"),
    [
        ("jnp.ones(2).copy()[0] = 1", "certain", "certain", "certain"),
        ("def f():\n    return jnp.ones(2).copy()", "certain", "possible", None),
        ("import scipy\nscipy.linalg.norm(jnp.ones(2).copy())", "certain", "likely", None),
        ("isinstance(jnp.ones(2).copy(), np.ndarray)", "certain", "likely", None),
        ("def f(x):\n    return x.copy()", "likely", "possible", None),
        ("def to_numpy(array_np):\n    return array_np.copy()", "likely", "possible", None),
        ("def f():\n    return copy.deepcopy(jnp.ones(2))", "likely", "possible", None),
        (
            "def f(x):\n    if isinstance(x, jax.core.Tracer):\n        return x\n"
            "    if isinstance(x, jnp.ndarray):\n        return x.copy()",
            *("certain", "possible", None),
        ),
        ("jnp.sum(jnp.ones(2).copy())", None, None, None),
        ("@jax.jit\ndef f(x):\n    return x.copy()", None, None, None),
        ("def f(x):\n    y = x.copy()\n    y[0] = 1", None, None, None),
        ("def f(x):\n    y = x.copy()\n    y.update(a=1)\n    return y", None, None, None),
        ("def f():\n    return np.ones(2).copy()", None, None, None),
    ],
)
def test_what_each_age_reports(code, if_old, if_unknown, if_new):
    assert [confidence(code, as_of) for as_of in (OLD, None, NEW)] == [if_old, if_unknown, if_new]


def test_the_method_changed_before_the_functions_did():
    code = f"{PRELUDE}def f():\n    x = jnp.ones(2)\n    return x.copy(), copy.copy(x)\n"
    assert [each.code for each in lint(code, as_of="0.3.10")] == ["JC102"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("jax.ops.index_update", "certain"),
        ("jax.Array", None),
        ("jax.ops.index_update, jax.Array", None),  # half migrated, so at least as new as jax.Array
        ("try:\n    jax.Array\nexcept AttributeError:\n    pass", "possible"),
    ],
)
def test_names_tell_the_age(names, expected):
    assert confidence(f"{names}\ndef f():\n    return jnp.ones(2).copy()", None) == expected


def test_fixing_the_names_does_not_hide_the_copies():
    code = f"{PRELUDE}def f():\n    return jax.ops.index_add(jnp.ones(2), 0, jax.tree_map(abs, 1)).copy()\n"
    assert ".copy()" not in fix(code)


def test_a_tree_is_converted_once():
    code = f"{PRELUDE}def f(x: jax.Array, file):\n    pickle.dump([x], file)\n    return pickle.load(file)\n"
    assert fix(code, as_of=OLD).count("_leaves(pickle") == 1


def test_words_in_comments_hide_nothing():
    code = "# donate, enable_x64\njnp.ones(2).copy().astype('float64')"
    assert confidence(code, NEW) == "certain"
    assert confidence(f"jax.config.update('jax_enable_x64', True)\n{code}", NEW) is None


@pytest.mark.parametrize(
    ("name", "text", "is_old", "oldest"),
    [
        ("requirements.txt", "jaxlib==0.1.75\njax[cpu] == 0.2.28  # pinned", True, "0.2.28"),
        ("requirements-dev.txt", "# jax==0.2.28\njax>=0.4.30", False, "0.4.30"),
        ("requirements.txt", "jax>=0.2.20", None, "0.2.20"),
        ("setup.py", "setup(install_requires=['jax>=0.2.13,<0.3'])", True, "0.2.13"),
        ("pyproject.toml", '[tool.poetry.dependencies]\njax = "^0.2.21"', True, "0.2.21"),
        ("environment.yml", "dependencies:\n  - jax=0.2.25", True, "0.2.25"),
        ("uv.lock", '[[package]]\nname = "jax"\nversion = "0.6.2"', False, "0.6.2"),
        ("pyproject.toml", "not toml [", None, None),
    ],
)
def test_requirements_tell_the_age_and_the_target(tmp_path, name, text, is_old, oldest):
    (tmp_path / name).write_text(text)
    requirements = pins.project_of(str(tmp_path / "src")).requirements
    assert age.settle(pins.evidence(requirements), versions.NEWEST).is_before(age.METHOD_CHANGED) is is_old
    assert age.oldest_required(requirements) == (oldest and versions.of(oldest))
