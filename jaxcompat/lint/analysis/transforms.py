"""Calls into JAX: transformations, control flow, pytrees and array functions."""

from __future__ import annotations

import ast

from jaxcompat.lint.analysis import calls, knowledge, sites, values
from jaxcompat.lint.analysis.scopes import Frame
from jaxcompat.lint.analysis.values import Atom, Kind, Transform, Value

_CALLABLES = (Kind.FUNCTION, Kind.DEFERRED, Kind.TRANSFORM)
_CARRIES = {"scan": (1, "init"), "while_loop": (2, "init_val"), "fori_loop": (3, "init_val")}


def is_named(name: str) -> bool:
    return (
        name.partition(".")[0] in knowledge.JAX_LIBRARIES and name.rpartition(".")[2] in knowledge.TRANSFORMS
    )


def make(name: str, arguments: calls.Arguments) -> Value:
    """`jit(f)`, or `jit(static_argnums=0)` while it still waits for its function."""
    function = arguments.at(0, "fun")
    for atom in function:
        if atom.kind is Kind.FUNCTION and atom.data[0].module.source.code.count(f"{atom.data[0].name}(") <= 1:
            atom.data[0].traced = True  # nothing else calls it
    has_argnums = "argnums" in arguments.keywords or len(arguments.positional) > 1
    donates = any(keyword.startswith("donate") for keyword in arguments.keywords)
    return values.one(
        Kind.TRANSFORM, Transform(name, function, donates, "has_aux" in arguments.keywords, has_argnums)
    )


def on_device(arguments: calls.Arguments, result: Value) -> Value:
    sites.use_on_device(arguments.everything())
    return result


def _as_arrays(value: Value) -> Value:
    """What a value is after it has passed into or out of a transformation."""

    def convert(leaves: Value) -> Value:
        if values.has(leaves, Kind.INSTANCE):
            return frozenset(atom._replace(mark=None) for atom in leaves)
        if leaves == sites.NONE:
            return leaves
        is_array = all(
            atom.kind in (Kind.JAX, Kind.NUMPY, Kind.CONSTANT) and atom.data != values.TREE for atom in leaves
        )
        return values.ARRAY if is_array else values.ARRAY_TREE

    return values.map_leaves(value, convert) or values.ARRAY_TREE


def _trace(frame: Frame, function: Value, arguments: calls.Arguments) -> Value:
    traced, frame.traced = frame.traced, True
    try:
        known = frozenset(atom for atom in function if atom.kind is not Kind.UNKNOWN)
        return _as_arrays(calls.call(frame, known, arguments))
    finally:
        frame.traced = traced


def call(frame: Frame, transform: Transform, arguments: calls.Arguments) -> Value:
    if not transform.function:
        (made,) = make(transform.name, arguments)
        return values.one(Kind.TRANSFORM, transform._replace(function=made.data.function))
    sites.use_on_device(arguments.everything(), transform.donates)
    if transform.donates and isinstance(arguments.node, ast.Call):
        frame.module.donated.update(map(ast.unparse, arguments.node.args))
    inputs = [
        value if any(atom.kind in _CALLABLES for atom in value) else _as_arrays(value)
        for value in arguments.positional
    ]
    keywords = {name: _as_arrays(value) for name, value in arguments.keywords.items()}
    result = _trace(
        frame,
        transform.function,
        arguments._replace(positional=inputs, keywords=keywords, spread=values.UNKNOWN),
    )
    if "grad" not in transform.name:
        return result
    gradient = inputs[0] if inputs and not transform.has_argnums else values.ARRAY_TREE
    if "value_and" in transform.name:
        return values.pair(result if transform.has_aux else values.ARRAY, gradient)
    return values.pair(gradient, values.item(result, 1)) if transform.has_aux else gradient


