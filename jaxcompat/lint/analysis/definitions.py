"""Define the project's functions and classes, and run their bodies on the values that callers pass."""

from __future__ import annotations

import ast
import re
from typing import Any

from jaxcompat.lint.analysis import (
    assignments,
    calls,
    expressions,
    guards,
    imports,
    knowledge,
    sites,
    statements,
    values,
)
from jaxcompat.lint.analysis.program import Class, Function
from jaxcompat.lint.analysis.scopes import Frame, Scope
from jaxcompat.lint.analysis.sites import Effect
from jaxcompat.lint.analysis.values import Atom, Kind, Value

# How deep calls are followed, and with how many different arguments.
_MAX_DEPTH, _MAX_CONTEXTS = 10, 20_000
# A line of another module takes this many lines of a frame's budget.
_FOREIGN_COST = 4
_BINDINGS = {"staticmethod": "staticmethod", "classmethod": "classmethod"}
_BINDINGS.update(dict.fromkeys(("property", "cached_property"), "property"))
_HOST_DOCSTRING = re.compile(r"return.{0,80}\b(?:numpy|(?<!j)np\.(?:nd)?array)\b", re.IGNORECASE | re.DOTALL)


def define(frame: Frame, node: Any, owner: Class | None = None) -> Function:
    scope = frame.scope.parent if owner and frame.scope.parent else frame.scope
    function = frame.module.functions.get(node)
    if function is None:
        function = frame.module.functions[node] = Function(frame.module, node, scope, owner)
    elif function.scope is not scope:  # a closure over another call's variables
        function.scope = scope
        function.results.clear()
    function.traced |= frame.traced
    function.guarded = frame.guarded
    frame.has_closures |= not isinstance(node, ast.Lambda)
    return function


def _read_signature(function: Function) -> None:
    """On the first call, since most functions are never run."""
    frame, node, spec = Frame(function.module, function.scope), function.node, function.node.args
    frame.guarded, function.has_signature = function.guarded, True
    positional = spec.posonlyargs + spec.args
    defaults = [*zip(positional[::-1], spec.defaults[::-1]), *zip(spec.kwonlyargs, spec.kw_defaults)]
    function.defaults = {
        arg.arg: expressions.evaluate(frame, default) for arg, default in defaults if default
    }
    annotations = [
        (arg.arg, arg.annotation) for arg in (*positional, *spec.kwonlyargs, spec.vararg, spec.kwarg) if arg
    ]
    annotations.append(("return", getattr(node, "returns", None)))
    function.annotations = {
        name: guards.annotated(frame, written) for name, written in annotations if written
    }


def run_def(frame: Frame, node: Any, owner: Class | None = None) -> None:
    function = define(frame, node, owner)
    value = function.value()
    for decorator in reversed(node.decorator_list):
        name = (expressions.dotted_name(decorator) or "").rpartition(".")[2]
        function.binding = _BINDINGS.get(name, function.binding)
        function.is_context |= name in ("contextmanager", "asynccontextmanager")
        if name == "setter":
            return
        outside = frozenset(
            atom for atom in expressions.evaluate(frame, decorator) if calls.is_transform(atom)
        )
        # Any other decorator is taken to keep the function's meaning.
        if outside:
            value = calls.call(frame, outside, calls.Arguments([value], {}, decorator))
    frame.scope.set(node.name, value)


def define_class(frame: Frame, node: ast.ClassDef) -> None:
    cls = frame.module.classes.setdefault(node, Class(frame.module, node))
    bases = values.join(expressions.evaluate(frame, base) for base in node.bases)
    if frame.module.project.follows_calls and frame.module.studied_lines:
        bases = imports.undefer(frame.module.project, bases)
    cls.bases = [atom.data for atom in bases if atom.kind is Kind.CLASS]
    cls.outside_bases = values.names(bases)
    for decorator in node.decorator_list:
        expressions.evaluate(frame, decorator)
    body = Frame(frame.module, Scope(frame.scope), depth=frame.depth)
    body.guarded = frame.guarded
    for statement in node.body:
        if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)):
            run_def(body, statement, cls)
            continue
        if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name):
            cls.declared[statement.target.id] = guards.annotated(body, statement.annotation)
        statements.run(body, [statement])
    cls.members = body.scope.variables
    frame.scope.set(node.name, values.one(Kind.CLASS, cls))


