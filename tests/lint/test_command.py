"""`jaxcompat lint` as a user meets it."""

import json
import os
import pty
import shutil
import stat
import subprocess
import sys

import jax.numpy as jnp
import pytest

from jaxcompat.lint.sources import source
from tests.lint.support import programs
from tests.support import ROOT, cli, environment, needs_today, python

BAD = "import jax.numpy as jnp\ny = jnp.ones(2).copy()\ny[0] = 1\n"
FIXED = "import jax.numpy as jnp\nimport numpy as np\ny = np.array(jnp.ones(2))\ny[0] = 1\n"


@pytest.fixture
def found(lint):
    def run(files, *arguments, fields=("path", "line", "code"), status=1):
        rows = json.loads(lint(files, "--output-format", "json", *arguments, status=status).stdout)
        return [tuple(row[field] for field in fields) for row in rows]

    return run


def test_text_shows_the_site_the_use_and_the_remedy(lint):
    first, site, use, summary = lint({"a.py": BAD}).stdout.splitlines()
    assert first.startswith("a.py:2:5: JC101 [certain]") and first.endswith("Write np.array(x).")
    assert "2 | y = jnp.ones(2).copy()" in site and "3 | y[0] = 1" in use
    assert summary.startswith("1 finding in 1 file; --fix mends 1. Checked against JAX 0.")


def test_github_and_sarif(lint):
    assert lint({"a,b.py": BAD}, "--output-format", "github").stdout.startswith(
        "::error file=a%2Cb.py,line=2,col=5,"
    )
    (result,) = json.loads(lint({}, "--output-format", "sarif").stdout)["runs"][0]["results"]
    assert (
        result["ruleId"] == "JC101" and result["locations"][0]["physicalLocation"]["region"]["startLine"] == 2
    )


def test_diff_writes_nothing_and_fix_keeps_the_mode(lint, tmp_path):
    assert "+y = np.array(jnp.ones(2))\n" in lint({"a.py": BAD}, "--diff").stdout
    assert (tmp_path / "a.py").read_text() == BAD
    (tmp_path / "a.py").chmod(0o751)
    lint({}, "--fix", status=0)
    assert (tmp_path / "a.py").read_text() == FIXED and stat.S_IMODE(
        (tmp_path / "a.py").stat().st_mode
    ) == 0o751
    assert os.listdir(tmp_path) == ["a.py"]


def test_standard_input(lint):
    assert lint({}, "-", "--stdin-filename", "b.py", input=BAD).stdout.startswith("b.py:2:5")
    assert lint({}, "-", "--fix", input=BAD, status=0).stdout == FIXED
    assert lint({}, "-", "--fix", input="pass\n", status=0).stdout == "pass\n"


@pytest.mark.skipif(not shutil.which("git"), reason="git is the reference")
def test_gitignore_is_read_as_git_reads_it(found, tmp_path):
    names = [
        "a.py",
        "gen_1.py",
        "gen_keep.py",
        "out/b.py",
        "src/out/c.py",
        "src/top.py",
        "top.py",
        "src/x/deep/d.py",
    ]
    names += ["src/x/e.py", "src/local.py", "lib/f1.py", "lib/fa.py", "docs/g.py", "docs/in/h.py", "#odd.py"]
    rules = "gen_*.py\n!gen_keep.py\nout/\n!out/b.py\n/top.py\nsrc/**/deep\n"
    rules += "lib/f[0-9].py \ndocs/**\n!docs/g.py\n\\#odd.py\n"
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    ours = found(
        {**dict.fromkeys(names, BAD), ".gitignore": rules, "src/.gitignore": "local.py\r\n"}, fields=["path"]
    )
    listing = subprocess.check_output(
        ["git", "ls-files", "-o", "--exclude-standard", "*.py"], cwd=tmp_path, text=True
    )
    assert sorted(path for (path,) in ours) == listing.split() != []
    assert found({}, "src", fields=["path"]) == [("src/top.py",), ("src/x/e.py",)]
    assert found({}, "gen_1.py", "out", fields=["path"]) == [("gen_1.py",), ("out/b.py",)]


@pytest.mark.parametrize(
    ("comment", "silenced"),
    [
        ("# noqa", True),
        ("# noqa: E501, JC101", True),
        ("# NOQA:JC1", True),
        ("# noqa: JC102", False),
        ("; '# noqa'", False),
    ],
)
def test_noqa(lint, comment, silenced):
    lint({"a.py": BAD.replace(".copy()", f".copy() {comment}")}, status=int(not silenced))


