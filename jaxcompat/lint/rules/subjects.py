"""What a finding is about, in the form that its fix needs."""

from __future__ import annotations

import ast
from enum import Enum, auto
from typing import NamedTuple

from jaxcompat._history.catalogue import Entry
from jaxcompat.lint.facts.sites import Site


class Shape(Enum):
    ARRAY = auto()
    TREE = auto()
    OBJECT = auto()  # which has arrays as attributes


class Conversion(NamedTuple):
    """A copy or a view that should be NumPy's."""

    site: Site
    # "numpy.array" or "numpy.asarray".
    function: str
    shape: Shape
    is_safe: bool
    use: ast.expr | None


class RemovedImport(NamedTuple):
    alias: ast.alias
    entry: Entry


class RemovedName(NamedTuple):
    # An attribute, a variable that was imported, or a call of getattr.
    node: ast.expr
    entry: Entry
    # Whether it can stand for nothing else.
    is_sure: bool


class RemovedMember(NamedTuple):
    node: ast.Attribute
    entry: Entry
    is_sure: bool


class RemovedKeyword(NamedTuple):
    node: ast.keyword
    function: str
    entry: Entry


class SettledOption(NamedTuple):
    """A statement that asks for what JAX now always does."""

    statement: ast.stmt
    entry: Entry


class DeadProbe(NamedTuple):
    call: ast.Call
    entry: Entry


class ArrayDefault(NamedTuple):
    node: ast.expr


class Comparison(NamedTuple):
    node: ast.Compare
    array: ast.expr
    # The literal on the other side, if there is one.
    container: ast.expr | None
    is_sure: bool