def tree_map(frame: Frame, arguments: calls.Arguments) -> Value:
    function, others = arguments.at(0, "f"), [values.leaves(tree) for tree in arguments.positional[2:]]

    def apply(leaves: Value) -> Value:
        is_tree = any(atom.data == values.TREE or atom.kind is Kind.INSTANCE for atom in leaves)
        leaves = frozenset(_leaf(atom) for atom in leaves - sites.NONE)
        result = (
            calls.call(frame, function, calls.Arguments([leaves, *others], {}, arguments.node))
            if leaves
            else sites.NONE
        )
        # A tree of unknown shape stays one.
        return frozenset(
            atom._replace(data=values.TREE) if is_tree and atom.kind in (Kind.JAX, Kind.NUMPY) else atom
            for atom in result
        )

    return values.map_leaves(arguments.at(1, "tree") or values.UNKNOWN, apply)


def _leaf(atom: Atom) -> Atom:
    if atom.kind is Kind.INSTANCE:
        return Atom(Kind.JAX, sure=False)
    return atom._replace(data=None) if atom.data == values.TREE else atom


def call_jax(frame: Frame, atom: Atom, arguments: calls.Arguments) -> Value:
    """A function of JAX or of a library built on it."""
    name = atom.data
    last, first = name.rpartition(".")[2], arguments.at(0)
    if last in knowledge.TRANSFORMS:
        return make(last, arguments)
    if name == "jax.tree.map":
        return tree_map(frame, arguments)
    if name.startswith("jax.tree"):
        leaves = values.container("list", frozenset(map(_leaf, values.leaves(first))))
        verb = last.replace("tree_", "")
        unflattened = frozenset(
            leaf._replace(data=values.TREE) for leaf in values.item(arguments.at(1)) if leaf.kind is Kind.JAX
        )
        results = {"leaves": leaves, "flatten": values.pair(leaves, values.UNKNOWN), "unflatten": unflattened}
        return results.get(verb) or values.UNKNOWN
    if name == "jax.block_until_ready":
        return on_device(arguments, first)
    if name.startswith("jax.") and last in knowledge.CONTROL_FLOW:
        for value in arguments.positional:
            if any(part.kind in _CALLABLES for part in value):
                _trace(frame, value, calls.Arguments([], {}, arguments.node, False, values.ARRAY_TREE))
        return on_device(arguments, _controlled(last, arguments))
    if name == "jax.flatten_util.ravel_pytree":
        return on_device(arguments, values.pair(values.ARRAY, _function_giving_arrays()))
    if name in knowledge.ARRAY_FUNCTIONS:
        return on_device(arguments, _as_arrays(first) if name == "jax.device_put" else values.ARRAY_TREE)
    is_wrapper = name.startswith(knowledge.LIBRARY_WRAPPERS)
    if not (is_wrapper or name.startswith(knowledge.ARRAY_MODULES)) or ".initializers." in name:
        return on_device(
            arguments, values.ARRAY_TREE if last in ("apply", "init", "apply_updates") else values.UNKNOWN
        )
    if last in knowledge.NOT_ARRAYS:
        return values.SCALAR
    array = values.one(Kind.JAX, sure=atom.sure and not is_wrapper)
    several = last in knowledge.SEVERAL_ARRAYS and not name.startswith("jax.random.")
    if several and last in knowledge.RESULT_FIELDS:
        fields = dict.fromkeys(knowledge.RESULT_FIELDS[last], array)
        return on_device(arguments, values.record(fields, [], fields))
    return on_device(arguments, values.container("list", array) if several else array)


def _controlled(name: str, arguments: calls.Arguments) -> Value:
    """The result of control flow. A loop's carry keeps the structure that it started with."""
    if name == "vjp":
        return values.pair(values.ARRAY_TREE, _function_giving_arrays(), values.ARRAY_TREE)
    if name not in _CARRIES:
        return values.ARRAY_TREE
    carry = _as_arrays(arguments.at(*_CARRIES[name]))
    return values.pair(carry, values.ARRAY_TREE) if name == "scan" else carry


def _function_giving_arrays() -> Value:
    return values.one(Kind.TRANSFORM, Transform("jit", values.UNKNOWN))
