"""What a run writes is what the linter reads, in this release and in the first."""

import json
import shutil

import pytest

from jaxcompat._base.trace_file import Event
from jaxcompat.lint.sources.traces import Trace
from tests.lint import support
from tests.support import DATA, cli, needs_today


@needs_today
@pytest.mark.parametrize("writer", ["version-1", "this-release"])
def test_each_kind_of_event_proves_its_finding(lint, tmp_path, writer):
    shutil.copytree(DATA / "trace_1", tmp_path, dirs_exist_ok=True)
    if writer == "this-release":
        cli("run", "--host-copies", "__main__", "--trace", "trace.jsonl", "program.py", cwd=tmp_path)
    rows = json.loads(lint({}, "--trace", "trace.jsonl", "--output-format", "json").stdout)
    proved = {row["line"]: row["code"] for row in rows if row["confidence"] == "certain"}
    assert proved == {10: "JC304", 11: "JC302", 12: "JC302", 13: "JC101", 14: "JC102"}


PROGRAM = """\
import jax
import jax.numpy as jnp

x, verb = jnp.arange(3.0), "map"
y = jax.tree_map(abs, jnp.floor(jnp.arange(2)))
z = float(x[1:2]) + float("2")
w = getattr(jax, f"tree_{verb}")(abs, x)
v = jnp.clip(x, **{"a_" + "min": 1})
"""


@needs_today
def test_events_follow_their_lines_through_fixes_and_later_runs(lint, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    cli("run", "--as-of", "0.4.13", "--trace", "trace", "program.py", cwd=tmp_path)
    options = "--as-of", "0.4.13", "--trace", "trace", "--output-format", "json"

    def found(*more):
        return [(row["line"], row["code"]) for row in json.loads(lint({}, *options, *more).stdout)]

    assert found() == [(5, "JC301"), (5, "JC402"), (6, "JC401"), (7, "JC310"), (8, "JC310")]
    # The first fix changes the line of the JC402, and the second adds an import above it.
    assert found("--fix") == found() == [(6, "JC402"), (8, "JC310"), (9, "JC310")]
    assert 'z = float(np.squeeze(x[1:2])) + float("2")' in (tmp_path / "program.py").read_text()


def test_an_event_in_a_cell_is_matched_to_the_notebook():
    cells = [{"cell_type": "code", "source": text} for text in ("import jax", "y = 1\nz = float(x)")]
    place = "/work/<ipython-input-2-0a1b>", "__main__", 2
    event = Event("removed", "arrays.scalar_of_one_element", *place, "z = float(x)", "float(x)")
    (finding,) = support.lint(json.dumps({"cells": cells}), path="/nowhere/a.ipynb", trace=Trace([event]))
    assert (finding.code, finding.location.cell, finding.location.line) == ("JC401", 2, 2)


def test_an_old_default_is_passed_where_a_trace_saw_it_matter():
    code = "import jax.numpy as jnp\nimport numpy as np\n\ngrid = jnp.indices((2,))\n"
    place = "program.py", "__main__", 4
    trace = Trace(
        [Event("removed", "signatures.defaults", *place, code.splitlines()[3], "jnp.indices((2,))")]
    )
    assert [each.code for each in support.lint(code, as_of="0.4.13", trace=trace)] == ["JC312"]
    fixed = support.fix(code, as_of="0.4.13", trace=trace)
    assert fixed.endswith("jnp.indices((2,), dtype=np.int32)\n")
    assert not support.lint(fixed, as_of="0.4.13", trace=trace)
