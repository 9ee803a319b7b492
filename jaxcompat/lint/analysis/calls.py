"""Evaluate calls: find the callee, and hand over to the module that knows it."""

from __future__ import annotations

import ast
from typing import Any, NamedTuple

from jaxcompat.lint.analysis import (
    definitions,
    expressions,
    imports,
    knowledge,
    libraries,
    methods,
    sites,
    transforms,
    values,
)
from jaxcompat.lint.analysis.scopes import Frame
from jaxcompat.lint.analysis.sites import Effect
from jaxcompat.lint.analysis.values import Atom, Kind, Value
from jaxcompat.lint.rules import removed

_HAVE_MEMBERS = (Kind.NAME, Kind.MODULE, Kind.DEFERRED, Kind.CLASS, Kind.INSTANCE)


class Arguments(NamedTuple):
    positional: list[Value]
    keywords: dict[str, Value]
    node: Any
    # False if there may be more, through * or **. `spread` is what those may be.
    complete: bool = True
    spread: Value = values.UNKNOWN

    def at(self, position: int, keyword: str = "") -> Value:
        if position < len(self.positional):
            return self.positional[position]
        return self.keywords.get(keyword, values.NOTHING if self.complete else self.spread)

    def everything(self) -> Value:
        return values.leaves(values.NOTHING.union(*self.positional, *self.keywords.values(), self.spread))


def evaluate_call(frame: Frame, node: ast.Call) -> Value:
    function, receiver = node.func, values.NOTHING
    if isinstance(function, ast.Attribute):
        if function.attr in ("clone", "cuda", "long", "double"):
            frame.module.cloned.add(function.value)
        owner = expressions.evaluate(frame, function.value)
        receiver = frozenset(atom for atom in owner if atom.kind not in _HAVE_MEMBERS)
        removed.check_member(frame, owner, function, node)
        callee = (
            expressions.attribute(frame, owner - receiver, function) if owner - receiver else values.NOTHING
        )
        if function.attr == "copy" and callee == values.UNKNOWN:  # inherited from outside the project
            return (owner - receiver) | methods.call(frame, receiver, function, _arguments(frame, node))
    else:
        callee = expressions.evaluate(frame, function)
    arguments = _arguments(frame, node)
    if "out" in arguments.keywords and not any(name.startswith("jax.") for name in values.names(callee)):
        frame.use(values.leaves(arguments.keywords["out"]), Effect.WRITE, "is an out= argument", node)
    result = call(frame, callee, arguments)
    if receiver and isinstance(function, ast.Attribute):
        result = values.join((result, methods.call(frame, receiver, function, arguments)))
    return result


def _arguments(frame: Frame, node: ast.Call) -> Arguments:
    positional: list[Value] = []
    spread: list[Value] = []
    for argument in node.args:
        value = expressions.evaluate(frame, argument)
        (spread if spread or isinstance(argument, ast.Starred) else positional).append(value)
    keywords = {}
    for keyword in node.keywords:
        value = expressions.evaluate(frame, keyword.value)
        if keyword.arg is None:
            sites.use_as_container(value)
            spread.append(values.item(value))
        else:
            keywords[keyword.arg] = value
    rest = values.join(spread) if spread else values.NOTHING
    return Arguments(positional, keywords, node, not spread, rest or values.UNKNOWN)


def call(frame: Frame, callee: Value, arguments: Arguments) -> Value:
    atoms = sorted(_prefer_jax(callee), key=_order) if len(callee) > 1 else callee
    return values.join([_call_atom(frame, atom, arguments) for atom in atoms])


def _order(atom: Atom) -> tuple[Any, ...]:
    """One callee may set what the next reads, and a set's own order changes from run to run."""
    definition = atom.data[0] if atom.kind is Kind.FUNCTION else atom.data
    if atom.kind in (Kind.FUNCTION, Kind.CLASS, Kind.INSTANCE):
        return (
            atom.kind.value,
            definition.module.source.path,
            definition.node.lineno,
            definition.node.col_offset,
        )
    return (atom.kind.value,)


def _prefer_jax(callee: Value) -> Value:
    """A project that falls back on NumPy has NumPy everywhere then, so that side never meets a JAX array."""
    names = {atom.data for atom in callee if atom.kind is Kind.NAME}
    fallbacks = {atom for atom in callee if atom.kind is Kind.NAME and f"jax.{atom.data}" in names}
    return frozenset(atom._replace(sure=False) for atom in callee - fallbacks) if fallbacks else callee


