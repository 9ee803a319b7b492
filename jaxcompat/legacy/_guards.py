"""Tell code that asks whether JAX has something from code that needs it.

Code that asks has a path for today's JAX, and must go on taking it.
"""

from __future__ import annotations

import ast
import dis
import functools
import linecache
from collections.abc import Iterator
from types import CodeType, FrameType

from jaxcompat._base.callers import module_of, package_of

_MISSING_NAME = frozenset({"ImportError", "ModuleNotFoundError", "AttributeError"})
_ANY_ERROR = frozenset({"Exception", "BaseException"})


def is_jax(frame: FrameType) -> bool:
    return package_of(frame) in ("jax", "jaxlib")


def is_library(frame: FrameType) -> bool:
    return bool(frame.f_globals.get("__package__")) and module_of(frame) != "__main__"


def asks_for(frame: FrameType, name: str) -> bool:
    """Whether the line tests for `name`, spelt out, with `hasattr` or its like, or with a `try`."""
    return _asks_for(frame.f_code.co_filename, frame.f_lineno, name, is_library(frame))


@functools.lru_cache(maxsize=1024)
def _asks_for(path: str, line: int, name: str, is_library: bool) -> bool:
    around = list(_statements_around(path, line))
    if not around or name not in _words(around[-1]):
        return False
    # A script that only prints or asserts the answer has no other path.
    branches = [node.test for node in ast.walk(around[-1]) if isinstance(node, (ast.If, ast.IfExp))]
    for part in [around[-1]] if is_library else branches:
        if any(
            _is_question(node, name) and node.lineno <= line
            for node in ast.walk(part)
            if isinstance(node, ast.Call)
        ):
            return True
    return any(_has_a_way_round(handler) for handler in _handlers(around, line, _MISSING_NAME))


def reads_attribute(frame: FrameType) -> bool:
    """Whether the frame is running `value.name`, and not a function such as `hasattr`."""
    return dis.opname[frame.f_code.co_code[frame.f_lasti]] in ("LOAD_ATTR", "LOAD_METHOD")


def unpacks_a_pair(frame: FrameType) -> bool:
    """Whether the frame is running `first, second = call()`."""
    return not is_jax(frame) and _unpacks_a_pair(frame.f_code, frame.f_lasti)


@functools.lru_cache(maxsize=256)
def _unpacks_a_pair(code: CodeType, offset: int) -> bool:
    following = next(step for step in dis.get_instructions(code) if step.offset > offset)
    return (following.opname, following.arg) == ("UNPACK_SEQUENCE", 2)


def catches(frame: FrameType, error: type[BaseException]) -> bool:
    """Whether the line stands in a `try` that handles `error`, or in a `with` that names it."""
    return _catches(frame.f_code.co_filename, frame.f_lineno, error.__name__)


@functools.lru_cache(maxsize=1024)
def _catches(path: str, line: int, error: str) -> bool:
    around = list(_statements_around(path, line))
    managers = (item for node in around if isinstance(node, ast.With) for item in node.items)
    return any(error in _words(item) for item in managers) or any(
        _handlers(around, line, _ANY_ERROR | {error})
    )


@functools.lru_cache(maxsize=8)
def _parsed(path: str) -> ast.Module:
    source = "".join(linecache.getlines(path))
    try:
        could_ask = any(word in source for word in ("except", "hasattr", "getattr", "find_spec", "Error"))
        return ast.parse(source if could_ask else "")
    except SyntaxError:  # the file has changed since it was imported
        return ast.parse("")


def _spans(node: ast.stmt | ast.excepthandler, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or line)


def _statements_around(path: str, line: int) -> Iterator[ast.AST]:
    """From the outermost to the innermost."""
    node: ast.AST | None = _parsed(path)
    while node is not None:
        children = (
            child for child in ast.iter_child_nodes(node) if isinstance(child, (ast.stmt, ast.excepthandler))
        )
        node = next((child for child in children if _spans(child, line)), None)
        if node is not None:
            yield node


def _handlers(around: list[ast.AST], line: int, errors: frozenset[str]) -> Iterator[ast.ExceptHandler]:
    for node in reversed(around):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            return
        if isinstance(node, ast.Try) and any(_spans(statement, line) for statement in node.body):
            yield from (
                handler for handler in node.handlers if not handler.type or errors & _words(handler.type)
            )


def _has_a_way_round(handler: ast.ExceptHandler) -> bool:
    """False for a handler that only gives up: it raises, complains, or sets a name to None or False."""
    return any(
        isinstance(statement, (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Try, ast.If))
        or (
            isinstance(statement, (ast.Assign, ast.AnnAssign, ast.Return))
            and statement.value is not None
            and not (isinstance(statement.value, ast.Constant) and not statement.value.value)
        )
        for statement in handler.body
    )


def _is_question(call: ast.Call, name: str) -> bool:
    function = _words(call.func)
    asks = bool({"hasattr", "find_spec"} & function) or ("getattr" in function and len(call.args) == 3)
    texts = (argument.value for argument in call.args if isinstance(argument, ast.Constant))
    return asks and any(str(text).rpartition(".")[2] == name for text in texts)


def _words(node: ast.AST) -> set[str]:
    """Every identifier in the code, and in the dotted names that it quotes or imports."""
    fields = (value for child in ast.walk(node) for _, value in ast.iter_fields(child))
    return {word for value in fields if isinstance(value, str) for word in value.split(".")}
