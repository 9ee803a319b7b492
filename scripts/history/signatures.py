"""Compare each function's earlier signatures with its newest: the order of parameters, and their defaults."""

import ast
import functools
import re

from scripts.history.timeline import Timeline

_DTYPE = re.compile(r"(?:\w+\.)?((?:float|int|complex)(?:_|\d+)?)(\(.*\))?")


class Signatures:
    def __init__(self):
        self._orders, self._defaults = Timeline(), Timeline()

    def add(self, version, definitions):
        """`definitions` has each name's definition in one release."""
        functions = {name: found for name, found in definitions.items() if "positional" in found}
        self._orders.add(version, {(name, *found["positional"]) for name, found in functions.items()})
        defaults = {
            (name, parameter, _position(found, parameter), value)
            for name, found in functions.items()
            for parameter, text in found["defaults"].items()
            if (value := _value(text)) is not None
        }
        self._defaults.add(version, defaults)

    def order_rows(self, newest):
        """`newest(name)` is the definition that a name leads to in the newest release."""
        for key in self._orders.spans:
            name, *before = key
            now = newest(name)
            if "positional" in now and (kept := _unmoved(before, now)) < len(before):
                required = {*now["positional"][kept:], *now["keywords"]} - {*now["defaults"], *before}
                yield (
                    name,
                    self._orders.text(key),
                    " ".join(before),
                    str(kept),
                    "*" if now["variadic"] else str(len(now["positional"])),
                    "moved" if now["has_moved"] else "present",
                    " ".join(sorted(required - {*now["positional"][:kept]})),
                )

    def default_rows(self, newest):
        for key in self._defaults.spans:
            name, parameter, position, before = key
            now = newest(name)
            if parameter in (*now.get("positional", ()), *now.get("keywords", ())):
                text = now["defaults"].get(parameter)
                today = "" if text is None else _value(text)
                # A default that is not a plain value is a marker for "not given", whose meaning is not shown.
                if today not in (before, None) and not now["has_moved"]:
                    yield name, parameter, self._defaults.text(key), position, before, today


def _position(definition, parameter):
    return str(definition["positional"].index(parameter)) if parameter in definition["positional"] else ""


def _unmoved(before, now):
    """How many of the first parameters are where they were. One that only has a new name has not moved."""
    for place, parameter in enumerate(before):
        if place == len(now["positional"]):
            return len(before) if now["variadic"] else place
        today = now["positional"][place]
        if today != parameter and (parameter in (*now["positional"], *now["keywords"]) or today in before):
            return place
    return len(before)


@functools.cache
def _value(text):
    """One spelling for a default that is a literal or a dtype, or None for any other."""
    if found := _DTYPE.fullmatch(text):
        # JAX takes 64-bit types, like Python's own, for its default width.
        kind = re.sub("_|64", "", found[1])
        return f"{'np.' * kind[-1].isdigit()}{kind}{found[2] or ''}"
    try:
        value = ast.literal_eval(text)
    except ValueError:
        return None
    return repr(tuple(value) if isinstance(value, list) else value)
