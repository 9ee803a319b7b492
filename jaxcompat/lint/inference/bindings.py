"""What a variable or a parameter holds."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from jaxcompat.lint.facts import syntax, vocabulary
from jaxcompat.lint.facts.project import Origin
from jaxcompat.lint.facts.syntax import module_of, parent, scope_of
from jaxcompat.lint.inference import calls, definitions, libraries, type_hints, values
from jaxcompat.lint.inference.queries import Queries
from jaxcompat.lint.inference.values import (
    UNKNOWN,
    Array,
    Certainty,
    Class,
    Constant,
    Container,
    Frame,
    Function,
    Outside,
    Value,
)

_MAX_CALLER_HOPS, _MAX_CALLERS = 3, 12


def of_variable(evaluator: Queries, read: ast.Name, frame: Frame | None) -> Value:
    reaching = evaluator.project.variables.bindings(read)
    if not reaching:
        return of_origins(evaluator, evaluator.project.origins(read))
    found = values.join(bound(evaluator, binding, frame) for binding in reaching)
    return type_hints.narrowed(evaluator.project, read, found)


def of_origins(evaluator: Queries, origins: list[Origin]) -> Value:
    def of(origin: Origin) -> Value:
        if isinstance(origin, ast.AST):
            return bound(evaluator, origin, None)
        return (Outside(origin),) if isinstance(origin, str) else (origin,)

    return values.join(map(of, origins)) if origins else UNKNOWN


def bound(evaluator: Queries, binding: ast.AST, frame: Frame | None) -> Value:
    """What a binding gives its variable, with all that is later added to it if it is a container."""
    function = scope_of(binding).running()
    while frame is not None and frame.function is not function:
        frame = frame.enclosing

    def work_out() -> Value:
        found = _initial(evaluator, binding, frame)
        if not any(isinstance(atom, Container) for atom in found):
            return found
        return filled(evaluator, found, evaluator.project.variables.reads(binding), frame)

    return evaluator.memo.get((binding, frame, "bound"), work_out, (), UNKNOWN)


def _initial(evaluator: Queries, binding: ast.AST, frame: Frame | None) -> Value:
    if isinstance(binding, ast.alias):
        return of_origins(evaluator, evaluator.project.origins(binding))
    if isinstance(binding, ast.arg):
        return _parameter(evaluator, binding, frame)
    if isinstance(binding, ast.ClassDef):
        return (Class(module_of(binding).scopes[binding]),)
    if isinstance(binding, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return definitions.decorated(evaluator, Function(module_of(binding).scopes[binding], frame))
    return assigned(evaluator, binding, frame) if isinstance(binding, ast.expr) else UNKNOWN


def assigned(evaluator: Queries, target: ast.expr, frame: Frame | None) -> Value:
    holder = parent(target)
    if isinstance(holder, (ast.Assign, ast.NamedExpr)):
        return evaluator.value(holder.value, frame)
    if isinstance(holder, ast.AnnAssign):
        found = evaluator.value(holder.value, frame) if holder.value else UNKNOWN
        return type_hints.declared(evaluator.project, holder.annotation) if found == UNKNOWN else found
    if isinstance(holder, ast.AugAssign):
        before = evaluator.value(target, frame)
        if all(
            isinstance(atom, Array) and (atom.mark or not atom.is_jax) and atom != UNKNOWN[0]
            for atom in before
        ):
            return before  # on NumPy it is the same array still
        return libraries.combined([before, evaluator.value(holder.value, frame)])
    if isinstance(holder, (ast.For, ast.AsyncFor, ast.comprehension)):
        return values.iterated(evaluator.value(holder.iter, frame))
    if isinstance(holder, ast.Starred) and isinstance(whole := parent(holder), ast.expr):
        return values.container("list", values.iterated(assigned(evaluator, whole, frame)))
    if isinstance(holder, (ast.Tuple, ast.List)):
        position = holder.elts.index(target)
        is_after_star = any(isinstance(part, ast.Starred) for part in holder.elts[:position])
        return values.item(assigned(evaluator, holder, frame), position - len(holder.elts) * is_after_star)
    return UNKNOWN


def filled(evaluator: Queries, value: Value, reads: Iterable[ast.expr], frame: Frame | None) -> Value:
    """A value whose containers also hold what is put into them at any of these reads."""
    added: list[tuple[object, Value]] = []
    for read in reads:
        holder = parent(read)
        if isinstance(holder, ast.Subscript) and holder.value is read and isinstance(holder.ctx, ast.Store):
            if not isinstance(parent(holder), ast.AugAssign):
                key = holder.slice.value if isinstance(holder.slice, ast.Constant) else ...
                added.append((key, assigned(evaluator, holder, frame)))
        elif isinstance(holder, ast.Attribute) and holder.attr in vocabulary.ADDING_METHODS:
            call = syntax.call_of(holder)
            new = evaluator.value(call.args[-1], frame) if call and call.args else UNKNOWN
            added.append((..., values.item(new) if holder.attr in ("extend", "update") else new))

    def fill(box: Container) -> Value:
        keys = dict.fromkeys(key for key, _ in (*box.items, *added) if key is not ...)
        entries = [*box.items, *added] if box.items else [(..., box.element), *added]
        items = [
            (key, values.join_alternatives(found for name, found in entries if name in (key, ...)))
            for key in keys
        ]
        element = values.join_alternatives(found for _, found in entries)
        return values.container(box.flavor, element, items if box.flavor == "dict" else ())

    return values.join(fill(atom) if isinstance(atom, Container) and added else (atom,) for atom in value)


def _parameter(evaluator: Queries, parameter: ast.arg, frame: Frame | None) -> Value:
    function = scope_of(parameter)
    assert isinstance(function.node, syntax.FUNCTIONS)
    signature = function.node.args

    def given(passed: dict[str, values.Lazy]) -> Value:
        if parameter.arg in passed:
            return passed[parameter.arg]()
        default = calls.default(parameter, signature)
        return evaluator.value(default) if default else UNKNOWN

    if frame is not None:
        found = given(frame.parameters)
    elif parameter in (signature.vararg, signature.kwarg):
        return values.container("tuple" if parameter is signature.vararg else "dict", UNKNOWN)
    elif parameter in [*signature.posonlyargs, *signature.args][:1] and (
        receiver := definitions.receiver_of(function)
    ):
        return (receiver,)
    elif evaluator.caller_hops >= _MAX_CALLER_HOPS:
        evaluator.memo.mark_incomplete()
        found = UNKNOWN
    else:
        evaluator.caller_hops += 1
        try:
            targets = [target for _, target in evaluator.callers(function)[:_MAX_CALLERS]]
            seen = [
                given(calls.bind(each.callee, each.arguments))
                for each in targets
                if isinstance(each.callee, Function)
            ]
        finally:
            evaluator.caller_hops -= 1
        unseen = values.TREE if definitions.transforms(evaluator, function) else UNKNOWN
        found = values.capped(values.join(seen), Certainty.CALLED_WITH) if seen else unseen
    is_vague = all(each in (*UNKNOWN, *values.TREE, Constant(None)) for each in found)
    # Where some callers pass what cannot be seen and none passes an array, the annotation knows more.
    is_vague |= frame is None and UNKNOWN[0] in found and not any(map(values.is_known_array, found))
    declared = type_hints.declared(evaluator.project, parameter.annotation) if is_vague else UNKNOWN
    if declared != UNKNOWN:
        return declared
    return UNKNOWN if is_vague and frame is None and found == (Constant(None),) else found
