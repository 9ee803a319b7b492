"""What the code around an expression does with the array that it holds."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from jaxcompat.lint.facts import syntax, vocabulary
from jaxcompat.lint.facts.syntax import call_of, call_taking, parent, scope_of
from jaxcompat.lint.inference import calls, definitions, flow, libraries, transformations, type_hints, values
from jaxcompat.lint.inference.actions import Action
from jaxcompat.lint.inference.evaluator import Evaluator
from jaxcompat.lint.inference.values import Array, Class, Container, Function, Kind, Relation

_HASHERS = ("builtins.set", "builtins.frozenset", "collections.Counter", "builtins.dict.fromkeys")
_HARMLESS_PACKAGES = (
    "builtins",
    "copy",
    "collections",
    "itertools",
    "functools",
    "typing",
    "math",
    "logging",
)


class Event(NamedTuple):
    action: Action
    # Words that follow "the result".
    description: str = ""


_Events = Iterator[Event]


class Observer:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._project = evaluator, evaluator.project

    def of_array(self, node: ast.expr, array: Array) -> _Events:
        """What happens to an array that is the value of `node`."""
        holder = parent(node)
        relation = array.mark.relation if array.mark else Relation.SAME
        if isinstance(holder, ast.Attribute):
            yield from self._member(holder)
        elif isinstance(holder, ast.Subscript) and holder.value is node:
            yield from self._indexed(holder)
        elif isinstance(holder, ast.AugAssign) and holder.target is node:
            yield from self._augmented(node, array)
        elif isinstance(holder, ast.Compare) and isinstance(holder.ops[0], (ast.In, ast.NotIn)):
            yield Event(Action.READS)
        elif isinstance(holder, (ast.BinOp, ast.Compare)):
            yield from self._operand(node, holder)
        elif call := call_taking(node):
            yield from self._argument(node, call, relation)
        elif isinstance(
            holder, (ast.FormattedValue, ast.If, ast.While, ast.Assert, ast.Subscript, ast.AugAssign)
        ):
            yield Event(Action.READS)
        elif isinstance(holder, (ast.List, ast.Tuple, ast.Dict)) or (
            isinstance(holder, ast.Assign) and isinstance(node, ast.Name)
        ):
            yield Event(Action.IS_KEPT)
        if relation is not Relation.SAME:
            yield from self._as_key(node)
            yield from self._as_concrete(node)
        yield from self._leaving(node, is_whole=True)

    def of_container(self, node: ast.expr, box: Container) -> _Events:
        """What happens to the arrays in a container that is the value of `node`."""
        call = call_taking(node)
        holds_items = any(each.mark and each.mark.relation for each in values.arrays(box.element))
        rows = [
            each.element for each in box.element if isinstance(each, Container) and each.flavor == "tuple"
        ]
        if call and any(each.mark and each.mark.relation for row in rows for each in values.arrays(row)):
            holds_items = box.flavor == "list"  # as from zip(xs, ys), whose tuples hash their items
        if call and holds_items and box.flavor != "dict" and self._fills_a_set(call):
            yield Event(Action.HASHES, "has its elements hashed")
        if holds_items and box.flavor == "tuple":
            yield from self._as_key(node)
        if holds_items and box.flavor == "set" and isinstance(node, (ast.Set, ast.SetComp)):
            yield Event(Action.HASHES, "has its elements hashed")
        for target in self._evaluator.targets(call) if call else ():
            if holds_items and target.name in _HASHERS and box.flavor != "dict":
                yield Event(Action.HASHES, "has its elements hashed")
            elif target.name not in vocabulary.TREE_MAPS:
                yield from self._handed_to(target, is_direct=False)
        yield from self._leaving(node, is_whole=False)

    def _member(self, node: ast.Attribute) -> _Events:
        name, call = node.attr, call_of(node)
        if name in vocabulary.JAX_ONLY_MEMBERS:
            yield Event(Action.NEEDS_JAX)
        elif name in vocabulary.NUMPY_ONLY_MEMBERS:
            yield Event(Action.READS_NUMPY_MEMBER, f"is asked for .{name}, which only NumPy has")
        elif call and name in vocabulary.IN_PLACE_METHODS:
            yield Event(Action.WRITES, f"is changed in place by .{name}()")
        elif call and name == "sort":
            is_dropped = isinstance(parent(call), ast.Expr)
            yield Event(Action.SORTS, "is sorted in place") if is_dropped else Event(Action.NEEDS_JAX)
        elif call and name == "copy" and libraries.is_second_copy(call):
            yield Event(Action.COPIES_AGAIN, "is at once copied again, as one did to get a writable array")
        elif name in vocabulary.VIEW_MEMBERS | vocabulary.COMPUTING_METHODS | vocabulary.SCALAR_MEMBERS | {
            "tolist"
        }:
            yield Event(Action.SHOWS_ARRAY)
            if name in ("item", "tolist", "tobytes"):
                yield Event(Action.READS)
            if call:
                yield from self._widened(call, 0 if name == "astype" else len(call.args))
        elif name != "copy":
            yield Event(Action.SHOWS_CONTAINER)

    def _widened(self, call: ast.Call, position: int) -> _Events:
        names = libraries.dtype_names(self._evaluator.arguments(call).get(position, "dtype"))
        if names & vocabulary.DTYPES_OF_64_BITS:
            yield Event(Action.WIDENS, "is widened to 64 bits")
        elif names & vocabulary.PYTHON_DTYPES:
            yield Event(Action.WIDENS_BY_DEFAULT, "is widened to 64 bits")

    def _indexed(self, node: ast.Subscript) -> _Events:
        index = self._evaluator.value(node.slice) if not isinstance(node.slice, ast.Slice) else ()
        is_text = isinstance(node.slice, ast.JoinedStr) or any(
            isinstance(getattr(atom, "literal", None), str) for atom in index
        )
        if is_text or isinstance(node.ctx, ast.Del):
            yield Event(Action.SHOWS_CONTAINER)
            return
        is_for_arrays = isinstance(node.slice, (ast.Slice, ast.Compare)) or any(
            isinstance(part, ast.Slice) or getattr(part, "value", None) is ...
            for part in getattr(node.slice, "elts", [node.slice])
        )
        if is_for_arrays:
            yield Event(Action.SHOWS_ARRAY)
        if isinstance(node.ctx, ast.Store):
            yield Event(Action.WRITES if is_for_arrays else Action.STORES_ITEM, "is written to")
        elif index and all(isinstance(atom, Container) and atom.flavor == "list" for atom in index):
            yield Event(Action.TAKES_LIST_INDEX, "is indexed with a list")
        elif any(
            not each.mark and each.kind is not Kind.NUMPY for each in values.arrays(values.leaves(index))
        ):
            # NumPy cannot take a tracer as an index.
            is_traced = transformations.transforms_around(self._evaluator, node)
            yield Event(Action.NEEDS_JAX if is_traced else Action.READS)

    def _augmented(self, target: ast.expr, array: Array) -> _Events:
        yield Event(Action.AUGMENTS, "is updated in place")
        if not isinstance(target, ast.Name) or self._project.variables.reads(target):
            return
        # Nothing reads the result of `+=`, so it was meant to change an array that another name also holds.
        for binding in self._project.variables.bindings(target):
            is_shared = any(
                isinstance(parent(read), (ast.Assign, ast.List, ast.Tuple, ast.Dict))
                for read in self._project.variables.reads(binding)
            )
            if is_shared or not isinstance(syntax.assigned_value(binding), (ast.Call, ast.BinOp)):
                yield Event(Action.UPDATES_ALIAS, "is updated in place under another name")

    def _operand(self, node: ast.expr, holder: ast.BinOp | ast.Compare) -> _Events:
        right = holder.right if isinstance(holder, ast.BinOp) else holder.comparators[0]
        other = values.arrays(self._evaluator.value(holder.left if node is right else right))
        if isinstance(holder, ast.BinOp) and not isinstance(holder.op, (ast.Add, ast.BitOr, ast.Mod)):
            yield Event(Action.SHOWS_ARRAY)
        if any(each.is_jax and not each.mark for each in other):
            yield Event(Action.GOES_TO_JAX)
        elif isinstance(holder, ast.BinOp) and any(each.is_float64 for each in other):
            yield Event(Action.WIDENS_BY_DEFAULT, "is combined with a float64 array")

    def _argument(self, node: ast.expr, call: ast.Call, relation: Relation) -> _Events:
        holder = parent(node)
        if isinstance(holder, ast.keyword) and holder.arg is None:
            yield Event(Action.SHOWS_CONTAINER)
            return
        is_output = isinstance(holder, ast.keyword) and holder.arg == "out"
        position = call.args.index(node) if node in call.args else None
        if self._fills_a_set(call) and relation is not Relation.ITEM:
            yield Event(Action.HASHES, "has its elements hashed")
        is_adding = isinstance(call.func, ast.Attribute) and call.func.attr in vocabulary.ADDING_METHODS
        if is_adding and not values.outside_names(self._evaluator.value(call.func)):
            yield Event(Action.IS_KEPT)
        for target in self._evaluator.targets(call):
            name, last = target.name, target.name.rpartition(".")[2]
            is_numpy = name.startswith("numpy.")
            is_written = is_numpy and (
                (position == 0 and last in vocabulary.NUMPY_WRITERS)
                or position == vocabulary.OUT_POSITIONS.get(last, -1)
            )
            if (
                is_written
                or name == "random.shuffle"
                or (is_output and not isinstance(target.callee, Function))
            ):
                yield Event(Action.WRITES, f"is changed in place by {name or syntax.last_name(call.func)}")
            elif (
                name in _HASHERS
                or (name == "builtins.hash" and relation is Relation.ITEM)
                or (name == "builtins.map" and self._are_rows_hashed(call))
            ):
                yield Event(Action.HASHES, "has its elements hashed")
            elif position == 0 and name in ("builtins.isinstance", "builtins.type", "numpy.isscalar"):
                yield from self._type_test(call, name)
            elif name in vocabulary.TORCH_SHARERS:
                if name == "torch.from_numpy":
                    yield Event(Action.DEMANDS_NUMPY, "is handed to torch.from_numpy, which takes only NumPy")
                if shares_with_torch(call):
                    yield Event(Action.SHARES_WITH_TORCH, f"is shared with a writable tensor by {name}")
            else:
                yield from self._handed_to(
                    target, is_direct=any(isinstance(part, ast.Call) for part in ast.walk(node))
                )

    def _fills_a_set(self, call: ast.Call) -> bool:
        """Whether a call is one such as `seen.update(items)`, on a set."""
        if not isinstance(call.func, ast.Attribute) or call.func.attr not in vocabulary.SET_METHODS:
            return False
        return any(getattr(atom, "flavor", "") == "set" for atom in self._evaluator.value(call.func.value))

    def _are_rows_hashed(self, mapping: ast.Call) -> bool:
        """Whether a call of `map` is that in `set(map(tuple, array))`."""
        outer = call_taking(mapping)
        is_hashed = outer and any(each.name in _HASHERS for each in self._evaluator.targets(outer))
        return bool(is_hashed) and self._project.dotted_names(mapping.args[0]) == ["builtins.tuple"]

    def _type_test(self, call: ast.Call, name: str) -> _Events:
        holder = parent(call)
        if name == "builtins.type":
            tested = holder.comparators[0] if isinstance(holder, ast.Compare) else None
        else:
            tested = call.args[1] if len(call.args) > 1 else None
        names = values.outside_names(self._evaluator.value(tested)) if tested else []
        if any(vocabulary.JAX_TYPE.fullmatch(each) for each in names):
            yield Event(Action.GOES_TO_JAX)
        elif name == "numpy.isscalar" or any(each.startswith(("numpy.", "numbers.")) for each in names):
            test: ast.AST = holder if name == "builtins.type" else call
            is_negated = isinstance(parent(test), ast.UnaryOp)
            choice = parent(parent(test)) if is_negated else parent(test)
            if isinstance(choice, ast.Assert):
                action = Action.NEEDS_JAX if is_negated else Action.DEMANDS_NUMPY
            else:
                refuses = is_negated and isinstance(choice, ast.If) and isinstance(choice.body[0], ast.Raise)
                action = Action.DEMANDS_NUMPY if refuses else Action.TESTS_TYPE
            yield Event(action, "is tested for being NumPy")

    def _handed_to(self, target: calls.Target, is_direct: bool) -> _Events:
        """`is_direct` says that the argument is made in the call itself, and has no other purpose."""
        package, last = target.name.partition(".")[0], target.name.rpartition(".")[2]
        if is_donating(target):
            yield Event(Action.IS_DONATED)
        elif target.name in vocabulary.VIEWERS | {"numpy.array"}:
            action = Action.IS_CONVERTED_AT_ONCE if is_direct else Action.IS_CONVERTED
            yield Event(action, f"is converted again by {target.name}")
        elif target.transforms or package in vocabulary.BUILT_ON_JAX:
            yield Event(Action.GOES_TO_JAX)
        elif package == "numpy":
            is_needless = (
                is_direct and last not in vocabulary.NUMPY_COMPARISONS and ".testing." not in target.name
            )
            yield Event(Action.GOES_TO_HOST if is_needless else Action.READS, f"is handed to {target.name}")
        elif package in vocabulary.HOST_LIBRARIES:
            yield Event(Action.GOES_TO_HOST, f"is handed to {package}")
        elif package in _HARMLESS_PACKAGES:
            if last in ("print", "float", "int", "bool", "str", "repr", "min", "max") or package == "math":
                yield Event(Action.READS)
        elif not isinstance(target.callee, (Function, Class)):
            call = target.arguments.node
            method = (
                call.func.attr if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) else ""
            )
            if method not in vocabulary.CONTAINER_METHODS | vocabulary.COMPUTING_METHODS:
                action = Action.GOES_TO_UNSEEN_CALL if is_direct else Action.ESCAPES
                yield Event(action, "is handed to code that cannot be seen")

    def _as_key(self, node: ast.expr) -> _Events:
        holder = parent(node)
        table: ast.expr | None = None
        if isinstance(holder, ast.Subscript) and holder.slice is node:
            table = holder.value
        elif (
            isinstance(holder, ast.Compare)
            and holder.left is node
            and isinstance(holder.ops[0], (ast.In, ast.NotIn))
        ):
            table = holder.comparators[0]
        elif (
            isinstance(holder, ast.Call)
            and holder.args[:1] == [node]
            and isinstance(holder.func, ast.Attribute)
        ):
            table = holder.func.value if holder.func.attr in ("add", "get", "setdefault") else None
        is_key = node in getattr(holder, "keys", ()) or node is getattr(holder, "key", None)
        boxes = self._evaluator.value(table) if table else ()
        # As in `groups[key].add(item)`, where the entries of a defaultdict are sets.
        is_key |= syntax.last_name(getattr(holder, "func", holder)) == "add" and self._is_added(holder, boxes)
        if is_key or any(isinstance(box, Container) and box.flavor in ("dict", "set") for box in boxes):
            yield Event(Action.HASHES, "has its elements hashed")

    def _is_added(self, call: ast.AST, receiver: values.Value) -> bool:
        method = getattr(call, "func", None)
        is_entry = isinstance(getattr(method, "value", None), ast.Subscript) and receiver == values.UNKNOWN
        return is_entry and isinstance(parent(call), ast.Expr) and len(getattr(call, "args", ())) == 1

    def _as_concrete(self, node: ast.expr) -> _Events:
        """Under jit, what is computed from NumPy is concrete, and what is computed from JAX is a tracer."""
        holder = parent(node)
        outer = holder if isinstance(holder, (ast.Tuple, ast.List, ast.Slice)) else node
        place = parent(outer)
        if isinstance(holder, ast.Slice) or getattr(holder, "test", None) is node:
            is_needed = True
        elif isinstance(place, ast.Subscript) and place.slice is outer:
            is_needed = any(_is_mask(each) for each in self._sources(node))
        elif call := call_taking(outer):
            name, position = syntax.last_name(call.func), call.args.index(outer) if outer in call.args else -1
            is_function = any(each.name.startswith("jax.") for each in self._evaluator.targets(call))
            is_needed = (
                name in ("int", "float", "bool", "range")
                or getattr(place, "arg", None) == "shape"
                or (name == "where" and len(call.args) == 1 and is_function)
                or (vocabulary.SHAPE_ARGUMENTS.get(name) == position if is_function else name == "reshape")
            )
        else:
            is_needed = isinstance(holder, ast.Attribute) and holder.attr in ("item", "tolist", "nonzero")
        if not is_needed:
            return
        computed = [each for each in self._sources(node) if isinstance(each, ast.expr)]
        if any(
            transformations.transforms_around(self._evaluator, each) & vocabulary.STAGING for each in computed
        ):
            yield Event(Action.KEEPS_CONCRETE, "must stay concrete under jit, as a mask, a shape or a test")

    def _sources(self, node: ast.expr) -> list[ast.expr | None]:
        """The expressions that a variable was assigned, or the expression itself."""
        if not isinstance(node, ast.Name):
            return [node]
        return [syntax.assigned_value(each) for each in self._project.variables.bindings(node)]

    def _leaving(self, node: ast.expr, is_whole: bool) -> _Events:
        holder = parent(node)
        if isinstance(holder, (ast.Return, ast.Yield, ast.Lambda)):
            function = scope_of(node).running()
            declared = type_hints.declared(self._project, getattr(function.node, "returns", None))
            kinds = {each.kind for each in values.arrays(declared)} if is_whole else set()
            if kinds == {Kind.JAX} or definitions.transforms(self._evaluator, function):
                yield Event(Action.GOES_TO_JAX)
            elif kinds == {Kind.NUMPY}:
                yield Event(Action.GOES_TO_HOST, "is returned as a NumPy array")
            elif not self._evaluator.callers(function):
                yield Event(Action.ESCAPES, "is returned")
        elif isinstance(holder, ast.Assign):
            for target in holder.targets:
                if isinstance(target, ast.Attribute) and not any(flow.reads_of(self._project, target)):
                    yield Event(Action.ESCAPES, "is stored for code that cannot be seen")


def is_donating(target: calls.Target) -> bool:
    options = (name for wrapped in target.wrappers for name in wrapped.options.keywords)
    return any(name in ("donate_argnums", "donate_argnames") for name in options)


def shares_with_torch(call: ast.Call) -> bool:
    """Whether the tensor that a call makes shares its argument's memory."""
    holder = parent(call)
    is_cloned = isinstance(holder, ast.Attribute) and holder.attr in (
        "clone",
        "cuda",
        "double",
        "long",
        "half",
    )
    return not is_cloned and not any(each.arg in ("copy", "device", "dtype") for each in call.keywords)


def _is_mask(node: ast.expr | None) -> bool:
    if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.BitAnd, ast.BitOr)):
        return _is_mask(node.left) or _is_mask(node.right)
    return isinstance(node, ast.Compare) or (
        isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Invert)
    )
