"""Fixes for copies and views. They edit around the array's expression, which keeps every byte of it."""

from __future__ import annotations

import ast
import re

from jaxcompat._history.records import Rewrite
from jaxcompat.lint.facts import syntax
from jaxcompat.lint.findings import Fix
from jaxcompat.lint.fixes import templates
from jaxcompat.lint.fixes.conversions import Conversion, Shape
from jaxcompat.lint.fixes.draft import Context, Draft
from jaxcompat.lint.inference.sites import How, Site

_OPENING = re.compile(r"\.\s*\w+\s*\(")
_TREE_HELPER = """
def {name}(tree):
    def convert(leaf):
        return {function}(leaf) if isinstance(leaf, {kind}) else leaf

    return jax.tree_util.tree_map(convert, tree)
"""


def convert(conversion: Conversion, context: Context) -> Fix | None:
    site, function, shape, is_safe, use = conversion
    if shape is Shape.OBJECT:
        return _convert_attribute(use, context) if use and site.holds(use) else None
    draft, call = Draft(context, site.call, is_safe), site.call
    if site.how is How.TENSOR:
        draft.wrap(call, "", ".clone()")
    elif site.node is not call:  # as in tree_map(np.asarray, tree)
        draft.replace(site.node, draft.name(function))
    elif shape is Shape.TREE:
        kind = "numpy.ndarray" if site.how is How.VIEW else "jax.Array"
        name = "_writable_leaves" if function == "numpy.array" else "_numpy_leaves"
        helper = _TREE_HELPER.format(name=name, function=function, kind=kind)
        templates.substitute(draft, call, Rewrite(f"{name}({{call}})", helper=helper), {"call": [call]})
    elif isinstance(call.func, ast.Attribute) and site.is_method:
        _method_to_function(draft, call, call.func, draft.name(function))
    elif _takes_the_same_arguments(site):
        draft.replace(call.func, draft.name(function))
    else:
        draft.wrap(call, f"{draft.name(function)}(", ")")
    return draft.finish()


def _takes_the_same_arguments(site: Site) -> bool:
    call = site.call
    if site.callee in ("numpy.asarray", "numpy.asanyarray"):
        return 0 < len(call.args) < 3 and all(each.arg in ("dtype", "order") for each in call.keywords)
    return site.how is not How.PICKLE and len(call.args) == 1 and not call.keywords


def _method_to_function(draft: Draft, call: ast.Call, method: ast.Attribute, function: str) -> None:
    text = draft.source.text
    (start, end), receiver = draft.source.span(call), draft.source.span(method.value)
    dot = text.rfind(".", receiver.end, draft.source.span(method).end)
    opening = _OPENING.match(text, dot)
    is_in_brackets = text[start : receiver.start] == "(" and text[receiver.end : dot] == ")"
    if opening is None:
        draft.give_up()
    elif is_in_brackets and opening.end() + 1 == end:
        draft.put(start, start, function)
        draft.put(dot, end, "")
    else:
        draft.put(start, start, f"{function}(")
        draft.put(dot, opening.end(), ", " if call.keywords else "")


def _convert_attribute(use: ast.expr, context: Context) -> Fix | None:
    """For `clone.weights[0] = 1`, which gets `clone.weights = np.array(clone.weights)` above it."""
    statement = syntax.statement_of(use)
    draft = Draft(context, statement, is_safe=False)
    start = draft.source.span(statement).start
    indent = draft.source.text[draft.source.line_starts[statement.lineno - 1] : start]
    is_simple = isinstance(statement, (ast.Assign, ast.AugAssign, ast.Expr)) and not indent.strip()
    if is_simple and isinstance(use, ast.Attribute) and syntax.scope_of(use) is syntax.scope_of(statement):
        text, newline = draft.text(use), draft.source.newline(statement.lineno)
        draft.put(start, start, f"{text} = {draft.name('numpy.array')}({text}){newline}{indent}")
    return draft.finish()
