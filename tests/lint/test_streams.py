"""A project from before JAX 0.5 that draws random numbers gets one finding, and keeps its numbers."""

import pytest

from tests.support import cli, needs_today, python

DRAW = "import jax\n\n\ndef draw():\n    return jax.random.permutation(jax.random.PRNGKey(7), 6).tolist()\n"
OPTION = "jax_threefry_partitionable"
PROJECTS = {
    "scripts": (
        {"model.py": DRAW, "a.py": "import model\n", "b.py": "import model\n", "c.py": ""},
        ["a.py", "b.py"],
    ),
    "package": (
        {"p/__init__.py": "from p import m\n", "p/m.py": DRAW, "a.py": "import p\n"},
        ["p/__init__.py"],
    ),
    "no inner __init__": (
        {"p/__init__.py": "from p._src import m\n", "p/_src/m.py": DRAW},
        ["p/__init__.py"],
    ),
    "draws on import": ({"m.py": DRAW + "jax.random.split(0)\n", "a.py": "import m\n"}, ["m.py", "a.py"]),
    "empty __init__": ({"p/__init__.py": "", "p/m.py": DRAW, "p/n.py": DRAW}, ["p/m.py", "p/n.py"]),
}


@pytest.mark.parametrize("name", PROJECTS)
def test_one_finding_and_a_fix_at_each_entry_point(lint, tmp_path, name):
    files, entries = PROJECTS[name]
    assert lint(files, "--as-of", "0.4.30", "--fix").stdout.count("JC403") == 1
    assert lint({}, "--as-of", "0.4.30", "--fix", "--unsafe-fixes", status=0).stdout.startswith("Fixed 1.")
    assert [path for path in files if OPTION in (tmp_path / path).read_text()] == entries


@needs_today
def test_the_fixed_program_draws_the_old_numbers(lint, tmp_path):
    code = DRAW.replace("jax.random.PRNGKey(7)", "jax.random.split(jax.random.PRNGKey(7), 4)[1]")
    lint(
        {"a.py": code + "print(draw())\n", "requirements.txt": "jax==0.4.30"},
        "--fix",
        "--unsafe-fixes",
        status=0,
    )
    assert python("a.py", cwd=tmp_path).stdout == "[3, 0, 5, 2, 4, 1]\n"  # as on JAX 0.4.30


@needs_today
def test_a_trace_shows_that_a_script_draws_through_a_library(lint, tmp_path):
    lint({"site/drawing.py": DRAW, "app/a.py": "import drawing\ndrawing.draw()\n"}, "app", status=0)
    cli("run", "--as-of", "0.4.30", "--trace", "t", "app/a.py", cwd=tmp_path, env={"PYTHONPATH": "site"})
    assert lint({}, "--trace", "t", "app").stdout.startswith("app/a.py:2:1: JC403")


def test_only_old_code_that_has_not_chosen_is_reported(lint):
    assert "1 more depends on --as-of" in lint({"a.py": DRAW}, status=0).stdout
    lint({}, "--as-of", "0.5.0", status=0)
    lint({"b.py": f"import jax\njax.config.update('{OPTION}', True)\n"}, "--as-of", "0.4.30", status=0)
