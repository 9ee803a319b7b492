"""Calls of functions from outside the project: copy, pickle, NumPy, torch and other host libraries."""

from __future__ import annotations

from jaxcompat.lint.analysis import builtin_calls, calls, knowledge, plumbing, sites, transforms, values
from jaxcompat.lint.analysis.scopes import Frame
from jaxcompat.lint.analysis.sites import Effect
from jaxcompat.lint.analysis.values import Atom, Kind, Value


def call(frame: Frame, atom: Atom, arguments: calls.Arguments) -> Value:
    name = atom.data
    package, last = name.partition(".")[0], name.rpartition(".")[2]
    if name in ("copy.copy", "copy.deepcopy"):
        return frame.site(sites.FUNCTION, arguments.node, name).mark(arguments.at(0, "x"))
    if name in plumbing.HANDLERS:
        return plumbing.HANDLERS[name](frame, arguments)
    if package in knowledge.PICKLERS:
        return _pickle(frame, last, arguments)
    if name in knowledge.HOST_VIEWS or name == "numpy.array":
        return _convert(frame, name, arguments)
    if last in knowledge.TREE_MAPS:
        return transforms.tree_map(frame, arguments)
    if package in knowledge.JAX_LIBRARIES:
        return transforms.call_jax(frame, atom, arguments)
    if package == "numpy" or name == "random.shuffle":
        return _numpy(frame, name, arguments)
    if name in knowledge.TORCH_SHARERS:
        return _torch(frame, name, arguments)
    if package in knowledge.HOST_LIBRARIES:
        return call_host(frame, package, arguments)
    if package in ("builtins", "collections", "functools"):
        return builtin_calls.call(frame, last, arguments)
    if name in ("types.SimpleNamespace", "argparse.Namespace") and arguments.keywords:
        return values.record((), [], arguments.keywords)
    if "version" in name.lower():
        return values.VERSION
    return calls.call_unknown(frame, arguments)


def _pickle(frame: Frame, verb: str, arguments: calls.Arguments) -> Value:
    if verb in ("dump", "dumps"):
        value = arguments.at(0, "obj")
        frame.use(
            values.leaves(value), Effect.ESCAPE, "is pickled, and will load as a JAX array", arguments.node
        )
        frame.module.pickled = value
        return values.one(Kind.PICKLED, value)
    if verb not in ("load", "loads"):
        return values.UNKNOWN
    known = [atom.data for atom in arguments.at(0) if atom.kind is Kind.PICKLED]
    # A file most likely holds what this module last wrote to one.
    guessed = values.map_leaves(
        frame.module.pickled, lambda leaves: frozenset(atom._replace(sure=False) for atom in leaves)
    )
    return frame.site(sites.PICKLE, arguments.node).mark(values.join(known) or guessed or values.UNKNOWN)


def _convert(frame: Frame, name: str, arguments: calls.Arguments) -> Value:
    source, node = arguments.at(0, "a") or arguments.everything(), arguments.node
    if getattr(node, "args", None):
        frame.use(
            calls.made_by(source, node.args[0]), Effect.HOST, f"is at once converted again by {name}", node
        )
    dtype = arguments.at(1, "dtype") if name.startswith("numpy.") else values.NOTHING
    option = "writable" if name == "jaxcompat.to_host" else "copy"
    copies = values.constant(arguments.keywords.get(option, values.one(Kind.CONSTANT, name == "numpy.array")))
    takes_trees = not name.startswith("numpy.")
    if takes_trees and copies is True:
        return values.map_leaves(source, lambda _: values.NUMPY)
    # Asking for a dtype makes a copy unless it is the array's own, and JAX's usual ones are 32 bits wide.
    converts = dtype and dtype != values.SCALAR and not any(str(atom.data).endswith("32") for atom in dtype)
    if copies is True or converts or (not takes_trees and values.has(source, Kind.CONTAINER)):
        return values.one(Kind.NUMPY, values.FLOAT64 if calls.is_wide(dtype) else None)
    if dtype:
        source = frozenset(atom._replace(sure=False) for atom in source)
    return view(frame, source, name, arguments)