def test_settings(found, lint):
    files = {"a.py": BAD + "import jax; jax.tree_map\nz = jnp.ones(1).copy()\n", "old/b.py": BAD}
    files["pyproject.toml"] = (
        '[tool.jaxcompat]\nignore = ["JC3"]\nexclude = ["old"]\nmin-confidence = "possible"\n'
    )
    assert found(files) == [("a.py", 2, "JC101"), ("a.py", 5, "JC101")]
    assert found({}, "--select", "JC3") == [("a.py", 4, "JC301")]
    assert found({}, "--min-confidence", "certain") == [("a.py", 2, "JC101")]
    assert found({}, "--ignore", "JC101", status=0) == []
    assert "matches no rule" in lint({}, "--select", "JC9", status=2).stderr
    assert "is not a setting" in lint({"pyproject.toml": "[tool.jaxcompat]\ncolour = 1"}, status=2).stderr


def test_bad_files_are_named_and_the_rest_are_checked(lint, tmp_path):
    files = {
        "syntax.py": "def (",
        "bytes.py": b"x = '\xff'",
        "null.py": b"\0",
        "book.ipynb": "{",
        "good.py": BAD,
    }
    files["deep.py"] = "x = " + "(" * 500 + "y.copy()" + ")" * 500
    files["long.py"] = "x = y.copy()" + ".a" * 100_000
    with open(tmp_path / "huge.py", "wb") as file:
        file.truncate(source.MAX_BYTES + 1)
    result = lint(files, ".", "missing.py", "--fix", status=2)
    causes = {"syntax": "parsed", "bytes": "decoded", "null": "parsed", "book": "notebook", "huge": "limit"}
    for name, cause in {**causes, "deep": "nested", "long": "nested", "missing": "No such file"}.items():
        assert any(name in line and cause in line for line in result.stderr.splitlines()), name
    assert (tmp_path / "good.py").read_text() == FIXED


def test_a_star_import_brings_only_top_level_names(found):
    files = {
        "arrays.py": "import jax.numpy as jnp\nif jnp:\n    table = jnp.ones(3)\n",
        "other.py": "def build():\n    table = {}\n    return table\n",
        "both.py": "from arrays import *\nfrom other import *\n",
        "main.py": "from both import table\nmine = table.copy()\nmine[0] = 1\n",
    }
    assert found(files) == [("main.py", 2, "JC101")]


def test_the_projects_own_modules_are_followed(found):
    files = {
        "pkg/__init__.py": "",
        "pkg/backend/__init__.py": "from .arrays import *\n",
        "pkg/backend/arrays.py": "from jax import random\ndef noise(key):\n    return random.normal(key)\n",
        "pkg/utils.py": "def snapshot(value):\n    return value.copy()\n",
        "pkg/one.py": "from . import backend\nset(backend.noise(0).copy())\n",
        "scripts/three.py": "from pkg import backend as b, utils\ndef f(): set(utils.snapshot(b.noise(0)))\n",
    }
    expected = [("pkg/one.py", 2, "certain"), ("pkg/utils.py", 2, "certain")]
    assert found(files, fields=("path", "line", "confidence")) == expected


def test_a_trace_from_another_copy_of_the_code(found, lint):
    event = {"kind": "copy", "name": "copy", "path": "/site/pkg/m.py", "module": "pkg.m", "line": 2}
    trace = '{"jaxcompat_trace": 1}\n' + json.dumps({**event, "source": "return x.copy()"}) + "\n"
    files = {
        "pkg/m.py": "import jax\ndef policy(x):\n    return x.copy()\n",
        "other/m.py": "def f(x):\n    return x.copy()\n",
    }
    assert found({**files, "trace": trace}, "--trace", "trace", fields=("path", "confidence")) == [
        ("pkg/m.py", "likely")
    ]
    assert "trace:3 is not a trace event" in lint({"trace": trace + "{"}, "--trace", "trace", status=2).stderr


def trace_of(name, line, code):
    event = {"kind": "copy", "name": name, "path": "m.py", "module": "m", "line": line}
    event["source"] = code.splitlines()[line - 1].strip()
    return '{"jaxcompat_trace": 1}\n' + json.dumps(event) + "\n"


def test_a_traced_call_that_also_copies_numpy_stays_a_copy(lint, tmp_path):
    code = "import numpy as np\ndef policy(x):\n    y = x if x else np.ones(1)\n    return y.copy()\n"
    lint(
        {"m.py": code, "trace": trace_of("copy", 4, code)},
        "--trace",
        "trace",
        "--fix",
        "--unsafe-fixes",
        status=0,
    )
    assert (tmp_path / "m.py").read_text() == code.replace("y.copy()", "np.array(y)")


def test_a_trace_says_little_of_a_structures_distant_parts(found):
    near = "import copy, far, jax\ndef f(state):\n    twin = copy.deepcopy(state)\n    twin['w'][0] = 1\n"
    far = near.replace("twin['w'][0] = 1", "far.clear(twin['w'])")
    files = {"far.py": "def clear(row):\n    row[0] = 1\n", "trace": trace_of("__deepcopy__", 3, near)}
    options = "--trace", "trace", "--min-confidence", "possible"
    assert found({**files, "m.py": near}, *options, fields=("confidence",)) == [("certain",)]
    assert found({**files, "m.py": far}, *options, fields=("confidence",)) == [("possible",)]