def _call_atom(frame: Frame, atom: Atom, arguments: Arguments) -> Value:
    kind = atom.kind
    if kind is Kind.NAME:
        removed.check_call(frame, atom.data, arguments)
        return libraries.call(frame, atom, arguments)
    if kind is Kind.DEFERRED:
        project = frame.module.project
        if not imports.is_worth_running(project, atom.data[0], atom.data[1], arguments.everything()):
            return call_unknown(frame, arguments)
        return call(frame, imports.undefer(project, frozenset((atom,))), arguments)
    if kind is Kind.TRANSFORM:
        return transforms.call(frame, atom.data, arguments)
    if kind is Kind.CLASS:
        return definitions.construct(frame, atom.data, arguments)
    if kind is Kind.RECORD_TYPE:
        return (
            values.record(atom.data, arguments.positional, arguments.keywords)
            if arguments.complete
            else values.UNKNOWN
        )
    if kind is Kind.HOST:
        return libraries.call_host(frame, atom.data, arguments)
    if kind is Kind.INSTANCE:
        if any(base.partition(".")[0] in knowledge.JAX_LIBRARIES for base in atom.data.outside_bases):
            return transforms.on_device(arguments, values.one(Kind.JAX, sure=False))
        return call(frame, definitions.attribute(frame, atom, "__call__") - {atom}, arguments)
    if kind is not Kind.FUNCTION:
        return call_unknown(frame, arguments)
    function, bound, keywords = atom.data
    arguments = arguments._replace(
        positional=[*bound, *arguments.positional], keywords={**dict(keywords), **arguments.keywords}
    )
    # A project's own tree map or jit recurses or picks a backend, and its name says more than its body.
    if function.name in knowledge.TREE_MAPS and len(arguments.positional) > 1:
        return transforms.tree_map(frame, arguments)
    if function.name in knowledge.TRANSFORMS and function.owner is None and function.module.uses_jax():
        return transforms.make(function.name, arguments)
    return definitions.invoke(frame, function, arguments)


def short_name(atom: Atom) -> str:
    """Of a function of the project's, or from outside."""
    if atom.kind is Kind.NAME:
        return str(atom.data).rpartition(".")[2]
    return str(atom.data[0].name if atom.kind is Kind.FUNCTION else atom.data[1])


def is_transform(atom: Atom) -> bool:
    if atom.kind in (Kind.FUNCTION, Kind.DEFERRED):
        return short_name(atom) in knowledge.TRANSFORMS
    return atom.kind is Kind.TRANSFORM or (atom.kind is Kind.NAME and transforms.is_named(atom.data))


def call_unknown(frame: Frame, arguments: Arguments) -> Value:
    """A callee that cannot be seen. Its name may still say that it is an environment or a plot."""
    function = getattr(arguments.node, "func", None)
    everything, name = arguments.everything(), getattr(function, "attr", "")
    if values.has(everything, Kind.VERSION):
        return values.VERSION
    if not sites.marks(everything) or function is None:
        return values.UNKNOWN
    text = expressions.dotted_name(function) or name or "a function"
    if (name.startswith("step") and "env" in text.lower()) or name in knowledge.PLOTTING_METHODS:
        frame.use(everything, Effect.HOST, f"is handed to {text}", arguments.node)
    elif name == "shuffle":
        frame.use(arguments.at(0), Effect.WRITE, "is shuffled in place", arguments.node)
    else:
        frame.use(everything, Effect.ESCAPE, f"is handed to {text}, which may expect NumPy", arguments.node)
    return values.UNKNOWN


def check_type(frame: Frame, value: Value, types: Value, node: Any) -> None:
    wanted = values.names(types)
    if any(knowledge.JAX_TYPE.fullmatch(name) for name in wanted):
        sites.use_on_device(value)
    elif any(name in knowledge.NUMPY_TYPES or name.startswith("numbers.") for name in wanted):
        frame.use(value, Effect.BREAKS, sites.TYPE_TEST, node)


def is_wide(dtype: Value) -> bool:
    return any(
        atom.kind in (Kind.NAME, Kind.CONSTANT) and atom.data in knowledge.WIDE_DTYPES for atom in dtype
    )


def widened(frame: Frame, value: Value, node: Any) -> None:
    if "enable_x64" not in frame.module.source.code:
        frame.use(value, Effect.BREAKS, "is widened to 64 bits, which JAX silently does not do", node)


def made_by(value: Value, node: Any) -> Value:
    """The atoms of `value` that come from `node` itself, if that is a call of `.copy()`."""
    direct = (atom for atom in value if atom.mark is not None and atom.mark.site.node is node)
    return frozenset(atom for atom in direct if atom.mark and atom.mark.site.kind == sites.METHOD)
