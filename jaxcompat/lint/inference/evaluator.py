"""Work out what an expression may be, on demand, by following it back through the project."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable

from jaxcompat.lint.facts.project import Project
from jaxcompat.lint.facts.syntax import Scope, module_of
from jaxcompat.lint.inference import attributes, bindings, call_graph, libraries, results, values
from jaxcompat.lint.inference.calls import Target
from jaxcompat.lint.inference.memo import Memo
from jaxcompat.lint.inference.values import (
    UNKNOWN,
    Arguments,
    Constant,
    Container,
    Frame,
    Function,
    Relation,
    Value,
)

_FLAVORS = {ast.List: "list", ast.Tuple: "tuple", ast.Set: "set", ast.SetComp: "set"}


class Evaluator:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.memo = Memo()
        # These are compared by identity, so each is made once.
        self.kept_arguments: dict[tuple[ast.expr, Frame | None], Arguments] = {}
        self.frames: dict[tuple[ast.expr, Frame | None, Function], Frame] = {}
        self.caller_hops = 0

    def value(self, node: ast.expr, frame: Frame | None = None) -> Value:
        if isinstance(node, ast.Constant):
            return (Constant(node.value),)
        return self.memo.get((node, frame), lambda: self._expression(node, frame), (), UNKNOWN)

    def _expression(self, node: ast.expr, frame: Frame | None) -> Value:
        def each(nodes: Iterable[ast.expr]) -> list[Value]:
            return [self.value(part, frame) for part in nodes]

        if isinstance(node, ast.Name):
            return bindings.of_variable(self, node, frame)
        if isinstance(node, ast.Call):
            return results.of_call(self, node, frame)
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
        if (stored := attributes.last_store(node)) is not None:
            return self.value(stored, frame)
        whole = self.value(node.value, frame)
        if isinstance(node, ast.Attribute):
            return values.join_alternatives(attributes.member(self, atom, node.attr) for atom in whole)
        index = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        indices = [self.value(part, frame) for part in index if not isinstance(part, ast.Slice)]
        if any(
            isinstance(atom, Container) or values.is_known_array(atom) for value in indices for atom in value
        ):
            return values.item(whole, relation=Relation.COMPUTED)
        if len(indices) == len(index):
            return values.item(whole, values.constant(indices[0]) if len(index) == 1 else ...)
        return values.join(
            values.container(atom.flavor, atom.element) if isinstance(atom, Container) else (atom,)
            for atom in whole
        )

    def arguments(self, call: ast.Call, frame: Frame | None = None) -> Arguments:
        def later(node: ast.expr) -> values.Lazy:
            return functools.partial(self.value, node, frame)

        star = next((place for place, each in enumerate(call.args) if isinstance(each, ast.Starred)), None)
        keywords = {each.arg: later(each.value) for each in call.keywords if each.arg}
        is_open = star is not None or len(keywords) < len(call.keywords)
        return Arguments(call, list(map(later, call.args[:star])), keywords, UNKNOWN if is_open else None)

    def targets(self, call: ast.Call, frame: Frame | None = None) -> list[Target]:
        return call_graph.targets(self, call, frame)

    def invocations(self, call: ast.Call) -> list[Target]:
        return call_graph.invocations(self, call)

    def callers(self, function: Scope) -> list[tuple[ast.Call, Target]]:
        return call_graph.callers(self, function)
