"""What a type annotation, or a test of a type, says about a value."""

from __future__ import annotations

import ast
import dataclasses

from jaxcompat.lint.facts import conditions, syntax, vocabulary
from jaxcompat.lint.facts.project import Project
from jaxcompat.lint.inference import values
from jaxcompat.lint.inference.values import Array, Atom, Certainty, Constant, Container, Instance, Kind, Value

_MAX_NESTING = 6


def declared(project: Project, annotation: ast.expr | None, nesting: int = 0) -> Value:
    """A value of the type that an annotation names."""
    if annotation is None or nesting > _MAX_NESTING:
        return values.UNKNOWN
    node = syntax.unquoted(annotation)

    def inner(part: ast.expr | None) -> Value:
        return declared(project, part, nesting + 1)

    if isinstance(node, ast.Constant) and node.value is None:
        return (Constant(None),)
    if isinstance(node, (ast.BinOp, ast.Tuple)):
        return values.join_alternatives(
            map(inner, node.elts if isinstance(node, ast.Tuple) else (node.left, node.right))
        )
    if isinstance(node, ast.Subscript):
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) and node.slice.elts else [node.slice]
        name = syntax.last_name(node.value)
        if name in ("Optional", "Union"):
            return inner(node.slice)
        if name == "Annotated" or any(
            each.startswith("jaxtyping.") for each in project.dotted_names(node.value)
        ):
            return inner(parts[0])
        flavor = vocabulary.CONTAINER_FLAVORS.get(name.lower())
        if flavor == "tuple" and not isinstance(parts[-1], ast.Constant):
            return values.tuple_of(*map(inner, parts))
        return (
            values.container(flavor, inner(parts[-1 if flavor == "dict" else 0]))
            if flavor
            else inner(node.value)
        )
    found: list[Value] = []
    for origin in project.origins(node):
        if isinstance(origin, ast.ClassDef):
            found.append((Instance(syntax.module_of(origin).scopes[origin]),))
        elif isinstance(origin, ast.Name):
            found.append(inner(syntax.assigned_value(origin)))
        else:
            found.append(_of_outside_type(origin) if isinstance(origin, str) else values.UNKNOWN)
    return values.join_alternatives(found) or values.UNKNOWN


def _of_outside_type(name: str) -> Value:
    last = name.rpartition(".")[2].lower()
    for pattern, kind in ((vocabulary.JAX_TYPE, Kind.JAX), (vocabulary.NUMPY_TYPE, Kind.NUMPY)):
        if pattern.fullmatch(name):
            return (Array(kind, Certainty.PRESUMED),)
    if last in vocabulary.CONTAINER_FLAVORS:
        return values.container(vocabulary.CONTAINER_FLAVORS[last], values.UNKNOWN)
    if name.partition(".")[0] in vocabulary.HOST_LIBRARIES:
        return (values.Outside(name),)
    return values.SCALAR if last in ("int", "float", "bool", "str", "bytes") else values.UNKNOWN


def narrowed(project: Project, read: ast.Name, value: Value) -> Value:
    """What is left of a variable's value, given the tests of its type that lead to this read."""
    if any(
        getattr(getattr(holder, "subject", None), "id", "") == read.id for _, holder in syntax.ancestry(read)
    ):
        return values.capped(value, Certainty.ONE_BACKEND)  # a `match` statement has sorted it
    tests = [each for each in syntax.scope_of(read).reads[read.id] if _is_tested(each)]
    if not tests or read in tests:
        return value
    bindings = project.variables.bindings(read)
    is_settled = False
    for condition in reversed(list(conditions.conditions(read))):
        for test, outcome in conditions.simple_tests(condition.test, condition.outcome):
            if not isinstance(test, ast.Call) or not test.args or test.args[0] not in tests:
                continue
            if isinstance(test.args[0], ast.Name) and project.variables.bindings(test.args[0]) == bindings:
                value, is_settled = _given(value, _tested_type(project, test), outcome), True
    # As after `if isinstance(x, jax.Array): x = np.array(x)`, where only some of the old value goes on.
    return value if is_settled or len(bindings) < 2 else values.join_alternatives([value])


def _is_tested(read: ast.Name) -> bool:
    """Whether this read is the first argument of a call that an `if` or its like decides by."""
    call = syntax.parent(read)
    if not isinstance(call, ast.Call) or not call.args or call.args[0] is not read:
        return False
    holder = syntax.parent(call)
    return isinstance(holder, (ast.BoolOp, ast.UnaryOp)) or getattr(holder, "test", None) is call


def _tested_type(project: Project, test: ast.Call) -> Value:
    name = syntax.last_name(test.func)
    if name == "isinstance" and len(test.args) == 2:
        return declared(project, test.args[1])
    if name == "hasattr" and syntax.text_of(test.args[-1]) in vocabulary.JAX_ONLY_MEMBERS:
        return values.JAX
    return values.UNKNOWN


def _given(value: Value, tested: Value, outcome: bool) -> Value:
    kinds = {array.kind for array in values.arrays(tested)}
    if Kind.UNKNOWN in kinds:  # a test that cannot be read may well pick a backend
        return values.capped(value, Certainty.ONE_BACKEND)

    def remaining(atom: Atom) -> Value:
        if not isinstance(atom, Array):
            may_pass = any(type(each) is type(atom) for each in tested)
            return (atom,) if may_pass or not outcome else ()
        if atom.kind in (Kind.JAX, Kind.NUMPY):
            return (atom,) if (atom.kind in kinds) == outcome else ()
        if not outcome:
            return values.UNKNOWN if Kind.JAX in kinds else (atom,)
        if kinds == {Kind.JAX} and not any(isinstance(each, Container) for each in tested):
            return (dataclasses.replace(atom, kind=Kind.JAX, certainty=Certainty.CALLED_WITH),)
        return (atom,) if Kind.JAX in kinds else tested

    return values.join(map(remaining, value)) or (tested if outcome else values.UNKNOWN)
