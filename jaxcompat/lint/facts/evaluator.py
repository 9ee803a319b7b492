"""Work out what an expression may be, on demand, by following it back through the project."""

from __future__ import annotations

import ast
import dataclasses
import functools
from collections.abc import Iterable

from jaxcompat.lint.facts import calls, conditions, flow, libraries, syntax, type_hints, values, vocabulary
from jaxcompat.lint.facts.calls import Target
from jaxcompat.lint.facts.memo import Memo
from jaxcompat.lint.facts.project import Origin, OwnModule, Project
from jaxcompat.lint.facts.syntax import Scope, module_of, parent, scope_of
from jaxcompat.lint.facts.values import (
    UNKNOWN,
    Arguments,
    Array,
    Atom,
    Certainty,
    Class,
    Constant,
    Container,
    Frame,
    Function,
    Instance,
    Kind,
    Outside,
    Relation,
    Value,
    Wrapped,
)

_MAX_CALL_DEPTH, _MAX_CALLER_HOPS, _MAX_CALLERS = 6, 3, 12
_FLAVORS = {ast.List: "list", ast.Tuple: "tuple", ast.Set: "set", ast.SetComp: "set"}
_PLAIN_DECORATORS = ("property", "cached_property", "staticmethod", "classmethod", "abstractmethod")