def construct(frame: Frame, cls: Class, arguments: calls.Arguments) -> Value:
    instance = values.one(Kind.INSTANCE, cls)
    initialiser = next(
        (owner.members["__init__"] for owner in cls.lineage() if "__init__" in owner.members), None
    )
    if initialiser is not None:
        calls.call(frame, _bound(frame, initialiser, instance, cls), arguments)
        return instance
    # A dataclass or a NamedTuple.
    declared = {name: value for owner in reversed(cls.lineage()) for name, value in owner.declared.items()}
    for name, value in {**dict(zip(declared, arguments.positional)), **arguments.keywords}.items():
        cls.add_field(
            name, assignments.reconcile(frame, value, declared.get(name, values.UNKNOWN), arguments.node)
        )
    return instance


def attribute(frame: Frame, atom: Atom, name: str) -> Value:
    """An attribute of one of the project's classes, or of an instance."""
    lineage = atom.data.lineage()
    instance = frozenset((atom,)) if atom.kind is Kind.INSTANCE else None
    member = next((owner.members[name] for owner in lineage if name in owner.members), None)
    if member is not None and all(part.kind in (Kind.FUNCTION, Kind.TRANSFORM) for part in member):
        return _bound(frame, member, instance, atom.data)
    for owner in lineage if instance and frame.module.project.follows_calls else ():
        if name not in owner.fields:
            _run_assigning_methods(frame, owner, name)
    found = [owner.fields[name] for owner in lineage if name in owner.fields] if instance else []
    value = values.join(found + ([member] if member else []))
    if value <= values.UNKNOWN | sites.NONE:
        value = next((owner.declared[name] for owner in lineage if name in owner.declared), values.UNKNOWN)
    return atom.mark.site.mark(value, nested=True) if atom.mark else value


def _run_assigning_methods(frame: Frame, cls: Class, name: str) -> None:
    if cls.assigners is None:
        cls.assigners = {}
        for node in cls.node.body:
            method = cls.module.functions.get(node)
            for assigned in re.findall(r"\bself\.(\w+)(?=[^\n=(\[.]*=[^=])", method.text) if method else ():
                cls.assigners.setdefault(assigned, []).append(method)
    for method in cls.assigners.pop(name, ()):
        if not method.results and _is_worth_following(frame, method):
            run_alone(method, frame.depth + 1)


def _bound(frame: Frame, member: Value, instance: Value | None, cls: Class) -> Value:
    parts = []
    for atom in member:
        if atom.kind is Kind.TRANSFORM:
            inner = _bound(frame, atom.data.function, instance, cls)
            parts.append(values.one(Kind.TRANSFORM, atom.data._replace(function=inner)))
        elif atom.kind is not Kind.FUNCTION or atom.data[0].binding == "staticmethod":
            parts.append(frozenset((atom,)))
        elif atom.data[0].binding == "classmethod":
            parts.append(atom.data[0].value(values.one(Kind.CLASS, cls)))
        elif instance is not None and atom.data[0].binding == "property":
            parts.append(invoke(frame, atom.data[0], calls.Arguments([instance], {}, atom.data[0].node)))
        else:
            parts.append(atom.data[0].value(*[instance] if instance else []))
    return values.join(parts)


def run_alone(function: Function, depth: int = 0) -> None:
    """Runs a function whose callers are unknown."""
    first = []
    if function.owner and function.binding != "staticmethod":
        first = [
            values.one(Kind.CLASS if function.binding == "classmethod" else Kind.INSTANCE, function.owner)
        ]
    frame = Frame(function.module, function.scope, depth=depth)
    invoke(frame, function, calls.Arguments(first, {}, function.node, complete=False), alone=True)


def invoke(caller: Frame, function: Function, arguments: calls.Arguments, alone: bool = False) -> Value:
    if not function.has_signature:
        _read_signature(function)
    marked = bool(sites.marks(arguments.everything()))
    if not (alone or marked or _is_worth_following(caller, function)):
        return function.promised_result
    parameters = _parameters(caller, function, arguments)
    traced = caller.traced or function.traced
    key = (*parameters.values(), traced)
    result = function.results.get(key)
    if result is None:
        if function.running or caller.depth >= _MAX_DEPTH or len(function.results) >= _MAX_CONTEXTS:
            return function.promised_result
        result = function.results[key] = _run(caller, function, parameters, traced)
    function.called |= not alone
    return result


