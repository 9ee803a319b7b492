"""What calls outside the project return, and what the members of arrays and containers give."""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Callable

from jaxcompat.lint.facts import vocabulary
from jaxcompat.lint.inference import values
from jaxcompat.lint.inference.values import (
    Arguments,
    Array,
    Atom,
    Certainty,
    Constant,
    Container,
    Instance,
    Kind,
    Mark,
    Outside,
    Relation,
    Value,
    Wrapped,
)


def result(name: str, arguments: Arguments) -> Value:
    """What calling something by its dotted name gives."""
    package, last = name.partition(".")[0], name.rpartition(".")[2]
    if name in vocabulary.COPIERS:
        return copied(arguments.get(0, "x"), arguments.node, is_deep=last == "deepcopy")
    if name in vocabulary.VIEWERS:
        return _converted(name, arguments)
    if package in vocabulary.PICKLERS and last == "dumps":
        return values.container("pickle", arguments.get(0, "obj"))
    if name == "functools.partial":
        return (Wrapped("partial", arguments.get(0), _without_first(arguments)),)
    if package == "jax":
        return _jax(name, arguments)
    if package == "numpy":
        return _numpy(name, arguments)
    if package in ("builtins", "collections", "typing", "itertools"):
        return _builtin(last, arguments)
    if package in vocabulary.HOST_LIBRARIES:
        host: Value = (Outside(f"{package}.()"),)
        return values.join([host, record(arguments)]) if last[:1].isupper() and arguments.keywords else host
    return record(arguments) if last[:1].isupper() and arguments.keywords else values.UNKNOWN


def record(arguments: Arguments) -> Value:
    """An object of a class that cannot be seen, which most likely keeps its keywords as attributes."""
    fields = [
        (name, values.capped(value(), Certainty.PRESUMED)) for name, value in arguments.keywords.items()
    ]
    return values.literal("record", fields)


def _without_first(arguments: Arguments) -> Arguments:
    return dataclasses.replace(arguments, positional=arguments.positional[1:])


def copied(source: Value, site: ast.expr, is_deep: bool = False) -> Value:
    """A copy of `source`, with the site's mark on whatever may be a JAX array."""

    def mark(atom: Atom, is_leaf: bool = True) -> Value:
        if isinstance(atom, Container):
            return values.map_leaves((atom,), mark) if is_deep else (atom,)
        if isinstance(atom, Instance) and is_deep:
            return (dataclasses.replace(atom, mark=Mark(site, is_leaf=True)),)
        if not isinstance(atom, Array):
            return (atom,)
        if atom.kind is Kind.NUMPY:
            return (dataclasses.replace(atom, mark=None),)
        return (dataclasses.replace(atom, mark=Mark(site, is_leaf=is_leaf)),)

    return values.join(mark(atom, is_leaf=False) for atom in source)


def viewed(source: Value, site: ast.expr, takes_trees: bool = False) -> Value:
    """A host view of `source`, with the site's mark on whatever is read-only because of it."""

    def view(atom: Atom, is_leaf: bool = True) -> Value:
        if isinstance(atom, Container) and takes_trees:
            return values.map_leaves((atom,), view)
        if not isinstance(atom, Array):
            return (atom,) if takes_trees else values.NUMPY
        if atom.kind is Kind.NUMPY:
            return (atom,)
        mark = Mark(site, is_view=True, is_leaf=is_leaf)
        if takes_trees and atom.kind is not Kind.JAX:
            return (Array(Kind.UNKNOWN, Certainty.PRESUMED, mark),)
        return (Array(Kind.NUMPY, atom.certainty, mark),) if atom.is_jax else values.NUMPY

    return values.join(view(atom, is_leaf=False) for atom in source)


def dtype_names(dtype: Value) -> set[str]:
    names = [name.rpartition(".")[2] for name in values.outside_names(dtype)]
    return {*names, *(str(atom.literal) for atom in dtype if isinstance(atom, Constant))}