def view(frame: Frame, source: Value, name: str, arguments: calls.Arguments) -> Value:
    surveying = not frame.module.project.follows_calls
    if name == "jax.device_get" and not surveying:
        source = frozenset(
            Atom(Kind.JAX, values.TREE, False) if atom.kind is Kind.UNKNOWN else atom for atom in source
        )
    if name.startswith(("numpy.", ".")):
        source = frozenset(
            atom._replace(data=None)
            if atom.kind is Kind.JAX
            else atom
            if atom.mark or (surveying and atom.kind is Kind.UNKNOWN)
            else Atom(Kind.NUMPY)
            for atom in source
        )
    if not surveying and not any(atom.kind is Kind.JAX or atom.mark for atom in values.leaves(source)):
        return source
    return frame.site(sites.VIEW, arguments.node, name).mark(source)


def _numpy(frame: Frame, name: str, arguments: calls.Arguments) -> Value:
    last, first, node = name.rpartition(".")[2], arguments.at(0, "dst"), arguments.node
    in_place = (
        last == "nan_to_num" and values.constant(arguments.keywords.get("copy", values.NOTHING)) is False
    )
    if last in knowledge.NUMPY_WRITERS or in_place:
        frame.use(first, Effect.WRITE, f"is changed in place by {name}", node)
        return sites.NONE
    output = knowledge.OUT_POSITIONS.get(last)
    if output and len(arguments.positional) > output:
        frame.use(arguments.positional[output], Effect.WRITE, f"is the output of {name}", node)
    if last in knowledge.NUMPY_VIEWS and sites.marks(first):
        return first
    if last == "isscalar":
        frame.use(first, Effect.BREAKS, sites.TYPE_TEST, node)
    elif last not in knowledge.NUMPY_COMPARISONS and ".testing." not in name:
        for value, argument in zip(arguments.positional, getattr(node, "args", ())):
            frame.use(
                calls.made_by(value, argument), Effect.HOST, f"is made only to be handed to {name}", node
            )
    if last in ("default_rng", "RandomState", "Generator"):
        return values.one(Kind.HOST, "numpy")
    if last in knowledge.NOT_ARRAYS or last == "load":
        return values.UNKNOWN
    dtype = arguments.keywords.get("dtype")
    by_default = last in knowledge.FLOAT64_MAKERS and len(arguments.positional) == 1
    wide = name in knowledge.WIDE_DTYPES or (by_default if dtype is None else calls.is_wide(dtype))
    return values.one(Kind.NUMPY, values.FLOAT64 if wide else None)


def _torch(frame: Frame, name: str, arguments: calls.Arguments) -> Value:
    source, node = arguments.at(0, "data"), arguments.node
    plain = frozenset(atom for atom in source if atom.kind is Kind.JAX and atom.mark is None)
    if name == "torch.from_numpy":
        frame.use(source, Effect.BREAKS, "is handed to torch.from_numpy, which takes only NumPy arrays", node)
    elif plain:
        source = frame.site(sites.TENSOR, node, name).mark(plain)
    copies = arguments.keywords.keys() & {"copy", "device", "dtype"}
    if not copies and node not in frame.module.cloned:
        frame.use(source, Effect.TORCH, f"is shared with a writable tensor by {name}", node)
    return values.one(Kind.HOST, "torch")


def call_host(frame: Frame, library: str, arguments: calls.Arguments) -> Value:
    node, everything = arguments.node, arguments.everything()
    if getattr(getattr(node, "func", None), "attr", "") == "shuffle":
        frame.use(arguments.at(0), Effect.WRITE, "is shuffled in place", node)
    if library == "numpy":  # a random generator
        return values.NUMPY
    frame.use(everything, Effect.HOST, f"is handed to {library}", node)
    for atom in everything:
        if atom.kind is Kind.FUNCTION:  # such as the objective of scipy.optimize.minimize
            result = calls.call(
                frame, frozenset((atom,)), calls.Arguments([values.NUMPY], {}, node, complete=False)
            )
            frame.use(values.leaves(result), Effect.HOST, f"is returned to {library}", node)
    return values.UNKNOWN if library in ("json", "yaml") else values.one(Kind.HOST, library)
