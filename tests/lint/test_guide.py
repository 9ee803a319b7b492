"""The steps of docs/lint.md, run as a reader would."""

import re
import shlex

from tests.support import ROOT, needs_today, python

BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/lint.md").read_text(), re.DOTALL)


def blocks(language):
    return [text for kind, text in BLOCKS if kind == language]


@needs_today
def test_each_step_prints_what_the_guide_shows(tmp_path):
    before, after = blocks("py")
    (tmp_path / "train.py").write_text(before)
    (tmp_path / "pyproject.toml").write_text(blocks("toml")[0])
    for command, *shown in map(str.splitlines, blocks("console")):
        _, program, *arguments = shlex.split(command)
        status = int(any(" JC" in line for line in shown))
        printed = python(
            *["-m", program] * (program != "python"), *arguments, cwd=tmp_path, status=status
        ).stdout
        starts = [line.removesuffix("...").rstrip() for line in shown]
        assert [line[: len(start)] for line, start in zip(printed.splitlines(), starts)] == starts
    assert (tmp_path / "train.py").read_text() == after