def _converted(name: str, arguments: Arguments) -> Value:
    source = arguments.get(0, "a") or arguments.keyword("x")
    takes_trees = name in vocabulary.TREE_VIEWERS
    if True in (values.constant(arguments.keyword(option)) for option in ("copy", "writable")):
        return values.map_leaves(source, lambda _: values.NUMPY) if takes_trees else values.NUMPY
    if not takes_trees and (dtype := arguments.get(1, "dtype")):
        # Asking for a dtype copies unless it is the array's own, and JAX's usual ones have 32 bits.
        if dtype != values.SCALAR and not any(each.endswith("32") for each in dtype_names(dtype)):
            return _numpy_array(dtype)
        source = values.capped(source, Certainty.PRESUMED)
    return viewed(source, arguments.node, takes_trees)


def _numpy_array(dtype: Value) -> Value:
    return (Array(Kind.NUMPY, is_float64=bool(dtype_names(dtype) & {"float", "float64", "double"})),)


def _numpy(name: str, arguments: Arguments) -> Value:
    last = name.rpartition(".")[2]
    if last in vocabulary.NUMPY_VIEWS:
        marked = [array for array in values.arrays(arguments.get(0)) if array.mark and array.mark.is_view]
        return tuple(marked) or values.NUMPY
    if last in ("default_rng", "RandomState", "Generator"):
        return (Outside("numpy.random"),)
    if last in vocabulary.GIVES_NO_ARRAY:
        return values.UNKNOWN
    dtype = arguments.keyword("dtype")
    if last == "float64" or (
        last in vocabulary.FLOAT64_MAKERS and len(arguments.positional) == 1 and not dtype
    ):
        dtype = (Constant("float64"),)
    return _numpy_array(dtype)


def _jax(name: str, arguments: Arguments) -> Value:
    _, module, *rest = (*name.split("."), "")
    last = name.rpartition(".")[2]
    if last in vocabulary.TRANSFORMS:
        function = arguments.get(0, "fun")
        if not function:  # as in @jax.jit(static_argnums=0)
            return (Wrapped("partial", (Outside(name),), arguments),)
        return (Wrapped(last, function, _without_first(arguments)),)
    if last == "find_top_trace":
        return (Outside("jax.core.Trace"),)
    if last in vocabulary.KEEPS_STRUCTURE:
        return values.on_device(arguments.get(0, "x"))
    if last in vocabulary.TRACING_CALLS and module != "numpy":
        carry = {"while_loop": (2, "init_val"), "fori_loop": (3, "init_val"), "scan": (1, "init")}.get(last)
        first = values.on_device(arguments.get(*carry)) if carry else values.TREE
        return values.tuple_of(first, values.TREE) if last == "scan" else first
    if last in ("tree_leaves", "leaves", "tree_flatten", "flatten"):
        found = values.container("list", values.leaves(arguments.get(0, "tree")))
        return values.tuple_of(found, values.UNKNOWN) if last.endswith("flatten") else found
    if last in ("ravel_pytree", "from_dlpack"):
        return values.JAX if last == "from_dlpack" else values.tuple_of(values.JAX, values.UNKNOWN)
    is_class = last[:1].isupper() and last != "PRNGKey"
    if module not in vocabulary.ARRAY_MODULES or is_class or vocabulary.GIVES_NO_ARRAY.intersection(rest):
        return values.UNKNOWN
    if last in vocabulary.GIVES_SEVERAL_ARRAYS and module != "random":
        return values.container("list", values.JAX)
    return values.JAX


def transformed(wrapped: Wrapped, arguments: Arguments, inner: Callable[[], Value]) -> Value:
    """What a wrapped function gives, if the function inside gives `inner()`."""
    if wrapped.wrapper == "partial":
        return inner()
    if wrapped.wrapper in ("unknown", "custom_vjp", "custom_jvp"):
        return values.capped(inner(), Certainty.PRESUMED)
    if wrapped.wrapper not in vocabulary.GRADIENTS:
        return values.on_device(inner())
    has_argnums = wrapped.options.positional or "argnums" in wrapped.options.keywords
    gradient = values.TREE if has_argnums else values.on_device(arguments.get(0))
    if "has_aux" not in wrapped.options.keywords:
        return gradient if wrapped.wrapper == "grad" else values.tuple_of(values.JAX, gradient)
    aux = values.on_device(values.item(inner(), 1))
    if wrapped.wrapper == "grad":
        return values.tuple_of(gradient, aux)
    return values.tuple_of(values.tuple_of(values.JAX, aux), gradient)


