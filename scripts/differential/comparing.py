"""Say how two results differ, and look differences up in known_differences.txt."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxcompat._history import versions

# Relative tolerances. They leave room for another order of operations, and for a better approximation.
_TOLERANCES = {"bfloat16": 5e-2, "float16": 1e-2}
_DEFAULT_TOLERANCE = 5e-4
_WIDER = {"int32": "int64", "float32": "float64", "complex64": "complex128"}


class Difference(NamedTuple):
    # "refused", "type", "shape", "dtype", "wider", "weak", "values" or "nan".
    aspect: str
    detail: str


def differences(old, new, inputs=""):
    """How `new` differs from `old`. What the old release refused, no program relied on."""
    if "error" in old:
        return []
    if "error" in new:
        return [Difference("refused", new["error"])]
    sizes = [len(side.get("items", ())) for side in (old, new)]
    if sizes[0] != sizes[1] or ("values" in old or "dtype" in old) != ("values" in new or "dtype" in new):
        return [Difference("type", f"{old['type']} of {sizes[0]} is now {new['type']} of {sizes[1]}")]
    found = [
        Difference(
            "wider" if aspect == "dtype" and _WIDER.get(old[aspect]) == new[aspect] else aspect,
            f"{old[aspect]} is now {new[aspect]}",
        )
        for aspect in ("type", "shape", "dtype", "weak")
        if aspect in old and aspect in new and old[aspect] != new[aspect]
    ]
    if "values" in old and "values" in new and len(old["values"]) == len(new["values"]):
        found += _in_values(old, new, inputs)
    for pair in zip(old.get("items", ()), new.get("items", ())):
        found += differences(*pair, inputs)
    return list({each.aspect: each for each in reversed(found)}.values())


def _in_values(old, new, inputs):
    before, after = np.array(old["values"], float), np.array(new["values"], float)
    if all(isinstance(value, int) for value in old["values"]):
        agree = before == after
    else:
        tolerance = max(_TOLERANCES.get(kind, _DEFAULT_TOLERANCE) for kind in (old.get("dtype"), inputs))
        # A sum of terms of ordinary size may be near zero, so small results are compared absolutely.
        agree = np.isclose(after, before, tolerance, tolerance / 4, equal_nan=True)
    places = np.flatnonzero(~agree)
    shown = ", ".join(f"[{place}] {before[place]:.5g} is now {after[place]:.5g}" for place in places[:3])
    # A program could do nothing with a NaN, so a number in its place is told apart from other changes.
    aspect = "nan" if np.isnan(before[places]).all() else "values"
    return [Difference(aspect, f"{len(places)} of {len(before)}: {shown}")] if len(places) else []


class Known(NamedTuple):
    pattern: re.Pattern
    aspects: frozenset
    # The difference is from the releases before this one.
    before: versions.Version
    reason: str

    def covers(self, release, case, difference):
        return release < self.before and difference.aspect in self.aspects and self.pattern.search(str(case))


def known():
    """The entries of known_differences.txt. Each has the comment above it as its reason."""
    found, reason, is_in_comment = [], "", False
    for line in Path(__file__).with_name("known_differences.txt").read_text().splitlines():
        if line.startswith("#"):
            reason = f"{reason if is_in_comment else ''} {line[1:].strip()}".strip()
        elif line:
            before, aspects, pattern = line.split(maxsplit=2)
            found.append(
                Known(re.compile(pattern), frozenset(aspects.split(",")), versions.of(before), reason)
            )
        is_in_comment = line.startswith("#")
    return found


def unexplained(release, old, new, entries):
    """Each case and difference between two sets of results that no entry covers."""
    return [
        (case, difference)
        for case in new
        for difference in differences(old[case], new[case], case.inputs)
        if not any(entry.covers(release, case, difference) for entry in entries)
    ]
