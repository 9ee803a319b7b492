"""The settings of pyproject.toml, and the environment variables."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import jaxcompat
from jaxcompat.lint.settings import KEYS
from scripts.manual import commands, markdown

_EXAMPLES = {
    "as-of": '"2022-08"',
    "target-version": '"0.4.30"',
    "select": '["JC1", "JC301"]',
    "ignore": '["JC103"]',
    "min-confidence": '"possible"',
    "exclude": '["third_party/"]',
}
_VARIABLES = {
    "JAXCOMPAT_AS_OF": "The dates that `--as-of` takes, separated by commas, as in `2022-08,flax=2022-02`. "
    "See [Choose a date](../dates.md#choose-a-date).",
    "JAXCOMPAT_CACHE": "The folder that caches what was read to date each package. The default is "
    "`jaxcompat` under `XDG_CACHE_HOME`, or under `~/.cache`. It can be deleted at any time.",
    "JAXCOMPAT_RUN": "Internal. It hands the options of `jaxcompat run` on to the program and its workers.",
    "JAXCOMPAT_RUN_PID": "Internal. It marks the first process of `jaxcompat run --transfers`.",
}
_OF_OTHERS = {
    "JAX_THREEFRY_PARTITIONABLE": "If it is set, the compatibility layer leaves the choice of random streams "
    "to it.",
    "UV_*": "`jaxcompat env` hands uv's own variables on to uv, such as those for an index. It leaves out "
    "those that choose a Python or a cut-off date.",
    "UV_TORCH_BACKEND": "Unless it is set, `jaxcompat env` installs torch's CPU build on Linux.",
    "XLA_FLAGS": "Unless it sets a number of CPU devices, `jaxcompat check` asks for eight.",
}


def _variables_in_source() -> list[str]:
    sources = (path.read_text(encoding="utf-8") for path in Path(jaxcompat.__file__).parent.rglob("*.py"))
    names = {name for source in sources for name in re.findall(r"\bJAXCOMPAT_\w+", source)}
    if names != set(_VARIABLES):
        raise ValueError(f"_VARIABLES in {__file__} and the source differ in {names ^ set(_VARIABLES)}.")
    return sorted(names)


def _blocks() -> Iterator[str]:
    yield "## `pyproject.toml`"
    yield (
        "The nearest `pyproject.toml` with a table `[tool.jaxcompat]` applies. Each setting is an option of\n"
        "[`jaxcompat lint`](commands.md#jaxcompat-lint). The option replaces the setting, except that\n"
        "`--ignore` and `--exclude` add to theirs. The compatibility layer reads `as-of` too, which may be\n"
        'a table by package, such as `{ __main__ = "2022-08", flax = "2022-02" }`.'
    )
    options = {each.option_strings[-1]: each for each in commands.arguments("lint") if each.option_strings}
    rows = [(f"`{key}`", commands.prose(options[f"--{key}"].help)) for key in KEYS]
    yield markdown.table(("Setting", "Meaning"), rows)
    yield markdown.code(
        "toml", "\n".join(["[tool.jaxcompat]", *(f"{key} = {_EXAMPLES[key]}" for key in KEYS)])
    )
    yield "## Environment variables"
    yield markdown.table(
        ("Variable", "Meaning"), [(f"`{name}`", _VARIABLES[name]) for name in _variables_in_source()]
    )
    yield "These belong to other programs, and change what jaxcompat does:"
    yield markdown.table(("Variable", "Effect"), [(f"`{name}`", words) for name, words in _OF_OTHERS.items()])


def page() -> str:
    return markdown.page("Settings and environment variables", "scripts/manual/settings.py", _blocks())