def _is_worth_following(caller: Frame, function: Function) -> bool:
    """For a call that is handed no copy. It may lead to one, or tell what kind of value it returns."""
    project, node = function.module.project, function.node
    if isinstance(node, ast.Lambda):
        return True
    if not project.follows_calls:
        return False
    if function.is_studied:
        return True
    cost = node.body[-1].end_lineno - node.body[len(node.body) > 1].lineno + 1
    cost *= 1 if function.module is caller.module else _FOREIGN_COST
    if cost > caller.budget.lines:
        return False
    caller.budget.lines -= cost
    return True


def _parameters(caller: Frame, function: Function, arguments: calls.Arguments) -> dict[str, Value]:
    spec = function.node.args
    names = [arg.arg for arg in spec.posonlyargs + spec.args]
    given = {**dict(zip(names, arguments.positional)), **arguments.keywords}
    parameters = {}
    for name in names + [arg.arg for arg in spec.kwonlyargs]:
        default = function.defaults.get(name, values.UNKNOWN)
        if not arguments.complete and not values.has(default, Kind.CONTAINER):
            default = arguments.spread if default <= sites.NONE | values.UNKNOWN else default | values.UNKNOWN
        promised = function.annotations.get(name, values.UNKNOWN)
        parameters[name] = assignments.reconcile(caller, given.get(name, default), promised, arguments.node)
    if spec.vararg:
        rest = arguments.positional[len(names) :]
        known = values.pair(*rest) if arguments.complete else None
        parameters[spec.vararg.arg] = known or values.container(
            "tuple", values.join([*rest, arguments.spread])
        )
    if spec.kwarg:
        extra = [value for name, value in arguments.keywords.items() if name not in parameters]
        parameters[spec.kwarg.arg] = values.container("dict", values.join([*extra, values.UNKNOWN]))
    return parameters


def _run(caller: Frame, function: Function, parameters: dict[str, Value], traced: bool) -> Value:
    frame = Frame(function.module, Scope(function.scope), function, caller.depth + 1)
    frame.budget = caller.budget
    frame.scope.variables.update(parameters)
    frame.aliases = dict.fromkeys(parameters, "")
    frame.traced, frame.guarded = traced, function.guarded
    function.running = True
    try:
        if isinstance(function.node, ast.Lambda):
            give_back(frame, expressions.evaluate(frame, function.node.body), function.node.body)
        elif not statements.run(frame, function.node.body):
            frame.publish_attributes()
            frame.returns.append(sites.NONE)
    finally:
        function.running = False
    if frame.has_closures:
        held = frame.scope.variables.items()
        frame.module.holders.update(name for name, value in held if sites.marks(values.leaves(value)))
    if frame.yields:
        yielded = values.join(frame.yields)
        return yielded if function.is_context else values.container("list", yielded)
    result = values.join(frame.returns)
    return function.promised_result if result <= values.UNKNOWN | sites.NONE else result


def give_back(frame: Frame, value: Value, node: Any, yielded: bool = False) -> None:
    """A `return` or a `yield`."""
    frame.publish_attributes()
    (frame.yields if yielded else frame.returns).append(value)
    function, parts = frame.function, values.leaves(value)
    if function is None or not sites.let_out(parts):
        return
    assignments.reconcile(frame, value, function.promised_result, node)
    docstring = "" if isinstance(function.node, ast.Lambda) else ast.get_docstring(function.node) or ""
    promises_jax = values.has(values.leaves(function.promised_result), Kind.JAX)
    if frame.traced:
        sites.use_on_device(value)
    elif not promises_jax and (
        knowledge.HOST_FUNCTION_NAME.search(function.name) or _HOST_DOCSTRING.search(docstring)
    ):
        frame.use(parts, Effect.HOST, f"is returned from {function.name}, where a host value is meant", node)
    sites.use(
        parts, Effect.ESCAPE, "is returned to callers that may expect NumPy", frame.module, node, function
    )
