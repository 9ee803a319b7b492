"""The commands, from their parsers."""

from __future__ import annotations

import argparse
import re
import textwrap
from collections.abc import Iterator

from jaxcompat import cli
from scripts.manual import markdown


def parsers() -> dict[str, argparse.ArgumentParser]:
    (commands,) = (each for each in cli.make_parser()._actions if each.dest == "command")
    return dict(commands.choices)


def arguments(command: str) -> list[argparse.Action]:
    return [each for each in parsers()[command]._actions if each.dest != "help"]


def spelling(argument: argparse.Action) -> str:
    value = "{" + ",".join(argument.choices) + "}" if argument.choices else argument.metavar
    value = "" if argument.nargs == 0 else value or argument.dest.upper()
    return " ".join([*argument.option_strings[-1:], value]).strip()


def _usage(command: str, parser: argparse.ArgumentParser) -> str:
    """argparse's own line depends on the width of the terminal and on the version of Python."""
    shapes = {None: "{}", "?": "[{}]", "*": "[{}]...", "+": "{}..."}
    if parser.usage:
        line = parser.usage % {"prog": parser.prog}
    else:
        options = ["[OPTIONS]"] * any(each.option_strings for each in arguments(command))
        rest = [
            shapes[each.nargs].format(spelling(each))
            for each in arguments(command)
            if not each.option_strings
        ]
        line = " ".join([parser.prog, *options, *rest])
    return markdown.code("text", textwrap.fill(line, 100, subsequent_indent="    ", break_on_hyphens=False))


def prose(words: str) -> str:
    """Help is written for a terminal, where an option needs no backticks."""
    parts = re.split(r"(`[^`]*`)", words.strip())
    parts[::2] = [re.sub(r"(?<![\w-])(--[a-z][a-z-]*|-[a-z])\b", r"`\1`", part) for part in parts[::2]]
    return markdown.sentence("".join(parts))


def _blocks() -> Iterator[str]:
    yield "`jaxcompat COMMAND --help` prints the same text, and `python -m jaxcompat` is the same command."
    yield markdown.table(
        ("Command", "Job"),
        [
            (f"[`{name}`](#jaxcompat-{name})", prose(parser.description.partition("\n")[0]))
            for name, parser in parsers().items()
        ],
    )
    for name, parser in parsers().items():
        yield from (f"## `jaxcompat {name}`", _usage(name, parser), prose(parser.description))
        rows = [(f"`{spelling(each)}`", prose(each.help)) for each in arguments(name)]
        yield markdown.table(("Argument", "Meaning"), rows)
        yield prose(parser.epilog or "")


def page() -> str:
    return markdown.page("Commands", "the parsers in jaxcompat/cli/", _blocks())
