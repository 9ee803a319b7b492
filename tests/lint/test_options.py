"""The flags for adopting the linter, the summary, and files as people really have them."""

import json
import os

import jax
import pytest

from jaxcompat.lint.sources import discovery
from tests.support import cli

NAME = "import jax\njax.tree_map(abs, [1])\n"
COPY = "import jax.numpy as jnp\ndef start():\n    return jnp.zeros(3).copy()\n"


def test_the_summary_says_what_depends_on_the_age(lint):
    assert "1 more depends on --as-of" in lint({"a.py": COPY}, status=0).stdout
    assert "The code is for JAX 0.2.27: --as-of says 2022-01." in lint({}, "--as-of", "2022-01").stdout
    assert "requirements.txt pins JAX 0.2.28" in lint({"requirements.txt": "jax==0.2.28"}).stdout
    lint({"pyproject.toml": '[tool.jaxcompat]\nas-of = "0.4.30"'}, status=0)
    assert "--as-of: 'old' is not a JAX release" in lint({}, "--as-of", "old", status=2).stderr


def test_only_an_unsafe_fix_outgrows_the_requirement(lint, tmp_path):
    code = "from jax.core import Primitive\n"
    lint({"a.py": code, "requirements.txt": "jax>=0.3.17"}, "--fix")
    lint({}, "--fix", "--unsafe-fixes", "--target-version", "0.3.17")
    assert (tmp_path / "a.py").read_text() == code
    lint({}, "--fix", "--unsafe-fixes", status=0)


def test_an_import_that_another_module_takes_is_kept(lint, tmp_path):
    compat = "from jax.ops import index_add\ny = index_add(x, 0, 1)\n"
    lint({"compat.py": compat, "main.py": "from compat import index_add\n"}, "--fix", "--unsafe-fixes")
    assert (tmp_path / "compat.py").read_text().startswith("from jax.ops import index_add\n")


def test_a_name_that_the_tests_patch_keeps_its_spelling(lint, tmp_path):
    lint({"a.py": NAME, "test_a.py": "from unittest import mock\nmock.patch('jax.tree_map')\n"}, "--fix")
    assert (tmp_path / "a.py").read_text() == NAME


def test_as_many_are_fixed_as_were_promised(lint):
    code = "from jax.ops import index, index_add\nimport jax\n"
    code += "index_add(index_add(jax.tree_map(f, x), index[0], 1), 0, 1)\n"
    assert "5 findings in 1 file; --fix mends 5." in lint({"a.py": code}).stdout
    assert lint({}, "--fix", status=0).stdout.startswith("Fixed 5. No findings in 1 file after that.")


def test_a_failed_write_is_not_fixed(tmp_path, monkeypatch, capsys):
    from jaxcompat import cli

    def refuse(*paths):
        raise OSError(28, "No space left on device")

    (tmp_path / "a.py").write_text(NAME)
    monkeypatch.setattr(os, "replace", refuse)
    monkeypatch.setattr(cli.lint.gc, "disable", lambda: None)
    assert cli.main(["lint", "--fix", str(tmp_path)]) == 2
    output = capsys.readouterr()
    assert "a.py: cannot be written: No space" in output.err and (tmp_path / "a.py").read_text() == NAME
    assert "JC301" in output.out and "Fixed" not in output.out


def test_statistics_concise_output_and_exit_zero(lint):
    files = {"a.py": NAME + "jax.tree_leaves\njax.pmap(abs, global_arg_shapes=1)\n"}
    counts = lint(files, "--statistics", "--exit-zero", status=0).stdout.splitlines()[:-1]
    assert [line.split()[:2] for line in counts] == [["2", "JC301"], ["1", "JC305"]]
    lines = lint({}, "--output-format", "concise").stdout.splitlines()[:-1]
    assert [line.split()[0] for line in lines] == ["a.py:2:1:", "a.py:3:1:", "a.py:4:15:"]
    lint({"b.py": "def ("}, "--exit-zero", status=2)


def test_json_has_the_end_and_the_edit(lint):
    (row,) = json.loads(lint({"a.py": NAME}, "--output-format", "json").stdout)
    (edit,) = row["edits"]
    assert (row["end_line"], row["end_column"], row["imports"]) == (2, 13, [])
    assert [edit[key] for key in ("line", "column", "end_column")] == [2, 1, 13]
    assert eval(edit["text"], {"jax": jax})(abs, [-1]) == [1]