@pytest.mark.parametrize(
    "test,answer",
    [("tree in kept", False), ("tree not in kept", True), ("tree != ()", True), ("tree == []", False)],
)
@needs_today
def test_a_traced_comparison_with_a_container_is_mended(lint, tmp_path, test, answer):
    code = f"import jax\ndef f(tree, kept):\n    return kept is not None and {test}\n"
    files = {"m.py": code, "trace": trace_of("==", 3, code)}
    assert "m.py:3:33: JC304 [certain]" in lint(files, "--trace", "trace").stdout
    lint({}, "--trace", "trace", "--fix", "--unsafe-fixes", status=0)
    old, new = {}, {}
    exec(code, old)
    exec((tmp_path / "m.py").read_text(), new)
    assert new["f"](jnp.ones(2), [()]) is answer
    assert all(new["f"](tree, [()]) is old["f"](tree, [()]) for tree in ((), [], (1,)))


class TestNotebooks:
    CELLS = (
        "%matplotlib inline\n!pip install jax \\\n  flax\nimport jax.numpy as jnp\nfiles = !ls 'a\n",
        "%%bash\nx.copy( is not python",
        "%%time\nx = jnp.ones(2)\nx?\ntext = ('%d'\n% 3)",
        "print('é')\n%time y = x.copy()",
        "y[0] = 1",
    )

    def notebook(self, cells, as_lines=True, **style):
        rows = [{"cell_type": "markdown", "source": ["y.copy()"]}]
        for cell in cells:
            text = cell.splitlines(keepends=True) if as_lines else cell
            rows.append({"cell_type": "code", "outputs": [{"source": "1.50"}], "source": text})
        return json.dumps({"cells": rows, "metadata": {}, "nbformat": 4}, **style) + "\n"

    def test_names_carry_across_cells(self, found):
        rows = found({"a.ipynb": self.notebook(self.CELLS)}, fields=("cell", "line", "column", "use"))
        assert rows == [(5, 2, 11, {"path": "a.ipynb", "cell": 6, "line": 1, "column": 1})]

    @pytest.mark.parametrize(
        "style", [{"indent": 1, "ensure_ascii": False}, {"indent": "\t"}, {"as_lines": False}]
    )
    def test_a_fix_changes_only_its_lines(self, lint, tmp_path, style):
        lint({"a.ipynb": self.notebook(self.CELLS, **style)}, "--fix", status=0)
        cells = [
            cell.replace("as jnp\n", "as jnp\nimport numpy as np\n").replace("= x.copy()", "= np.array(x)")
            for cell in self.CELLS
        ]
        assert (tmp_path / "a.ipynb").read_text() == self.notebook(cells, **style)

    def test_an_import_that_ends_its_cell(self, lint, tmp_path):
        lint(
            {"a.ipynb": self.notebook(["import jax", "%%bash\nls", "%%time\nset(jax.numpy.ones(1).copy())"])},
            "--fix",
            status=0,
        )
        expected = [
            "import jax\nimport numpy as np",
            "%%bash\nls",
            "%%time\nset(np.asarray(jax.numpy.ones(1)))",
        ]
        assert (tmp_path / "a.ipynb").read_text() == self.notebook(expected)

    def test_a_broken_cell_is_named_and_the_others_are_checked(self, lint):
        result = lint({"a.ipynb": self.notebook(["def (", BAD])}, status=2)
        assert (
            "a.ipynb:cell 2:1: cannot be parsed" in result.stderr
            and "a.ipynb:cell 3:2:5: JC101" in result.stdout
        )


def test_flake8(tmp_path):
    pytest.importorskip("flake8")
    (tmp_path / "a.py").write_text(BAD)
    (tmp_path / ".flake8").write_text(
        f"[flake8:local-plugins]\nextension = JC = jaxcompat.lint.flake8_plugin:Plugin\npaths = {ROOT}"
    )
    assert (
        "a.py:2:5: JC101" in python("-m", "flake8", "--select", "JC", "a.py", cwd=tmp_path, status=1).stdout
    )


def test_progress_shows_only_at_a_terminal(tmp_path):
    (tmp_path / "a.py").write_text(BAD)
    code = "import sys, jaxcompat.cli as cli; cli.lint._PROGRESS_AFTER = 0; sys.exit(cli.main(['lint']))"
    screen, terminal = pty.openpty()
    subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=environment(),
        stderr=terminal,
        stdout=subprocess.DEVNULL,
    )
    assert b"Checked 0 of 1 files" in os.read(screen, 1000)
    assert python("-c", code, cwd=tmp_path, status=1).stderr == ""


def test_findings_do_not_depend_on_the_hash_seed(tmp_path):
    (tmp_path / "old.py").write_text(programs("bad")["a nonlocal that a sibling sets"])
    reports = {cli("lint", tmp_path, status=1, env={"PYTHONHASHSEED": str(seed)}).stdout for seed in range(6)}
    assert len(reports) == 1
