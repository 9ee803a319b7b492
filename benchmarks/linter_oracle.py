"""Which JAX names, keywords and options in a folder do not resolve, by asking the JAX that is installed.

It shares no code with the linter, and follows only a file's own imports.
"""

from __future__ import annotations

import ast
import functools
import importlib
import inspect
import re
import types
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import jax

_MISSING = object()
_VERSION_TEST = re.compile(r"version|hasattr|getattr", re.IGNORECASE)


class Use(NamedTuple):
    path: str
    lines: range
    name: str
    # Whether it stands in a `try`, or under what looks like a test of the version.
    may_be_guarded: bool


@functools.cache
def resolve(dotted: str) -> object:
    owner, _, last = dotted.rpartition(".")
    holder = resolve(owner) if owner else jax
    if holder is _MISSING or not (isinstance(holder, types.ModuleType) or holder is jax.config):
        return _MISSING if holder is _MISSING else getattr(holder, last, None)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = getattr(holder, last, _MISSING) if owner else _MISSING
        return _imported(dotted) if found is _MISSING else found


def _imported(module: str) -> object:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        # A module that lacks only an optional dependency is there, but cannot be asked about its names.
        return _MISSING if (error.name or "jax").startswith("jax") else None


def _refuses(function: object, keyword: str) -> bool:
    try:
        inspect.signature(function).bind_partial(**{keyword: None})
    except TypeError as error:
        return "keyword" in str(error)
    except ValueError:
        return False
    return False


def _is_jax(dotted: str) -> bool:
    return dotted.partition(".")[0] in ("jax", "jaxlib")


def _in_tree(tree: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    aliases: dict[str, set[str]] = {}
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else ():
            module = alias.name if isinstance(node, ast.Import) else "." * node.level + (node.module or "")
            name = module if isinstance(node, ast.Import) or alias.name == "*" else f"{module}.{alias.name}"
            top = alias.name.partition(".")[0]
            is_whole = isinstance(node, ast.Import) and not alias.asname
            aliases.setdefault(alias.asname or top, set()).add(top if is_whole else name)
            if _is_jax(module) and (_imported(module) is _MISSING or resolve(name) is _MISSING):
                yield node, name
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}

    @functools.cache
    def local_names(node: ast.AST | None) -> set[str]:
        outer = local_names(parents.get(node)) if node else set()
        inner = ast.walk(node) if isinstance(node, (ast.FunctionDef, ast.Lambda)) else ()
        binders = [each for each in inner if isinstance(getattr(each, "ctx", each), (ast.Store, ast.arg))]
        return outer | {getattr(each, "arg", getattr(each, "id", "")) for each in binders}

    def dotted(node: ast.AST) -> str:
        if isinstance(node, ast.Attribute):
            return (owner := dotted(node.value)) and f"{owner}.{node.attr}"
        names = aliases.get(node.id, set()) if isinstance(node, ast.Name) else set()
        name = min(names).replace("jax.config.config", "jax.config") if len(names) == 1 else ""
        return name if _is_jax(name) and node.id not in local_names(node) else ""

    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and not isinstance(parents[node], ast.Attribute):
            name = dotted(node if isinstance(node.ctx, ast.Load) else node.value)
            if "." in name and resolve(name) is _MISSING:
                yield node, name
        elif (
            isinstance(node, ast.Call) and (name := dotted(node.func)) and callable(function := resolve(name))
        ):
            yield from (
                (node, f"{name}({each.arg}=)")
                for each in node.keywords
                if each.arg and _refuses(function, each.arg)
            )
            option = getattr(next(iter(node.args), None), "value", None)
            if (
                name == "jax.config.update"
                and str(option).startswith("jax_")
                and option not in jax.config.values
            ):
                yield node, option


def unresolved(folder: Path) -> Iterator[Use]:
    for path in sorted(folder.rglob("*.py")):
        if b"jax" not in path.read_bytes():
            continue
        try:
            tree = ast.parse(path.read_bytes())
        except SyntaxError:
            continue
        guards = [
            range(node.lineno, node.end_lineno + 1)
            for node in ast.walk(tree)
            if isinstance(node, ast.Try)
            or (isinstance(node, (ast.If, ast.IfExp)) and _VERSION_TEST.search(ast.unparse(node.test)))
        ]
        for node, name in _in_tree(tree):
            lines = range(node.lineno, node.end_lineno + 1)
            yield Use(str(path.relative_to(folder)), lines, name, any(node.lineno in each for each in guards))


def resolves(name: str) -> bool:
    """For a dotted name, or for "function(keyword=)"."""
    dotted, _, keyword = name.removesuffix("=)").partition("(")
    found = resolve(dotted)
    return found is not _MISSING and found is not None and not (keyword and _refuses(found, keyword))
