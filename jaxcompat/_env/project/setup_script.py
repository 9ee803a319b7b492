"""Read the arguments of `setup()` from the syntax of a setup.py."""

from __future__ import annotations

import ast
from collections.abc import Iterator


def strings(tree: ast.Module, argument: str) -> list[str]:
    """The strings that an argument is made from, through any variables and functions of the script.

    They are requirements, the names of files that hold some, and the odd "r" or "#" of the code between.
    """
    definitions: dict[str, list[ast.AST]] = {}
    pending: list[ast.AST] = []
    for node in ast.walk(tree):
        for name, value in _definitions(node):
            definitions.setdefault(name, []).append(value)
        if isinstance(node, ast.keyword) and node.arg == argument:
            pending.append(node.value)
        elif isinstance(node, ast.Dict):
            pending += [v for k, v in zip(node.keys, node.values) if getattr(k, "value", None) == argument]
    found = []
    while pending:
        node = pending.pop(0)
        if isinstance(node, ast.Name):
            pending += definitions.pop(node.id, [])
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            found.append(node.value)
        elif isinstance(node, ast.Dict):
            pending += node.values
        elif isinstance(node, (ast.Subscript, ast.Attribute)):
            pending.append(node.value)
        elif isinstance(node, ast.Call):
            # The arguments of open() and of the string methods say nothing, except for a file's name.
            words = [each for each in node.args if not isinstance(each, ast.Constant) or _is_file(each)]
            pending += [node.func, *words]
        elif isinstance(node, ast.JoinedStr):
            found += _formatted(node, definitions)
        elif not isinstance(node, (ast.Compare, ast.Expr)):
            pending += ast.iter_child_nodes(node)
    return found


def _is_file(node: ast.Constant) -> bool:
    return str(node.value).endswith((".txt", ".in"))


def _definitions(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    if isinstance(node, ast.FunctionDef):
        yield node.name, node
    elif isinstance(node, (ast.Assign, ast.AugAssign, ast.AnnAssign)) and node.value:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        yield from ((target.id, node.value) for target in targets if isinstance(target, ast.Name))
    elif isinstance(node, ast.withitem) and isinstance(node.optional_vars, ast.Name):
        yield node.optional_vars.id, node.context_expr
    elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("append", "extend"):
        yield from ((ast.unparse(node.func).rpartition(".")[0], value) for value in node.args)


def _formatted(node: ast.JoinedStr, definitions: dict[str, list[ast.AST]]) -> list[str]:
    """An f-string such as f"jax=={VERSION}", if each of its fields is a constant of the script."""
    parts = [part.value if isinstance(part, ast.FormattedValue) else part for part in node.values]
    values = [definitions.get(part.id, [part])[0] if isinstance(part, ast.Name) else part for part in parts]
    known = [str(value.value) for value in values if isinstance(value, ast.Constant)]
    return ["".join(known)] if len(known) == len(values) else []