class Evaluator:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.memo = Memo()
        # These are compared by identity, so each is made once.
        self._arguments: dict[tuple[ast.expr, Frame | None], Arguments] = {}
        self._frames: dict[tuple[ast.expr, Frame | None, Function], Frame] = {}
        self._caller_hops = 0

    # Expressions

    def value(self, node: ast.expr, frame: Frame | None = None) -> Value:
        if isinstance(node, ast.Constant):
            return (Constant(node.value),)
        return self.memo.get((node, frame), lambda: self._expression(node, frame), (), UNKNOWN)

    def _expression(self, node: ast.expr, frame: Frame | None) -> Value:
        def each(nodes: Iterable[ast.expr]) -> list[Value]:
            return [self.value(part, frame) for part in nodes]

        if isinstance(node, ast.Name):
            return self._variable(node, frame)
        if isinstance(node, ast.Call):
            return self._call(node, frame)
        if isinstance(node, (ast.Attribute, ast.Subscript)):
            return self._part(node, frame)
        if isinstance(node, ast.BinOp):
            return libraries.combined(each((node.left, node.right)))
        if isinstance(node, ast.Compare) and not isinstance(
            node.ops[0], (ast.Is, ast.IsNot, ast.In, ast.NotIn)
        ):
            return libraries.combined(each((node.left, node.comparators[0])))
        if isinstance(node, ast.UnaryOp) and not isinstance(node.op, ast.Not):
            operand = self.value(node.operand, frame)
            number = values.constant(operand)
            is_negative = isinstance(number, int) and isinstance(node.op, ast.USub)
            return (
                (Constant(-number),)
                if isinstance(number, int) and is_negative
                else libraries.combined([operand])
            )
        if isinstance(node, (ast.BoolOp, ast.IfExp)):
            return values.join(
                each(node.values if isinstance(node, ast.BoolOp) else (node.body, node.orelse))
            )
        if isinstance(node, (ast.NamedExpr, ast.Await)):
            return self.value(node.value, frame)
        if isinstance(node, ast.Starred):
            return values.iterated(self.value(node.value, frame))
        if isinstance(node, ast.Lambda):
            return (Function(module_of(node).scopes[node], frame),)
        if isinstance(node, (ast.List, ast.Tuple, ast.Set)):
            if any(isinstance(part, ast.Starred) for part in node.elts):
                return values.container(_FLAVORS[type(node)], values.join(each(node.elts)))
            return values.literal(_FLAVORS[type(node)], enumerate(each(node.elts)))
        if isinstance(node, ast.Dict):
            keys = [values.constant(self.value(key, frame)) if key else None for key in node.keys]
            entries = zip(node.keys, each(node.values))
            return values.literal(
                "dict", zip(keys, (found if key else values.item(found) for key, found in entries))
            )
        if isinstance(node, ast.DictComp):
            return values.container("dict", self.value(node.value, frame))
        if isinstance(node, (ast.ListComp, ast.SetComp, ast.GeneratorExp)):
            return values.container(_FLAVORS.get(type(node), "list"), self.value(node.elt, frame))
        return values.SCALAR if isinstance(node, (ast.JoinedStr, ast.Compare, ast.UnaryOp)) else UNKNOWN

    def _part(self, node: ast.Attribute | ast.Subscript, frame: Frame | None) -> Value:
        if (stored := _last_store(node)) is not None:
            return self.value(stored, frame)
        whole = self.value(node.value, frame)
        if isinstance(node, ast.Attribute):
            return values.join_alternatives(self._member(atom, node.attr) for atom in whole)
        index = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        indices = [self.value(part, frame) for part in index if not isinstance(part, ast.Slice)]
        if any(isinstance(atom, Container) or _is_known_array(atom) for value in indices for atom in value):
            return values.item(whole, relation=Relation.COMPUTED)
        if len(indices) == len(index):
            return values.item(whole, values.constant(indices[0]) if len(index) == 1 else ...)
        return values.join(
            values.container(atom.flavor, atom.element) if isinstance(atom, Container) else (atom,)
            for atom in whole
        )

    # Variables

    def _variable(self, read: ast.Name, frame: Frame | None) -> Value:
        bindings = self.project.variables.bindings(read)
        if not bindings:
            return self._of_origins(self.project.origins(read))
        found = values.join(self._bound(binding, frame) for binding in bindings)
        return type_hints.narrowed(self.project, read, found)

    def _of_origins(self, origins: list[Origin]) -> Value:
        def of(origin: Origin) -> Value:
            if isinstance(origin, ast.AST):
                return self._bound(origin, None)
            return (Outside(origin),) if isinstance(origin, str) else (origin,)

        return values.join(map(of, origins)) if origins else UNKNOWN

    def _bound(self, binding: ast.AST, frame: Frame | None) -> Value:
        """What a binding gives its variable, with all that is later added to it if it is a container."""
        function = scope_of(binding).running()
        while frame is not None and frame.function is not function:
            frame = frame.enclosing

        def work_out() -> Value:
            found = self._initial(binding, frame)
            if not any(isinstance(atom, Container) for atom in found):
                return found
            return self._filled(found, self.project.variables.reads(binding), frame)

        return self.memo.get((binding, frame, "bound"), work_out, (), UNKNOWN)

    def _initial(self, binding: ast.AST, frame: Frame | None) -> Value:
        if isinstance(binding, ast.alias):
            return self._of_origins(self.project.origins(binding))
        if isinstance(binding, ast.arg):
            return self._parameter(binding, frame)
        if isinstance(binding, ast.ClassDef):
            return (Class(module_of(binding).scopes[binding]),)
        if isinstance(binding, (ast.FunctionDef, ast.AsyncFunctionDef)):
            return self.decorated(Function(module_of(binding).scopes[binding], frame))
        return self._assigned(binding, frame) if isinstance(binding, ast.expr) else UNKNOWN

    def _assigned(self, target: ast.expr, frame: Frame | None) -> Value:
        holder = parent(target)
        if isinstance(holder, (ast.Assign, ast.NamedExpr)):
            return self.value(holder.value, frame)
        if isinstance(holder, ast.AnnAssign):
            found = self.value(holder.value, frame) if holder.value else UNKNOWN
            return type_hints.declared(self.project, holder.annotation) if found == UNKNOWN else found
        if isinstance(holder, ast.AugAssign):
            before = self.value(target, frame)
            if all(
                isinstance(atom, Array) and (atom.mark or not atom.is_jax) and atom != UNKNOWN[0]
                for atom in before
            ):
                return before  # on NumPy it is the same array still
            return libraries.combined([before, self.value(holder.value, frame)])
        if isinstance(holder, (ast.For, ast.AsyncFor, ast.comprehension)):
            return values.iterated(self.value(holder.iter, frame))
        if isinstance(holder, ast.Starred) and isinstance(whole := parent(holder), ast.expr):
            return values.container("list", values.iterated(self._assigned(whole, frame)))
        if isinstance(holder, (ast.Tuple, ast.List)):
            position = holder.elts.index(target)
            is_after_star = any(isinstance(part, ast.Starred) for part in holder.elts[:position])
            return values.item(self._assigned(holder, frame), position - len(holder.elts) * is_after_star)
        return UNKNOWN

    def _filled(self, value: Value, reads: Iterable[ast.expr], frame: Frame | None) -> Value:
        """A value whose containers also hold what is put into them at any of these reads."""
        added: list[tuple[object, Value]] = []
        for read in reads:
            holder = parent(read)
            if (
                isinstance(holder, ast.Subscript)
                and holder.value is read
                and isinstance(holder.ctx, ast.Store)
            ):
                if not isinstance(parent(holder), ast.AugAssign):
                    key = holder.slice.value if isinstance(holder.slice, ast.Constant) else ...
                    added.append((key, self._assigned(holder, frame)))
            elif isinstance(holder, ast.Attribute) and holder.attr in vocabulary.ADDING_METHODS:
                call = syntax.call_of(holder)
                new = self.value(call.args[-1], frame) if call and call.args else UNKNOWN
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

    def _parameter(self, parameter: ast.arg, frame: Frame | None) -> Value:
        function = scope_of(parameter)
        assert isinstance(function.node, syntax.FUNCTIONS)
        signature = function.node.args

        def given(bound: dict[str, values.Lazy]) -> Value:
            if parameter.arg in bound:
                return bound[parameter.arg]()
            default = calls.default(parameter, signature)
            return self.value(default) if default else UNKNOWN

        if frame is not None:
            found = given(frame.parameters)
        elif parameter in (signature.vararg, signature.kwarg):
            return values.container("tuple" if parameter is signature.vararg else "dict", UNKNOWN)
        elif parameter in [*signature.posonlyargs, *signature.args][:1] and (receiver := _receiver(function)):
            return (receiver,)
        elif self._caller_hops >= _MAX_CALLER_HOPS:
            self.memo.doubt()
            found = UNKNOWN
        else:
            self._caller_hops += 1
            try:
                targets = [target for _, target in self.callers(function)[:_MAX_CALLERS]]
                seen = [
                    given(calls.bind(each.callee, each.arguments))
                    for each in targets
                    if isinstance(each.callee, Function)
                ]
            finally:
                self._caller_hops -= 1
            unseen = values.TREE if self.transforms(function) else UNKNOWN
            found = values.capped(values.join(seen), Certainty.CALLED_WITH) if seen else unseen
        is_vague = all(each in (*UNKNOWN, *values.TREE, Constant(None)) for each in found)
        declared = type_hints.declared(self.project, parameter.annotation) if is_vague else UNKNOWN
        if declared != UNKNOWN:
            return declared
        return UNKNOWN if is_vague and frame is None and found == (Constant(None),) else found

    # Attributes

    def _member(self, owner: Atom, name: str) -> Value:
        if isinstance(owner, Outside):
            return (Outside(f"{owner.name}.{name}"),)
        if isinstance(owner, OwnModule):
            return self._of_origins(self.project.member(owner, name))
        if isinstance(owner, Array):
            return libraries.array_member(owner, name)
        if isinstance(owner, Container) and owner.flavor in ("record", "tree"):
            return next((found for key, found in owner.items if key == name), UNKNOWN)
        if isinstance(owner, (Instance, Class)):
            found = self.memo.get((owner, name), lambda: self._attribute(owner, name), (), UNKNOWN)
            if isinstance(owner, Instance) and owner.mark:
                marked = libraries.copied(values.tuple_of(found), owner.mark.site, is_deep=True)
                return values.item(marked, 0)
            return found
        return () if owner == Constant(None) else UNKNOWN

    def _attribute(self, owner: Instance | Class, name: str, skip: int = 0) -> Value:
        """An attribute of one of the project's classes. `skip` passes over classes, as `super()` does."""
        lineage = self._lineage(owner.scope)[skip:]
        found: list[Value] = []
        if isinstance(owner, Instance):
            own = [node for scope in lineage for node in _on_self(scope, name)]
            stores = [
                node for node in own if isinstance(node.ctx, ast.Store) and not _is_overwritten(node, own)
            ]
            found = [
                self._assigned(node, None) for node in stores if not isinstance(parent(node), ast.AugAssign)
            ]
            found = [self._filled(value, own, None) for value in found]
            names = [field.id for scope in reversed(lineage) for field in flow.fields(scope)]
            if owner.arguments and name in names and not any("__init__" in each.bindings for each in lineage):
                found += [
                    value for value in [owner.arguments.get(names.index(name), name)] if value != UNKNOWN
                ]
        definer = next((scope for scope in lineage if name in scope.bindings), None)
        if definer and not any(found):
            found = [self._class_member(each, owner) for each in self.project.variables.final(definer, name)]
        # Code out of sight may set any attribute.
        return values.capped(values.join_alternatives(found), Certainty.CALLED_WITH) if found else UNKNOWN

    def _class_member(self, binding: ast.AST, owner: Instance | Class) -> Value:
        if not isinstance(binding, (ast.FunctionDef, ast.AsyncFunctionDef)):
            return self._bound(binding, None)
        scope = module_of(binding).scopes[binding]
        usual = _receiver(scope)
        receiver = (
            Class(owner.scope) if isinstance(usual, Class) else owner if isinstance(owner, Instance) else None
        )
        method = Function(scope, None, receiver if usual else None)
        if flow.is_property(binding):
            return self._returned(method, Arguments(binding.decorator_list[0]), None)
        return self.decorated(method)

    def _lineage(self, scope: Scope) -> list[Scope]:
        """A class and those of its bases that are the project's own."""
        found = [scope]
        for each in found:
            origins = [
                origin for base in getattr(each.node, "bases", ()) for origin in self.project.origins(base)
            ]
            bases = [module_of(node).scopes[node] for node in origins if isinstance(node, ast.ClassDef)]
            found += [base for base in dict.fromkeys(bases) if base not in found]
        return found

    # Calls

    def decorated(self, function: Function) -> Value:
        """What a definition binds, once its decorators have been applied."""
        found: Value = (function,)
        for node in reversed(getattr(function.scope.node, "decorator_list", [])):
            if syntax.last_name(node) in _PLAIN_DECORATORS:
                continue
            arguments = Arguments(node, [calls.ready(found)])
            targets = [
                each for each in calls.unwrap(self.value(node), arguments) if each.name.startswith("jax.")
            ]
            results = [atom for each in targets for atom in libraries.result(each.name, each.arguments)]
            found = tuple(atom for atom in results if isinstance(atom, Wrapped)) or (
                Wrapped("unknown", found, self._arguments.setdefault((node, None), Arguments(node))),
            )
        return found

    def transforms(self, function: Scope) -> set[str]:
        """The transformations, such as "jit", that decorate a function."""
        targets = calls.unwrap(self.decorated(Function(function)), Arguments(ast.Constant(None)))
        return {name for target in targets for name in target.transforms}

    def arguments(self, call: ast.Call, frame: Frame | None = None) -> Arguments:
        def later(node: ast.expr) -> values.Lazy:
            return functools.partial(self.value, node, frame)

        star = next((place for place, each in enumerate(call.args) if isinstance(each, ast.Starred)), None)
        keywords = {each.arg: later(each.value) for each in call.keywords if each.arg}
        is_open = star is not None or len(keywords) < len(call.keywords)
        return Arguments(call, list(map(later, call.args[:star])), keywords, UNKNOWN if is_open else None)

    def targets(self, call: ast.Call, frame: Frame | None = None) -> list[Target]:
        """What a call runs directly."""

        def work_out() -> list[Target]:
            callee, arguments = self._callee(call.func, frame), self.arguments(call, frame)
            found = list(calls.unwrap(callee, arguments))
            if len({each.callee.scope for each in found if isinstance(each.callee, Function)}) > 1:
                found = list(calls.unwrap(callee, calls.for_one_backend(arguments)))
            return [
                inner
                for each in found
                for inner in (
                    calls.unwrap(self._member(each.callee, "__call__"), each.arguments, each.wrappers)
                    if isinstance(each.callee, Instance)
                    else [each]
                )
            ]

        return self.memo.get((call, frame, "targets"), work_out, [], [])

    def _callee(self, node: ast.expr, frame: Frame | None) -> Value:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Call):
            receiver = _receiver(scope_of(node).running())
            if receiver and syntax.last_name(node.value.func) == "super":
                return self._attribute(receiver, node.attr, skip=1)
        return self.value(node, frame)

    def invocations(self, call: ast.Call) -> list[Target]:
        """What a call runs, with the functions that it is handed and the `__init__` of a class."""
        found = []
        for target in self.targets(call):
            found += [target, *calls.callbacks(target)]
            if isinstance(target.callee, Class):
                found += calls.unwrap(
                    self._member(Instance(target.callee.scope), "__init__"), target.arguments
                )
        return found

    def callers(self, function: Scope) -> list[tuple[ast.Call, Target]]:
        """The calls in the checked code that run a function."""
        node = function.node
        is_entry = syntax.bound_name(node) in ("__init__", "__call__")
        named = function.outer.node if is_entry and function.outer else node

        def holds(value: Value) -> bool:
            return any(
                holds(atom.function)
                if isinstance(atom, Wrapped)
                else isinstance(atom, (Function, Class, Instance)) and atom.scope.node in (node, named)
                for atom in values.leaves(value)
            )

        def work_out() -> list[tuple[ast.Call, Target]]:
            start: list[ast.expr] = (
                [node] if isinstance(node, ast.Lambda) else list(flow.reads_of(self.project, named))
            )
            if is_entry and function.outer:
                start += module_of(node).attributes.get(syntax.bound_name(node), [])[:_MAX_CALLERS]
            is_constructor = syntax.bound_name(node) == "__init__"
            places = start if is_constructor else flow.follow(self, start, holds)
            candidates = dict.fromkeys(syntax.call_of(place) or syntax.call_taking(place) for place in places)
            return [
                (call, target)
                for call in candidates
                if call is not None
                for target in self.invocations(call)
                if isinstance(target.callee, Function) and target.callee.scope is function
            ]

        return self.memo.get((function, "callers"), work_out, [], []) if function.outer else []

    def _call(self, call: ast.Call, frame: Frame | None) -> Value:
        if isinstance(call.func, ast.Attribute):
            name, owners = call.func.attr, self.value(call.func.value, frame)
            if all(isinstance(owner, (Array, Container, Constant)) for owner in owners) and not _is_super(
                call.func.value
            ):
                arguments = self.arguments(call, frame)
                return values.join(_method_result(owner, name, arguments) for owner in owners)
        results = [self._result(target, frame) for target in self.targets(call, frame)]
        if isinstance(call.func, ast.Attribute) and call.func.attr == "copy":
            arrays = tuple(values.arrays(self.value(call.func.value, frame)))
            results += [libraries.copied(arrays, call)] if arrays else []
        return values.join_alternatives(results) if len(results) > 1 else values.join(results)

    def _result(self, target: Target, frame: Frame | None) -> Value:
        callee, arguments = target.callee, target.arguments
        if target.wrappers:
            inner = functools.partial(self._result, target._replace(wrappers=target.wrappers[1:]), frame)
            return libraries.transformed(target.wrappers[0], arguments, inner)
        if isinstance(callee, Function):
            return self._returned(callee, arguments, frame)
        if isinstance(callee, Class):
            return (Instance(callee.scope, self._arguments.setdefault((arguments.node, frame), arguments)),)
        if target.name in vocabulary.TREE_MAPS or target.name == "builtins.map":
            leaf = values.join(self._result(each, frame) for each in calls.callbacks(target))
            if target.name == "builtins.map":
                return values.container("list", leaf)
            return values.map_leaves(
                arguments.get(1, "tree"),
                lambda atom: leaf if _is_known_array(atom) else values.container("tree", leaf),
            )
        if target.name in vocabulary.UNPICKLERS:
            return libraries.copied(self.unpickled(arguments), arguments.node, is_deep=True)
        if target.name:
            return libraries.result(target.name, arguments)
        return libraries.record(arguments) if _is_class_name(arguments.node) else UNKNOWN

    def _returned(self, function: Function, arguments: Arguments, caller: Frame | None) -> Value:
        scope, depth = function.scope, caller.depth + 1 if caller else 1
        declared = type_hints.declared(self.project, getattr(scope.node, "returns", None))
        if depth > _MAX_CALL_DEPTH:
            return declared
        key = (arguments.node, caller, function)
        if key not in self._frames:
            self._frames[key] = Frame(scope, calls.bind(function, arguments), function.enclosing, depth)
        frame = self._frames[key]
        if scope.yielded:
            parts = [(each, self.value(each.value, frame)) for each in scope.yielded if each.value]
            items = (
                values.iterated(part) if isinstance(each, ast.YieldFrom) else part for each, part in parts
            )
            return values.container("list", values.join(items))
        found = values.join_alternatives(self.value(node, frame) for node in scope.returned)
        return declared if found == UNKNOWN or not scope.returned else found

    def unpickled(self, arguments: Arguments) -> Value:
        """What a call of `pickle.load` or `loads` is given."""
        known = [
            atom.element
            for atom in arguments.get(0)
            if isinstance(atom, Container) and atom.flavor == "pickle"
        ]
        if known:
            return values.join(known)
        # A file most likely holds what the same module writes to one.
        dumps = [
            call
            for node, name in self.project.outside_names(module_of(arguments.node))
            if name.replace(".dump", ".load") in vocabulary.UNPICKLERS and ".dump" in name
            if (call := syntax.call_of(node)) and call.args
        ]
        found = values.join_alternatives(self.value(call.args[0]) for call in dumps)
        return values.capped(found, Certainty.PRESUMED) or UNKNOWN


