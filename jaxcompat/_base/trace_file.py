"""The file that `jaxcompat run --trace` writes and `jaxcompat lint --trace` reads: a JSON object a line."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

from jaxcompat._base.atomic import replacing

VERSION = 2
# Version 1 had no expressions, and its own names for these changes.
_NAMES_IN_VERSION_1 = {
    "==": "arrays.compare_with_containers",
    "jax.dlpack.from_dlpack": "arrays.dlpack_capsules",
    "jax.pmap": "pmap.committed_inputs",
}


class Event(NamedTuple):
    kind: str  # "copy", "unpickle" or "removed"
    name: str  # the method that copied, the removed name, or the id of a behaviour
    path: str
    module: str
    line: int
    source: str  # the text of the line
    expression: str = ""  # the text of the expression that was running, where Python tells it


def create(path: str) -> None:
    """Starts a new trace. A file that is not a trace is never replaced."""
    if os.path.isfile(path) and os.path.getsize(path):
        try:
            read(path)
        except ValueError:
            raise ValueError(f"{path} exists and is not a trace. Choose another name.") from None
    with replacing(path) as file:
        file.write(json.dumps({"jaxcompat_trace": VERSION}).encode() + b"\n")


def append(path: str, event: Event) -> None:
    # One unbuffered append for each event: workers share the file, and a crash loses nothing.
    with open(path, "ab", buffering=0) as file:
        file.write(json.dumps(event._asdict()).encode() + b"\n")


def read(path: str) -> list[Event]:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        try:
            version = json.loads(file.readline(200))["jaxcompat_trace"]
        except (ValueError, TypeError, KeyError):
            raise ValueError(f"{path} is not a trace. Make one with `jaxcompat run --trace FILE`.") from None
        if version not in (1, VERSION):
            raise ValueError(f"{path} has trace version {version}, not {VERSION}. Upgrade jaxcompat.")
        events = [_parse(line, f"{path}:{number}") for number, line in enumerate(file, 2) if line.strip()]
    return events if version == VERSION else list(map(_from_version_1, events))


def _from_version_1(event: Event) -> Event:
    name = f"jax.Array{event.name}" if event.name.startswith(".") else event.name
    return event._replace(name=_NAMES_IN_VERSION_1.get(name, name))


def _parse(line: str, where: str) -> Event:
    try:
        event = Event(**json.loads(line))
    except (ValueError, TypeError):
        event = None
    if event is None or list(map(type, event)) != [str, str, str, str, int, str, str]:
        raise ValueError(f"{where} is not a trace event. Delete the line, or record the trace again.")
    return event
