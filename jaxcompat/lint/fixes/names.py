"""Fixes for removed names, from the templates in their table."""

from __future__ import annotations

import ast
import re
from typing import Any

from jaxcompat.lint.fixes.editor import Edit, Editor

_LIBRARY_NAME = re.compile(r"\b(?:jax|numpy|typing)(?:\.\w+)*")
_TIGHT = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.List)


def replace(node: Any, template: str, editor: Editor) -> list[Edit] | None:
    parts = {"x": _operand(editor, node.value)} if "{x}" in template else {}
    return _fill(editor, node, template, [], parts)


def replace_call(node: Any, template: str, on_array: bool, editor: Editor) -> list[Edit] | None:
    needed = max(map(int, re.findall(r"{(\d)}", template)), default=-1) + 1
    if len(node.args) < needed or (
        needed and any(isinstance(argument, ast.Starred) for argument in node.args)
    ):
        return None
    arguments = [editor.of(argument) for argument in node.args]
    keywords = [editor.of(keyword) for keyword in node.keywords]
    if ".at[" in template:
        arguments[0] = _operand(editor, node.args[0])
        if not on_array:  # the old functions took NumPy arrays too
            arguments[0] = f"{editor.name('jax.numpy.asarray', node)}({editor.of(node.args[0])})"
        index = node.args[1]
        if isinstance(index, ast.Subscript) and re.search(r"\bindex(_exp)?$", editor.of(index.value)):
            arguments[1] = editor.of(index.slice)
        options = [
            f"{name}={text}" for name, text in zip(("indices_are_sorted", "unique_indices"), arguments[3:])
        ]
        arguments[2] = ", ".join([arguments[2], *options, *keywords])
    elif template == "{0}" or "*{0}" in template:
        arguments[0] = _operand(editor, node.args[0])
    parts = {"all": ", ".join(arguments + keywords) or ("True" if "x64" in template else "")}
    if "{x}" in template:
        parts["x"] = (
            _operand(editor, node.func.value) if template.startswith("{x}") else editor.of(node.func.value)
        )
    return _fill(editor, node, template, arguments, parts)


def guard(node: ast.Compare, template: str, editor: Editor) -> list[Edit] | None:
    """Puts a test of the left operand before a comparison."""
    parts = {"x": editor.of(node.left), "comparison": editor.of(node)}
    return _fill(editor, node, f"({template} {{comparison}})", [], parts)


def _operand(editor: Editor, node: ast.expr) -> str:
    return editor.of(node) if isinstance(node, _TIGHT) else f"({editor.of(node)})"


def _fill(
    editor: Editor, node: Any, template: str, arguments: list[str], parts: dict[str, str]
) -> list[Edit] | None:
    if not editor.is_placed(node):
        return None
    spelled = _LIBRARY_NAME.sub(lambda match: editor.name(match[0], node), template)
    old, new = editor.of(node), spelled.format(*arguments, **parts)
    # A comment between the arguments would be lost.
    return (
        None if old.count("#") > new.count("#") else [editor.put(editor.start(node), editor.end(node), new)]
    )


def replace_import(node: Any, alias: ast.alias, today: str | None, editor: Editor) -> list[Edit] | None:
    """Imports `today` under the alias's name. Without `today`, drops the import once nothing uses it."""
    bound = alias.asname or alias.name
    if isinstance(node, ast.Import) and not alias.asname:
        new = f"import {alias.name.partition('.')[0]}"
    elif today is not None:
        module, _, name = today.rpartition(".")
        new = f"from {module} import {name}" + (f" as {bound}" if bound != name else "")
    elif bound in editor.bindings.reads or editor.source.path.endswith("__init__.py"):
        return None
    else:
        new = ""
    start, end = editor.start(node), editor.end(node)
    indent = editor.text[editor.line_start(node.lineno) : start]
    if len(node.names) == 1:
        if "#" in editor.of(node):
            return None
        next_line = editor.line_start(node.end_lineno + 1)
        if not new and not indent and not editor.text[end:next_line].strip():
            return [Edit(start, next_line, "")]
        return [Edit(start, end, new or "pass")]

    written = rf"{re.escape(alias.name)}\s+as\s+{alias.asname}" if alias.asname else re.escape(alias.name)
    # Comments are blanked, so that a name in one is not taken for the alias.
    text = re.sub(r"#[^\r\n]*", lambda comment: "\0" * len(comment[0]), editor.of(node))
    names_at = re.search(r"\bimport\b", text)
    whole = rf"(?<![\w.]){written}(?![\w.])"
    pattern = rf"{whole}[ \t]*,[ \t]*|,[ \t]*{whole}(?!\s*,)|{whole}"
    match = re.compile(pattern).search(text, names_at.end() if names_at else 0)
    if match is None:
        return None
    separator = "; " if indent.strip() else editor.newline(node.lineno) + indent
    # One edit for the whole statement, so that its other names wait for the next pass.
    rest = editor.text[start : start + match.start()] + editor.text[start + match.end() : end]
    rest = re.sub(r"(\r\n|\r|\n)[ \t]+(?=\r\n|\r|\n)", "", rest)
    return [Edit(start, end, (new + separator if new else "") + rest)]
