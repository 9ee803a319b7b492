"""The numbers and suffixes that a jaxpr's variables used to have.

A `Var` has no room for them and takes no weak reference, and JAX does not accept a subclass. So they are
kept in a table, from which the variables that nothing else refers to are dropped now and then.
"""

from __future__ import annotations

import itertools
import sys
import threading
from collections.abc import Sequence

from jax._src import core

Label = tuple[int, str]
_labels: dict[core.Var, Label] = {}
_lock = threading.Lock()
_sweep_at = _SMALLEST_SWEEP = 10_000
# Far above the numbers that one jaxpr's variables get, so that a new variable can join any jaxpr.
_unused = itertools.count(1_000_000)


def _reference_counts(table: dict[core.Var, Label]) -> list[tuple[core.Var, int]]:
    return [(variable, sys.getrefcount(variable)) for variable in list(table)]


def set_label(variable: core.Var, label: Label) -> None:
    global _sweep_at
    with _lock:
        if len(_labels) >= _sweep_at:
            [(_, unreferenced)] = _reference_counts({core.Var(variable.aval): label})
            for each, count in _reference_counts(_labels):
                if count <= unreferenced:
                    del _labels[each]
            _sweep_at = max(_SMALLEST_SWEEP, 2 * len(_labels))
        _labels[variable] = label


def label(variable: core.Var) -> Label:
    if isinstance(variable, core.DropVar):
        return -1, ""
    if variable not in _labels:
        set_label(variable, (next(_unused), ""))
    return _labels[variable]


def number(variables: Sequence[core.Var], from_zero: bool) -> None:
    """Number one jaxpr's variables in the order of their definition. Those that have a number keep it."""
    taken = max((_labels[each][0] for each in variables if each in _labels), default=-1)
    counts = itertools.count(taken + 1) if from_zero else _unused
    for variable in variables:
        if variable not in _labels and not isinstance(variable, core.DropVar):
            set_label(variable, (next(counts), ""))
