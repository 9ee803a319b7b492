"""Which functions a call runs, and what each of their parameters gets."""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Callable, Iterator
from typing import NamedTuple

from jaxcompat.lint.facts import vocabulary
from jaxcompat.lint.facts.syntax import FUNCTIONS
from jaxcompat.lint.inference import values
from jaxcompat.lint.inference.values import (
    Arguments,
    Atom,
    Certainty,
    Function,
    Lazy,
    Outside,
    Value,
    Wrapped,
)


class Target(NamedTuple):
    callee: Atom
    arguments: Arguments
    # Outermost first.
    wrappers: tuple[Wrapped, ...] = ()

    @property
    def name(self) -> str:
        """The callee's dotted name, if it is from outside the project."""
        return self.callee.name if isinstance(self.callee, Outside) else ""

    @property
    def transforms(self) -> set[str]:
        return {each.wrapper for each in self.wrappers} - {"partial", "unknown"}


def ready(value: Value) -> Lazy:
    return lambda: value


def unwrap(callee: Value, arguments: Arguments, wrappers: tuple[Wrapped, ...] = ()) -> Iterator[Target]:
    """What calling a value reaches, through partials and transformations."""
    for atom in callee:
        if not isinstance(atom, Wrapped):
            yield Target(atom, arguments, wrappers)
            continue
        passed = arguments
        if atom.wrapper == "partial":
            positional = [*atom.options.positional, *arguments.positional]
            passed = Arguments(
                arguments.node, positional, atom.options.keywords | arguments.keywords, arguments.rest
            )
        elif atom.wrapper != "unknown":
            passed = _changed(arguments, values.on_device)
        yield from unwrap(atom.function, passed, (*wrappers, atom))


def for_one_backend(arguments: Arguments) -> Arguments:
    """The arguments as seen by one of several functions that the call may run, each for its own backend."""
    return _changed(arguments, lambda value: values.capped(value, Certainty.ONE_BACKEND))


def _changed(arguments: Arguments, change: Callable[[Value], Value]) -> Arguments:
    def later(argument: Lazy) -> Lazy:
        return lambda: change(argument())

    keywords = {name: later(argument) for name, argument in arguments.keywords.items()}
    return dataclasses.replace(
        arguments, positional=list(map(later, arguments.positional)), keywords=keywords
    )


def callbacks(target: Target) -> Iterator[Target]:
    """The calls that a map, a transformation or a JAX loop makes of the functions that it is handed."""
    arguments, last = target.arguments, target.name.rpartition(".")[2]
    node = arguments.node
    if target.name in vocabulary.TREE_MAPS or target.name == "builtins.map":
        part = values.iterated if target.name == "builtins.map" else values.leaves
        function = node.args[0] if isinstance(node, ast.Call) and node.args else node
        inputs = _changed(Arguments(function, arguments.positional[1:]), part)
        yield from unwrap(arguments.get(0, "f"), inputs)
    elif target.name.startswith("jax.") and last in vocabulary.TRACING_CALLS | vocabulary.TRANSFORMS:
        for argument in (*arguments.positional[:3], *arguments.keywords.values()):
            functions = tuple(
                atom for atom in values.leaves(argument()) if isinstance(atom, (Function, Wrapped))
            )
            yield from unwrap((Wrapped(last, functions, arguments),), Arguments(node, rest=values.TREE))


def bind(function: Function, arguments: Arguments) -> dict[str, Lazy]:
    """What each parameter gets. Those that keep their defaults are left out."""
    assert isinstance(function.scope.node, FUNCTIONS)
    signature = function.scope.node.args
    names = [each.arg for each in (*signature.posonlyargs, *signature.args)]
    given = ([ready((function.receiver,))] if function.receiver else []) + arguments.positional
    names_and_keywords = [*names, *(each.arg for each in signature.kwonlyargs)]
    bound = dict.fromkeys(names_and_keywords, ready(arguments.rest)) if arguments.rest else {}
    bound |= dict(zip(names, given)) | arguments.keywords
    if signature.vararg:
        extra = [*given[len(names) :], ready(arguments.rest or ())]
        bound[signature.vararg.arg] = lambda: values.container("tuple", values.join(each() for each in extra))
    if signature.kwarg:
        bound[signature.kwarg.arg] = ready(values.container("dict", values.UNKNOWN))
    return bound


def default(parameter: ast.arg, signature: ast.arguments) -> ast.expr | None:
    positional = reversed([*signature.posonlyargs, *signature.args])
    pairs = [
        *zip(positional, reversed(signature.defaults)),
        *zip(signature.kwonlyargs, signature.kw_defaults),
    ]
    return next((value for each, value in pairs if each is parameter), None)