def _method_result(owner: Atom, name: str, arguments: Arguments) -> Value:
    if isinstance(owner, Container):
        return libraries.container_method(owner, name, arguments)
    if not isinstance(owner, Array):
        return () if owner == Constant(None) else values.SCALAR
    if name == "to_py":
        return libraries.viewed((dataclasses.replace(owner, kind=Kind.JAX),), arguments.node)
    if name != "copy":
        return libraries.array_member(owner, name)
    if libraries.is_second_copy(arguments.node) and owner.mark:
        return (values.derived(owner, Relation.COMPUTED),)
    return libraries.copied((owner,), arguments.node)


def _is_super(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and syntax.last_name(node.func) == "super"


def _is_class_name(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and bool(node.keywords) and syntax.last_name(node.func)[:1].isupper()


def _is_known_array(atom: Atom) -> bool:
    return isinstance(atom, Array) and atom.kind in (Kind.JAX, Kind.NUMPY)


def _receiver(function: Scope) -> Instance | Class | None:
    """What the first parameter of a method gets. None for any other function."""
    decorators = flow.decorator_names(function.node)
    if (
        function.outer is None
        or not isinstance(function.outer.node, ast.ClassDef)
        or "staticmethod" in decorators
    ):
        return None
    return Class(function.outer) if "classmethod" in decorators else Instance(function.outer)


def _on_self(owner: Scope, name: str) -> list[ast.Attribute]:
    """Each `self.name` in the methods of a class."""
    return [
        node
        for node in owner.module.attributes.get(name, ())
        if isinstance(node.value, ast.Name)
        and (method := scope_of(node).owner(node.value.id))
        and method.outer is owner
        and next(iter(method.bindings)) == node.value.id
    ]


def _is_overwritten(store: ast.Attribute, others: list[ast.Attribute]) -> bool:
    block = syntax.block_of(syntax.statement_of(store))
    return any(
        other.lineno > store.lineno and isinstance(parent(other), ast.Assign) and parent(other) in block
        for other in others
        if isinstance(other.ctx, ast.Store)
    )


def _last_store(node: ast.Attribute | ast.Subscript) -> ast.expr | None:
    """For `name.field` or `name[key]`, the value that this function has surely just stored there."""
    if not isinstance(node.value, ast.Name):
        return None
    stores = [
        holder
        for read in scope_of(node).reads[node.value.id]
        if isinstance(holder := parent(read), type(node))
        and isinstance(holder.ctx, ast.Store)
        and holder.lineno < node.lineno
        and _selector(holder) == _selector(node)
    ]
    is_named = isinstance(node, ast.Attribute) or syntax.text_of(node.slice) is not None
    if not stores or not is_named or not conditions.has_run_before(syntax.statement_of(stores[-1]), node):
        return None
    return syntax.assigned_value(stores[-1])


def _selector(node: ast.Attribute | ast.Subscript) -> str | None:
    return node.attr if isinstance(node, ast.Attribute) else syntax.text_of(node.slice)
