"""The ways in which people start old code, and the note under its traceback."""

import importlib.util
import json
import os
import sys
import venv

import jax
import pytest

import jaxcompat
from jaxcompat.cli import _launching
from jaxcompat.legacy import _note
from tests.env.support import notebook, write
from tests.support import cli

DRAW = "import jax; print(round(float(jax.random.uniform(jax.random.PRNGKey(0))), 4))"
HERE = _launching.Python(sys.executable, sys.prefix)
needs_ipython = pytest.mark.skipif(not importlib.util.find_spec("IPython"), reason="needs IPython")
needs_today = pytest.mark.skipif(hasattr(jax, "device_put_replicated"), reason="needs JAX 0.10 or later")


def run(folder, *program, **options):
    return cli("run", "--as-of", "0.4.13", *program, cwd=folder, **options)


def test_a_shell_script_that_lost_its_permission_gets_this_environments_python(tmp_path):
    write(tmp_path, {"train.py": DRAW, "train.sh": "#!/bin/sh -e\npython $1\nexit 3"})
    assert run(tmp_path, "train.sh", "train.py", status=3, env={"PATH": os.defpath}).stdout == "0.4185\n"


def test_code_gets_its_arguments(tmp_path):
    done = run(tmp_path, "-c", f"import sys; print(sys.argv); {DRAW}", "-m", "--", "--trace")
    assert done.stdout == "['-c', '-m', '--', '--trace']\n0.4185\n"


def test_what_a_first_word_is(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"plain": "print(1)", "sh/data.txt": "", "job.sh": "echo"}))
    assert _launching.command_line(["plain"], HERE)[0] == sys.executable
    assert os.path.basename(_launching.command_line(["sh"], HERE)[0]) == "sh"
    assert os.path.basename(_launching.command_line(["job.sh"], HERE)[0]) == "bash"
    with pytest.raises(ValueError, match="not a file, nor a command"):
        _launching.command_line(["trian"], HERE)


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "not a notebook"), (notebook(kernelspec={"language": "julia"}), "in julia")]
)
def test_a_notebook_that_cannot_be_run(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        _launching.command_line([str(write(tmp_path, {"a.ipynb": text}) / "a.ipynb")], HERE)


def test_the_projects_own_environment_is_used(tmp_path):
    write(tmp_path, {".venv/bin/python": "", "src/a.py": ""})
    assert _launching.python_for(tmp_path / "src") == HERE
    write(tmp_path, {".venv/jaxcompat.json": json.dumps({"as_of": "0.4.13"})})
    assert _launching.python_for(tmp_path / "src").prefix == str(tmp_path / ".venv")


def test_another_environments_python_says_that_it_is_left_alone(tmp_path):
    venv.create(write(tmp_path, {"jax.py": ""}) / "other", symlinks=True)
    assert "layer is off" in run(tmp_path, "other/bin/python", "-c", "import jax").stderr


@needs_ipython
def test_a_notebook_is_dated_by_its_code_and_stops_at_an_error(tmp_path):
    cells = (
        "!pip install \\\n  jax==0.2.28\n%time total = 1\nimport helper",
        f"{DRAW}\njax.tree_multimap(abs, [1]);",
        "raise ValueError('in a cell')",
        "print('too far')",
    )
    write(tmp_path, {"study/a.ipynb": notebook(*cells), "study/helper.py": ""})
    done = cli("run", "study/a.ipynb", cwd=tmp_path, status=1)
    assert done.stdout.endswith("0.4185\n") and "not running `!pip install" in done.stderr
    assert "In cell 3" in done.stderr and done.stderr.endswith("ValueError: in a cell\n")


@needs_today
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
class TestTheNote:
    @pytest.fixture
    def note(self, tmp_path):
        def of(code, as_of="0.2.28"):
            path = write(tmp_path, {"train.py": f"import jax\n{code}"}) / "train.py"
            with jaxcompat.legacy.install(as_of=as_of), pytest.raises(Exception) as raised:
                exec(compile(path.read_text(), path, "exec"), {"__name__": "__main__"})
            with jaxcompat.legacy.install(as_of=as_of):
                return "\n".join(_note.about(raised.value.with_traceback(raised.tb.tb_next)))

        return of

    def test_it_stands_under_the_traceback(self, tmp_path):
        errors = cli("run", "--as-of", "0.2.28", "-c", "import jax; jax.mask(abs)", status=1).stderr
        heading, fact = errors.splitlines()[-2:]
        assert heading.startswith("jaxcompat: this program (__main__) was run as JAX 0.2.28 (2022-02)")
        assert "jax.mask was removed in JAX 0.3.16 (2022-08)" in fact

    def test_a_function_that_changed(self, note):
        assert "jax.numpy.take changed in JAX 0.3.8" in note("from jax.numpy import take\ntake(1, 2, axis=5)")

    def test_code_that_is_older_than_its_date(self, note):
        assert "or an older --as-of" in note("jax.numpy.take([1, 2], 0)", "0.10.0")

    def test_a_library_that_is_newer_than_the_program(self, note):
        assert "packaging is" in note("from packaging.version import LegacyVersion")

    @pytest.mark.skipif(sys.version_info < (3, 12), reason="this Python has asyncore")
    def test_a_module_that_python_removed(self, note):
        assert "pip install pyasyncore" in note("import asyncore")

    def test_there_is_none_for_the_programs_own_error_or_for_current_code(self, note):
        assert note("1 / 0") == note("jax.numpy.take(1, 2, 5)", "today") == ""
