"""Turn a cell that IPython or Colab runs into Python, line for line."""

from __future__ import annotations

import re
from typing import NamedTuple

from jaxcompat.lint.sources.source import parse

# These run the rest of their cell as Python.
_PYTHON_CELL_MAGICS = ("time", "timeit", "capture", "prun", "debug", "python", "python3")
# Colab allows comments, such as its forms, above a cell magic.
_CELL_MAGIC = re.compile(r"(?:\s*#.*\n)*\s*%%(\w+)")
_PROMPT = re.compile(r"(?:>>>|\.\.\.|In \[\d+\]:| *\.{3,}:)(?: |$)")
_TIMED = re.compile(r"(\s*(?:[^%!=#]+=\s*)?)(%(?:time|timeit|prun)(?: +-[nrpls] ?\w+| +-\w+)* +)")
_CAPTURED = re.compile(r"(\s*[^%!#\s][^%!#]*?=\s*)(?:!|%\w)")
_AUTOMAGICS = (
    "pip|conda|mamba|uv|cd|ls|ll|cat|cp|mv|pwd|mkdir|rm|rmdir|man|less|more|env|set_env|run|load|store|reset"
    "|load_ext|reload_ext|autoreload|matplotlib|pylab|config|time|timeit|who|whos|history|pdb|tensorboard"
)
_COMMAND = re.compile(rf"(\s*)(?:[%!?/,;]|[^#\n]*\?\s*$|(?:{_AUTOMAGICS}) +[^\s=])")


class Line(NamedTuple):
    code: str
    # How many characters were cut out to the left of the code.
    shift: int = 0


def to_python(cell: list[str]) -> list[Line]:
    """Blanks the magics in a cell's lines, which end in LF. Raises SyntaxError where IPython would."""
    magic = _CELL_MAGIC.match("".join(cell))
    if magic and magic[1] not in _PYTHON_CELL_MAGICS:
        return [Line("\n")] * len(cell)
    lines = [Line(text) for text in cell]
    if magic:
        lines[magic[0].count("\n")] = Line("\n")
    # Only a line that Python stumbles over is a magic: "% total" may well continue an expression.
    while True:
        try:
            parse("".join(line.code for line in lines))
            return lines
        except SyntaxError as error:
            # A quote or a bracket in a shell command makes Python stumble further down.
            suspects = reversed(range(min(error.lineno or 1, len(lines))))
            if not _cut_margin(lines) and not any(_mask(lines, index) for index in suspects):
                raise


def _cut_margin(lines: list[Line]) -> bool:
    """Takes the first line's indentation or prompt off every line that has it. Returns whether it did."""
    first = next((line.code for line in lines if line.code.strip()[:1] not in ("", "#")), "")
    indent = first[: len(first) - len(first.lstrip())]
    if not indent and not _PROMPT.match(first):
        return False
    margin = re.compile(re.escape(indent)) if indent else _PROMPT
    for index, (code, shift) in enumerate(lines):
        if match := margin.match(code):
            lines[index] = Line(code[match.end() :], shift + match.end())
    return True


def _mask(lines: list[Line], index: int) -> bool:
    """Replaces a magic by the Python in it, or by none. Returns whether the line was a magic."""
    code, shift = lines[index]
    if (timed := _TIMED.match(code)) and _is_python(code[timed.end() :]):
        # After an assignment's target, spaces keep every column where it was.
        is_assigned, width = bool(timed[1].strip()), len(timed[2])
        rest = " " * width * is_assigned + code[timed.end() :]
        lines[index] = Line(timed[1] + rest, shift if is_assigned else shift + width)
        return True
    if captured := _CAPTURED.match(code):
        lines[index] = Line(f"{captured[1]}[]\n", shift)
    elif command := _COMMAND.match(code):
        lines[index] = Line(f"{command[1]}pass\n", shift)
    else:
        return False
    while code.endswith("\\\n") and index + 1 < len(lines):
        index += 1
        code, lines[index] = lines[index].code, Line("\n")
    return True


def _is_python(line: str) -> bool:
    """Whether a line is a statement, or opens one that goes on below."""
    try:
        parse(line)
    except SyntaxError:
        return line.endswith("\\\n") or sum(map(line.count, "([{")) > sum(map(line.count, ")]}"))
    return True
