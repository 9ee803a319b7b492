"""A fix reads as if the file's maintainer had written it."""

import ast

import pytest

from tests.lint.support import fix
from tests.support import needs_today

HEAD = "import jax\nimport jax.numpy as jnp\n\nx = jnp.ones(2)\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("y = jnp.NINF", "y = -jnp.inf"),
        ("y = jnp.NINF ** 2, 1 - jnp.NINF", "y = (-jnp.inf) ** 2, 1 - -jnp.inf"),
        (
            "y = not isinstance(x, jnp.DeviceArray)",
            "y = not (isinstance(x, jax.Array) and not isinstance(x, jax.core.Tracer))",
        ),
        ("y = jax.ops.index_add(x + x, 0, 1)", "y = (x + x).at[0].add(1)"),
        ("y = jnp.take(x, 7), 'a'", "y = jnp.take(x, 7, mode='clip'), 'a'"),
        (
            "y = jnp.take(\n    x,  # why\n    7,\n)",
            'y = jnp.take(\n    x,  # why\n    7,\n    mode="clip",\n)',
        ),
        (
            "y = jax.pmap(\n    f,\n    global_arg_shapes=None,\n    axis_name=n,\n)",
            "y = jax.pmap(\n    f,\n    axis_name=n,\n)",
        ),
        ("with jax.spmd_mode('allow_all'):\n  # why\n  y = x\n  z = y", "# why\ny = x\nz = y"),
        ("f = jax.jit(lambda v: v, static_argnames='mode')", "f = jax.jit(lambda v: v)"),
    ],
)
def test_a_fix_keeps_the_layout_and_adds_only_needed_brackets(before, after):
    assert fix(f"{HEAD}{before}\n", as_of="0.3.1") == f"{HEAD}{after}\n"


def test_a_helper_is_added_once_in_the_files_style():
    uses = "def f(d):\n  return jax.device_put_sharded(x, d), jax.device_put_sharded([x], d), 'a'\n"
    fixed = fix(HEAD + uses)
    assert fixed.count("def _device_put_sharded(") == 1
    assert 'import numpy as np\n\n\ndef _device_put_sharded(shards, devices):\n  """' in fixed
    assert "'devices'" in fixed and "\n\n\nx = " in fixed
    assert fix(fixed + "jax.device_put_sharded([x], d)\n").count("def _device_put_sharded") == 1


def test_a_helper_does_not_take_a_name_that_is_in_use():
    fixed = fix(HEAD + "_safe_zip = list = None\njax.util.safe_zip(x, x)\n")
    assert (
        "def _safe_zip_(" in fixed and "builtins.list(zip(" in fixed and fixed.endswith("_safe_zip_(x, x)\n")
    )


@pytest.mark.parametrize(
    "line",
    [
        "result = some_function(jnp.take(first_argument, second_argument), {})",
        "if isinstance(a_rather_long_name, jnp.DeviceArray) and other_function({}):\n    pass",
        "results = [\n    first, jnp.take(first_argument, second_argument), other_function, {},\n]",
    ],
)
def test_a_line_that_a_fix_makes_too_long_is_wrapped(line):
    longest = max(map(len, line.format("").split("\n")))
    fixed = fix(HEAD + line.format("z" * (86 - longest)) + "\n", as_of="0.3.1")
    assert ("clip" in fixed or "Tracer" in fixed) and max(map(len, fixed.split("\n"))) <= 88
    ast.parse(fixed)


def test_the_line_length_is_the_projects(lint, tmp_path):
    code = HEAD + "some_result = jax.ops.index_add(some_array, 0, 1)\n"
    lint({"a.py": code, "pyproject.toml": "[tool.black]\nline-length = 48\n"}, "--fix", status=0)
    assert (
        tmp_path / "a.py"
    ).read_text() == HEAD + "some_result = jnp.asarray(\n    some_array\n).at[0].add(1)\n"


def test_a_name_without_a_public_successor_becomes_any_in_an_annotation():
    code = "from typing import Any\n\nfrom jax.core import MainTrace\n\n\ndef f(trace: MainTrace): ...\n"
    assert fix(code) == "from typing import Any\n\n\n\ndef f(trace: Any): ...\n"


def test_an_import_that_has_no_fix_moves_to_where_it_is_needed():
    body = 'def f():\n    """Doc."""\n{}    return loops.Scope()\n'
    statement = "from jax.experimental import loops\n"
    assert fix(statement + body.format("")) == body.format("    " + statement)


@needs_today
def test_a_move_onto_a_private_name_is_unsafe_and_is_announced(lint, tmp_path):
    code = "from jax.interpreters.batching import BatchTracer\nprint(BatchTracer)\n"
    assert "its only name now is private" in lint({"a.py": code}, "--fix").stdout
    assert (tmp_path / "a.py").read_text() == code
    warning = lint({}, "--fix", "--unsafe-fixes", status=0).stderr
    assert warning.startswith("warning: a.py: the fixes use private names") and "BatchTracer" in warning
