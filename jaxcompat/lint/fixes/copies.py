"""Fixes for copies and views. They edit around the array's expression, which keeps every byte."""

from __future__ import annotations

import ast
import re
from typing import Any

from jaxcompat.lint.analysis import sites
from jaxcompat.lint.analysis.sites import Site
from jaxcompat.lint.fixes.editor import Edit, Editor

_OPENING = re.compile(r"\.\s*\w+\s*\(")


def _is_passed_by_name(site: Site) -> bool:
    """As in `tree_map(np.asarray, tree)`, where the site's node is the outer call."""
    name = getattr(site.node.func, "attr", None) or getattr(site.node.func, "id", "")
    return site.kind != sites.METHOD and bool(re.search("map", name)) and len(site.node.args) > 1


def convert(site: Site, converter: str, editor: Editor) -> list[Edit] | None:
    node = site.node
    if not editor.is_placed(node):
        return None
    numpy = editor.name(f"numpy.{converter}", node)
    if _is_passed_by_name(site):
        return [editor.put(editor.start(node.args[0]), editor.end(node.args[0]), numpy)]
    if site.kind == sites.METHOD or site.callee.startswith("."):
        return _method_to_function(editor, node, numpy)
    takes_the_same = len(node.args) == 1 and not node.keywords
    keeps_dtype = site.callee in ("numpy.asarray", "numpy.asanyarray") and node.args
    if site.kind != sites.PICKLE and (takes_the_same or (keeps_dtype and not _has_keyword(node, "copy"))):
        return [editor.put(editor.start(node.func), editor.end(node.func), numpy)]
    return _wrap(editor, node, f"{numpy}(")


def _has_keyword(node: ast.Call, name: str) -> bool:
    return any(keyword.arg == name for keyword in node.keywords)


def _wrap(editor: Editor, node: ast.expr, opening: str) -> list[Edit]:
    start, end = editor.start(node), editor.end(node)
    return [editor.put(start, start, opening), Edit(end, end, ")")]


def _method_to_function(editor: Editor, node: Any, function: str) -> list[Edit] | None:
    start, receiver_end = editor.start(node), editor.end(node.func.value)
    dot = editor.text.rfind(".", receiver_end, editor.end(node.func))
    opening = _OPENING.match(editor.text, dot)
    if opening is None:
        return None
    has_arguments = bool(node.args or node.keywords)
    in_brackets = (
        editor.text[start : editor.start(node.func.value)] == "(" and editor.text[receiver_end:dot] == ")"
    )
    if in_brackets and opening.end() + 1 == editor.end(node):
        return [editor.put(start, start, function), Edit(dot, editor.end(node), "")]
    return [editor.put(start, start, f"{function}("), Edit(dot, opening.end(), ", " if has_arguments else "")]


def convert_leaves(site: Site, converter: str, editor: Editor) -> list[Edit] | None:
    node = site.node
    if not editor.is_placed(node):
        return None
    if _is_passed_by_name(site):
        return convert(site, converter, editor)
    names = ("jax.tree_util.tree_map", f"numpy.{converter}", "numpy.ndarray" if site.is_view else "jax.Array")
    tree_map, numpy, array = (editor.name(name, node) for name in names)
    return _wrap(
        editor, node, f"{tree_map}(lambda leaf: {numpy}(leaf) if isinstance(leaf, {array}) else leaf, "
    )


def convert_before(use: Any, editor: Editor) -> list[Edit] | None:
    """For `clone.weights[0] = 1`, which gets `clone.weights = np.array(clone.weights)` above it."""
    target = use.targets[0] if isinstance(use, ast.Assign) else getattr(use, "target", None)
    holder = getattr(target, "value", None) or getattr(getattr(use, "func", None), "value", None)
    while isinstance(holder, ast.Subscript) and not isinstance(getattr(holder.slice, "value", None), str):
        holder = holder.value
    start = editor.line_start(use.lineno)
    indent = editor.text[start : editor.start(use)]
    if not isinstance(holder, (ast.Attribute, ast.Name, ast.Subscript)) or indent.strip():
        return None
    text = editor.of(holder)
    statement = f"{text} = {editor.name('numpy.array', use)}({text})"
    return [Edit(start, start, indent + statement + editor.newline(use.lineno))]


def clone(site: Site, editor: Editor) -> list[Edit] | None:
    end = editor.end(site.node)
    return [Edit(end, end, ".clone()")] if editor.is_placed(site.node) else None