def test_exclude(lint):
    files = {"old/a.py": NAME, "pyproject.toml": '[tool.jaxcompat]\nexclude = ["old/"]'}
    lint(files, "old/a.py")
    lint({}, "old/a.py", "--force-exclude", status=0)
    lint({"b_test.py": NAME}, ".", "b_test.py", "--exclude", "*_test.py", status=0)


@pytest.mark.parametrize(
    ("comment", "status"),
    [("jaxcompat: noqa", 0), ("ruff: noqa: JC301", 0), ("flake8: noqa", 1), ("jaxcompat: noqa: JC1", 1)],
)
def test_noqa_for_a_file(lint, comment, status):
    lint({"a.py": f"# {comment}\n{NAME}"}, status=status)


def test_add_noqa(lint, tmp_path):
    code = "import jax\njax.tree_map  # noqa: B018 why\nx = jax.tree_map, \\\n    '''\n'''\n"
    assert lint({"a.py": code}, "--add-noqa", status=0).stdout.startswith("Silenced 2.")
    expected = code.replace("B018", "B018, JC301").replace("\n'''\n", "\n'''  # noqa: JC301\n")
    assert (tmp_path / "a.py").read_text() == expected


def test_a_file_name_that_is_not_text(lint, tmp_path):
    (tmp_path / os.fsdecode(b"\xff #\x1b.py")).write_text(NAME)
    (result,) = json.loads(lint({}, "--output-format", "sarif").stdout)["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "%FF%20%23%1B.py"
    assert "\x1b" not in lint({}).stdout


def test_the_rule_command():
    assert cli("rule", "jc305").stdout.startswith("## JC305: A keyword argument")
    assert "The rules: JC101" in cli("rule", "JC9", status=2).stderr


@pytest.mark.parametrize(
    "cell",
    [
        "  x = 1\n  USE",
        "r = %time USE",
        "%timeit -n 3 -r1 USE",
        "d['a'] = !ls\nUSE",
        "pip install jax\nUSE",
        ">>> USE",
        "if True:\n    !echo it's (\n    USE",
        "#@title Set-up\n%%capture\nUSE",
        "jax.jit??\nUSE",
        "await f()\nUSE",
    ],
)
def test_a_cell_that_ipython_or_colab_runs(cell):
    document = {"cells": [{"cell_type": "code", "source": cell}]}
    source = discovery.load("A.IPYNB", json.dumps(document).encode())
    assert not source.problems and "USE" in source.code and source.parse()


def test_a_file_name_stays_text_in_each_format(lint):
    names = ("[click](target).py", "e\x1b[31m.py", "::warning::x.py", "##[error]{0}.py", "a\n::error::b.py")
    files = dict.fromkeys(names, "import jax.numpy as jnp\nx = jnp.ones(2).copy()\nx[0] = 1\n")
    results = json.loads(lint(files, "--output-format", "sarif").stdout)["runs"][0]["results"]
    messages = "".join(each["message"]["text"] for each in results)
    assert r"\[click\](target)" in messages and "{{0}}" in messages
    github = lint({}, "--output-format", "github").stdout
    assert "\x1b" not in github and [line[:13] for line in github.splitlines()] == ["::error file="] * 5
    for arguments in (["--output-format", "concise"], [], ["--diff"]):
        text = lint({}, *arguments).stdout
        assert "\x1b" not in text and "##[" not in text and "\n::" not in f"\n{text}"


@pytest.mark.parametrize("given", ["project", "project/link.py"])
def test_a_fix_does_not_follow_a_link_out_of_the_given_folders(lint, tmp_path, given):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/link.py").symlink_to(tmp_path / "outside.py")
    result = lint({"outside.py": NAME}, "--fix", given, status=2)
    assert "outside the given folders" in result.stderr and (tmp_path / "outside.py").read_text() == NAME


def test_the_summary_counts_what_only_a_run_can_show(lint):
    assert "Only a run can show" in lint({"a.py": "import jax\n"}, "--as-of", "0.4.13", status=0).stdout
    assert "Only a run" not in lint({"t": '{"jaxcompat_trace": 2}\n'}, "--trace", "t", status=0).stdout
    assert "Only a run" not in lint({}, "--as-of", "today", status=0).stdout