def _builtin(name: str, arguments: Arguments) -> Value:
    flavor = vocabulary.CONTAINER_FLAVORS.get(name.lower())
    if flavor == "dict":
        if arguments.positional or arguments.rest:
            return values.container("dict", values.UNKNOWN)
        return values.literal("dict", [(key, value()) for key, value in arguments.keywords.items()])
    if flavor:
        return values.container(flavor, values.iterated(arguments.get(0)))
    if name in ("zip", "enumerate"):
        columns = [values.iterated(value()) for value in arguments.positional]
        row = [values.SCALAR, *columns[:1]] if name == "enumerate" else columns
        return values.container("list", values.tuple_of(*row) if row else values.UNKNOWN)
    if name == "next":
        return values.iterated(arguments.get(0))
    if name in ("cast", "memoryview"):
        return arguments.get(1 if name == "cast" else 0)
    if name in ("abs", "sum"):
        return combined([arguments.get(0) if name == "abs" else values.iterated(arguments.get(0))])
    if name == "range":
        return values.container("list", values.SCALAR)
    return (
        values.SCALAR if name in ("int", "float", "bool", "str", "len", "repr", "bytes") else values.UNKNOWN
    )


def combined(operands: list[Value]) -> Value:
    """What an arithmetic operator or a comparison gives."""
    if not all(operands):
        return ()
    found = [values.derived(array, Relation.COMPUTED) for value in operands for array in values.arrays(value)]
    # JAX takes over every operation that it is part of, and did so in old releases too.
    decisive = [
        value
        for value in operands
        if all(isinstance(each, Array) and each.is_jax and not each.mark for each in value)
    ]
    if decisive:
        return max(decisive, key=lambda value: value == values.JAX)
    known = [array for array in found if array.is_jax or array.mark]
    if known:
        plain = [
            array
            for value in operands
            if any(array in known for array in values.arrays(value))
            for array in values.arrays(value)
            if array.kind is Kind.NUMPY
        ]
        return values.join([tuple(known), tuple(values.derived(array, Relation.COMPUTED) for array in plain)])
    boxes = tuple(atom for value in operands for atom in value if isinstance(atom, Container))
    if boxes and not found:
        return values.join(values.container(box.flavor, box.element) for box in boxes)
    if all(isinstance(atom, Constant) for value in operands for atom in value):
        return values.SCALAR
    return (
        values.join([tuple(found)])
        if found and all(each.kind is Kind.NUMPY for each in found)
        else values.UNKNOWN
    )


def array_member(array: Array, name: str) -> Value:
    """What reading an attribute gives, or calling it if it is a method."""
    is_computed = name in vocabulary.COMPUTING_METHODS
    if is_computed or name in vocabulary.VIEW_MEMBERS:
        # Only an array has such a member, so a tree is now known to be one.
        array = dataclasses.replace(array, kind=Kind.JAX) if array.kind is Kind.TREE else array
        return (values.derived(array, Relation.COMPUTED if is_computed else Relation.SAME),)
    if name == "at":  # stands for the whole of x.at[i].set(v)
        return (Outside("jax.numpy.ndarray.at"),)
    if name == "tolist":
        return values.container("list", values.SCALAR)
    return values.SCALAR if name in vocabulary.SCALAR_MEMBERS else values.UNKNOWN


def container_method(box: Container, name: str, arguments: Arguments) -> Value:
    if name == "copy":
        return (box,)
    if name in ("get", "pop", "popleft", "setdefault"):
        return values.item((box,), values.constant(arguments.get(0)))
    parts = {
        "keys": values.SCALAR,
        "values": box.element,
        "items": values.tuple_of(values.SCALAR, box.element),
    }
    return values.container("list", parts[name]) if name in parts else values.UNKNOWN


def is_second_copy(call: ast.expr) -> bool:
    """Whether a call is the end of a chain such as `x.copy().ravel().copy()`."""
    node = getattr(getattr(call, "func", None), "value", None)
    while isinstance(node, (ast.Call, ast.Attribute, ast.Subscript)):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "copy" and not node.args:
            return True
        node = node.func if isinstance(node, ast.Call) else node.value
    return False
