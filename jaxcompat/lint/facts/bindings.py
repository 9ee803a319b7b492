"""What a variable or a parameter holds."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from jaxcompat.lint.facts import (
    calls,
    definitions,
    libraries,
    syntax,
    type_hints,
    values,
    vocabulary,
)
from jaxcompat.lint.facts.oracle import Oracle
from jaxcompat.lint.facts.project import Origin
from jaxcompat.lint.facts.syntax import module_of, parent, scope_of
from jaxcompat.lint.facts.values import (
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


def of_variable(oracle: Oracle, read: ast.Name, frame: Frame | None) -> Value:
    reaching = oracle.project.variables.bindings(read)
    if not reaching:
        return of_origins(oracle, oracle.project.origins(read))
    found = values.join(bound(oracle, binding, frame) for binding in reaching)
    return type_hints.narrowed(oracle.project, read, found)


def of_origins(oracle: Oracle, origins: list[Origin]) -> Value:
    def of(origin: Origin) -> Value:
        if isinstance(origin, ast.AST):
            return bound(oracle, origin, None)
        return (Outside(origin),) if isinstance(origin, str) else (origin,)

    return values.join(map(of, origins)) if origins else UNKNOWN


def bound(oracle: Oracle, binding: ast.AST, frame: Frame | None) -> Value:
    """What a binding gives its variable, with all that is later added to it if it is a container."""
    function = scope_of(binding).running()
    while frame is not None and frame.function is not function:
        frame = frame.enclosing

    def work_out() -> Value:
        found = _initial(oracle, binding, frame)
        if not any(isinstance(atom, Container) for atom in found):
            return found
        return filled(oracle, found, oracle.project.variables.reads(binding), frame)

    return oracle.memo.get((binding, frame, "bound"), work_out, (), UNKNOWN)


def _initial(oracle: Oracle, binding: ast.AST, frame: Frame | None) -> Value:
    if isinstance(binding, ast.alias):
        return of_origins(oracle, oracle.project.origins(binding))
    if isinstance(binding, ast.arg):
        return _parameter(oracle, binding, frame)
    if isinstance(binding, ast.ClassDef):
        return (Class(module_of(binding).scopes[binding]),)
    if isinstance(binding, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return definitions.decorated(oracle, Function(module_of(binding).scopes[binding], frame))
    return assigned(oracle, binding, frame) if isinstance(binding, ast.expr) else UNKNOWN


def assigned(oracle: Oracle, target: ast.expr, frame: Frame | None) -> Value:
    holder = parent(target)
    if isinstance(holder, (ast.Assign, ast.NamedExpr)):
        return oracle.value(holder.value, frame)
    if isinstance(holder, ast.AnnAssign):
        found = oracle.value(holder.value, frame) if holder.value else UNKNOWN
        return type_hints.declared(oracle.project, holder.annotation) if found == UNKNOWN else found
    if isinstance(holder, ast.AugAssign):
        before = oracle.value(target, frame)
        if all(
            isinstance(atom, Array) and (atom.mark or not atom.is_jax) and atom != UNKNOWN[0]
            for atom in before
        ):
            return before  # on NumPy it is the same array still
        return libraries.combined([before, oracle.value(holder.value, frame)])
    if isinstance(holder, (ast.For, ast.AsyncFor, ast.comprehension)):
        return values.iterated(oracle.value(holder.iter, frame))
    if isinstance(holder, ast.Starred) and isinstance(whole := parent(holder), ast.expr):
        return values.container("list", values.iterated(assigned(oracle, whole, frame)))
    if isinstance(holder, (ast.Tuple, ast.List)):
        position = holder.elts.index(target)
        is_after_star = any(isinstance(part, ast.Starred) for part in holder.elts[:position])
        return values.item(assigned(oracle, holder, frame), position - len(holder.elts) * is_after_star)
    return UNKNOWN


def filled(oracle: Oracle, value: Value, reads: Iterable[ast.expr], frame: Frame | None) -> Value:
    """A value whose containers also hold what is put into them at any of these reads."""
    added: list[tuple[object, Value]] = []
    for read in reads:
        holder = parent(read)
        if isinstance(holder, ast.Subscript) and holder.value is read and isinstance(holder.ctx, ast.Store):
            if not isinstance(parent(holder), ast.AugAssign):
                key = holder.slice.value if isinstance(holder.slice, ast.Constant) else ...
                added.append((key, assigned(oracle, holder, frame)))
        elif isinstance(holder, ast.Attribute) and holder.attr in vocabulary.ADDING_METHODS:
            call = syntax.call_of(holder)
            new = oracle.value(call.args[-1], frame) if call and call.args else UNKNOWN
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


def _parameter(oracle: Oracle, parameter: ast.arg, frame: Frame | None) -> Value:
    function = scope_of(parameter)
    assert isinstance(function.node, syntax.FUNCTIONS)
    signature = function.node.args

    def given(passed: dict[str, values.Lazy]) -> Value:
        if parameter.arg in passed:
            return passed[parameter.arg]()
        default = calls.default(parameter, signature)
        return oracle.value(default) if default else UNKNOWN

    if frame is not None:
        found = given(frame.parameters)
    elif parameter in (signature.vararg, signature.kwarg):
        return values.container("tuple" if parameter is signature.vararg else "dict", UNKNOWN)
    elif parameter in [*signature.posonlyargs, *signature.args][:1] and (
        receiver := definitions.receiver_of(function)
    ):
        return (receiver,)
    elif oracle.caller_hops >= _MAX_CALLER_HOPS:
        oracle.memo.doubt()
        found = UNKNOWN
    else:
        oracle.caller_hops += 1
        try:
            targets = [target for _, target in oracle.callers(function)[:_MAX_CALLERS]]
            seen = [
                given(calls.bind(each.callee, each.arguments))
                for each in targets
                if isinstance(each.callee, Function)
            ]
        finally:
            oracle.caller_hops -= 1
        unseen = values.TREE if definitions.transforms(oracle, function) else UNKNOWN
        found = values.capped(values.join(seen), Certainty.CALLED_WITH) if seen else unseen
    is_vague = all(each in (*UNKNOWN, *values.TREE, Constant(None)) for each in found)
    # Where some callers pass what cannot be seen and none passes an array, the annotation knows more.
    is_vague |= frame is None and UNKNOWN[0] in found and not any(map(values.is_known_array, found))
    declared = type_hints.declared(oracle.project, parameter.annotation) if is_vague else UNKNOWN
    if declared != UNKNOWN:
        return declared
    return UNKNOWN if is_vague and frame is None and found == (Constant(None),) else found
