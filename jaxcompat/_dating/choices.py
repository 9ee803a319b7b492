"""The dates that the user gave: in code, to a command, in a variable, in a setting or through `env`."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterable, Mapping

from jaxcompat._dating import pins
from jaxcompat._dating.distributions import normalise
from jaxcompat._dating.evidence import TODAY, Evidence
from jaxcompat._history import versions

VARIABLE = "JAXCOMPAT_AS_OF"
ENVIRONMENT_RECORD = "jaxcompat.json"
PROGRAM = "__main__"
# The key of a date that names no package. It dates the program and every package of unknown date.
BARE = ""
# By `key` of a package's name.
Choices = dict[str, Evidence]


def key(package: str) -> str:
    """A package can be named as it is imported or as it is installed."""
    return package if package == PROGRAM else normalise(package)


def parse(as_of: str | Mapping[str, str], origin: str) -> Choices:
    """Text is a comma-separated list of VALUE and PACKAGE=VALUE. Raises ValueError, which names `origin`."""
    pairs: Iterable[tuple[object, object]]
    if isinstance(as_of, Mapping):
        pairs = as_of.items()
    elif isinstance(as_of, str):
        pairs = (item.rpartition("=")[::2] for item in as_of.split(","))
    else:
        pairs = [(BARE, as_of)]
    choices = {}
    for package, value in pairs:
        if not isinstance(package, str) or not re.fullmatch(r"\s*[\w-]*\s*", package):
            raise ValueError(
                f"{origin}: {package!r} is not the name of a package. Give a top-level name, such as 'flax'."
            )
        try:
            release = TODAY if str(value).strip() == "today" else versions.parse(value)
        except ValueError as error:
            raise ValueError(f"{origin}: {error}") from None
        choices[key(package.strip())] = Evidence.exactly(f"{origin} says {str(value).strip()}", release)
    return choices


def merge(*weakest_first: Choices) -> Choices:
    merged: Choices = {}
    for choices in weakest_first:
        # A bare date is a date for the program too, so it replaces a weaker one for the program.
        merged.update({PROGRAM: choices[BARE]} if BARE in choices else {}, **choices)
    return merged


def show(choices: Choices) -> str:
    """The text that `parse` reads as the same dates."""
    values = {
        name: "today" if each.oldest == TODAY else versions.show(each.oldest)
        for name, each in choices.items()
    }
    return ",".join(f"{name}={value}".removeprefix("=") for name, value in values.items())


def of_command(flags: list[str]) -> Choices:
    """What a command's --as-of flags say, or else the variable."""
    inherited = os.environ.get(VARIABLE)
    return merge(
        parse(inherited, VARIABLE) if inherited else {}, parse(",".join(flags), "--as-of") if flags else {}
    )


def in_files(folder: str) -> Choices:
    """What the nearest pyproject.toml says, or else the record of the environment."""
    return merge(_recorded(), in_settings(folder))


def _recorded() -> Choices:
    path = os.path.join(sys.prefix, ENVIRONMENT_RECORD)
    if not os.path.isfile(path):
        return {}
    try:
        record = json.loads(pins.read_text(path))
        dates = {BARE: record["as_of"], **record.get("packages", {})}
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} is damaged. Run `jaxcompat env` again, or delete that file.") from None
    return parse(dates, "the record of `jaxcompat env`")


def in_settings(folder: str) -> Choices:
    path, parent = os.path.join(folder, "pyproject.toml"), os.path.dirname(folder)
    # A broken file that holds none of our settings stops nothing.
    if os.path.isfile(path) and re.search("as[-_]of", text := pins.read_text(path)) and "jaxcompat" in text:
        try:
            tools = pins.parse_toml(text).get("tool")
        except ValueError as error:
            raise ValueError(f"{path} is not valid TOML: {error}") from None
        table = tools.get("jaxcompat") if isinstance(tools, dict) else None
        if isinstance(table, dict) and (value := table.get("as-of", table.get("as_of"))) is not None:
            return parse(value if isinstance(value, dict) else str(value), "as-of in pyproject.toml")
    is_top = parent == folder or os.path.exists(os.path.join(folder, ".git"))
    return {} if is_top else in_settings(parent)
