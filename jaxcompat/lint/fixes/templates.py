"""Turn a template into edits. `jaxcompat._history.records.Rewrite` describes templates."""

from __future__ import annotations

import ast
import builtins
import functools
import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Union

from jaxcompat._history.records import Rewrite
from jaxcompat.lint.facts import conditions, syntax
from jaxcompat.lint.fixes import precedence, style
from jaxcompat.lint.fixes.draft import Draft
from jaxcompat.lint.sources.source import Placed, Span, parse

HOLE = re.compile(r"\{(\w+)\}")
# These stand for any number of arguments.
LISTS = ("rest", "keywords")
_PREFIX = "HOLE_"

# New text, or a node whose text is kept.
Piece = Union[str, ast.expr, ast.keyword]
Holes = Mapping[str, list[Piece]]


@functools.cache
def parse_template(template: str) -> tuple[str, ast.Module]:
    """The template as Python, in which each hole is a variable."""
    code = HOLE.sub(lambda hole: "*" * (hole[1] in LISTS) + _PREFIX + hole[1], template)
    return code, parse(code)


def hole_name(node: ast.AST) -> str | None:
    node = node.value if isinstance(node, ast.Starred) else node
    return (
        node.id.removeprefix(_PREFIX) if isinstance(node, ast.Name) and node.id.startswith(_PREFIX) else None
    )


def substitute(draft: Draft, node: ast.expr | ast.stmt, rewrite: Rewrite, holes: Holes) -> None:
    """Puts a rewrite in the place of a node. What it keeps of the node keeps its layout and comments."""
    pieces = fill(draft, rewrite, holes)
    text = as_text(draft, pieces)
    if not _is_valid(text):
        return draft.give_up()
    if isinstance(node, ast.expr):
        opening, closing = draft.brackets(node, text)
        pieces = [opening, *pieces, closing]
    position, end = draft.source.span(node)
    pending = ""
    for piece in pieces:
        span = None if isinstance(piece, str) else draft.source.span(piece)
        if span and Span(position, end).holds(span):
            _put_between(draft, position, span.start, pending)
            position, pending = span.end, ""
        else:
            pending += as_text(draft, [piece])
    _put_between(draft, position, end, pending)


def _is_valid(expression: str) -> bool:
    try:
        tree = parse(f"({expression})")
    except SyntaxError:
        return False  # such as a positional argument after a keyword
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    keywords = ([each.arg for each in call.keywords if each.arg] for call in calls)
    return all(len(names) == len(set(names)) for names in keywords)


def _put_between(draft: Draft, start: int, end: int, new: str) -> None:
    """Changes the text between two kept nodes as little as possible."""
    old = draft.source.text[start:end]
    if re.sub(r"#.*|\s", "", old).replace(",)", ")") == re.sub(r"\s", "", new):
        return
    if (layout := re.fullmatch(r",([^\r\n]*)(\r\n|\r|\n)[ \t]*\)", old)) and re.fullmatch(r", .*\)", new):
        # The call has its bracket on a line of its own, so the new argument gets a line too.
        margin = style.margin(draft.source.lines[draft.source.line_at(start) - 1])
        return draft.put(start + layout.end(2), start + layout.end(2), f"{margin}{new[2:-1]},{layout[2]}")
    if (layout := re.search(r"([(,])(\s*#.*)?[\r\n]\s*\Z", old)) and new.rstrip().endswith(layout[1]):
        end, new = start + layout.end(1), new.rstrip()  # the line break before the next argument stays
    draft.put(start, end, new)


def as_text(draft: Draft, pieces: list[Piece]) -> str:
    return "".join(piece if isinstance(piece, str) else draft.text(piece) for piece in pieces)


def fill(draft: Draft, rewrite: Rewrite, holes: Holes) -> list[Piece]:
    """The rewrite with its holes filled in and its names spelt for the file. Its helper is defined."""
    draft.is_safe &= rewrite.is_exact
    draft.need(rewrite.since <= draft.context.target)
    template = rewrite.template
    for name in (each for each in LISTS if not holes.get(each)):
        template = re.sub(rf", \{{{name}}}|\{{{name}}}(, )?", "", template)
    helpers: dict[str, str] = {}
    for helper in re.split(r"\n\n\n(?=\S)", rewrite.helper.strip()) if rewrite.helper else ():
        _define(draft, helper, helpers)
    return list(_pieces(draft, template, holes, helpers, draft.place))


def _define(draft: Draft, helper: str, helpers: dict[str, str]) -> None:
    """Adds a function to the module unless an earlier fix has, and notes its name in `helpers`."""
    module = syntax.module_of(draft.place)
    top = next(child for child, holder in syntax.ancestry(draft.place) if holder is module.tree)
    assert isinstance(top, ast.stmt)
    wanted = syntax.bound_name(parse_template(helper)[1].body[0])
    for name in (wanted + "_" * count for count in itertools.count()):
        helpers[wanted] = name
        code = as_text(draft, list(_pieces(draft, helper, {}, helpers, top)))
        code = re.sub(rf"\b(def|class) {wanted}\b", rf"\1 {name}", code)
        owner = syntax.scope_of(draft.place).owner(name)
        if owner is None:
            return draft.define(style.reindent(code, module))
        first, *others = owner.bindings[name]
        is_same = not others and _shape(first) == _shape(parse(code).body[0])
        if is_same and isinstance(first, ast.stmt) and conditions.has_run_before(first, top):
            return None


def _shape(function: ast.AST) -> str:
    return " ".join(ast.unparse(function).split())  # a docstring holds its indentation


def _pieces(
    draft: Draft, template: str, holes: Holes, helpers: dict[str, str], place: Placed
) -> Iterator[Piece]:
    code, tree = parse_template(template)
    starts = [0, *itertools.accumulate(map(len, code.splitlines(keepends=True)))]
    own = {syntax.bound_name(node) for node in ast.walk(tree) if not _is_read(node)}
    position = 0
    for node, holder in sorted(_leaves(tree), key=lambda pair: (pair[0].lineno, pair[0].col_offset)):
        start = starts[node.lineno - 1] + node.col_offset
        end = starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
        yield code[position:start]
        text, position = code[start:end], end
        root, dot, members = text.partition(".")
        if (name := hole_name(node)) is not None:
            yield from _bracketed(holes[name], node, holder)
        elif isinstance(node, ast.Constant):
            is_plain = text.count(text[0]) == 2 and not {"'", '"'} <= set(text)
            yield style.quote(draft.source).join(["", text[1:-1], ""]) if is_plain else text
        elif root in helpers or root in own:
            yield helpers.get(root, root) + dot + members
        else:
            is_builtin = hasattr(builtins, root)
            yield draft.name(f"builtins.{text}" if is_builtin else text, not is_builtin and not dot, place)
    yield code[position:]


def _is_read(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)


def _leaves(holder: ast.AST) -> Iterator[tuple[ast.expr, ast.AST]]:
    """The holes, the strings and the whole dotted names of a template, each with the node that holds it."""
    for node in ast.iter_child_nodes(holder):
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        is_name = _is_read(root) and (root is node or hole_name(root) is None)
        if isinstance(node, ast.expr) and (
            is_name or hole_name(node) in LISTS or syntax.text_of(node) is not None
        ):
            yield node, holder
        elif not isinstance(node, ast.JoinedStr):
            yield from _leaves(node)


def _bracketed(pieces: list[Piece], hole: ast.expr, holder: ast.AST) -> list[Piece]:
    if len(pieces) != 1 or not isinstance(node := pieces[0], ast.expr) or hole_name(hole) in LISTS:
        return pieces
    is_argument = isinstance(holder, ast.Call) and hole is not holder.func
    is_enclosed = is_argument or isinstance(holder, ast.keyword) or hole is getattr(holder, "slice", None)
    # Outside brackets, a line break would end the statement.
    is_broken = node.lineno != node.end_lineno and not is_enclosed and not _breaks_inside_brackets(node)
    return ["(", node, ")"] if is_broken or precedence.needs_brackets(node, hole, holder) else pieces


def _breaks_inside_brackets(node: ast.expr) -> bool:
    source = syntax.module_of(node).source
    try:
        return len(parse(source.text[slice(*source.span(node))]).body) == 1
    except SyntaxError:
        return False


def is_applied(rewrite: Rewrite, node: ast.AST) -> bool:
    """Whether a node has the form that a rewrite gives. Names are compared by their last part."""
    (statement,) = parse_template(rewrite.template)[1].body or [ast.Pass()]
    return isinstance(statement, ast.Expr) and _matches(statement.value, node)


def _matches(pattern: ast.AST, node: ast.AST) -> bool:
    if hole_name(pattern) is not None:
        return True
    if isinstance(pattern, (ast.Name, ast.Attribute)):
        return syntax.last_name(pattern) == syntax.last_name(node).rstrip("_")
    if isinstance(pattern, ast.Call) and isinstance(node, ast.Call):
        given = {each.arg: each.value for each in node.keywords}
        fixed = list(itertools.takewhile(lambda each: hole_name(each) not in LISTS, pattern.args))
        return (
            _matches(pattern.func, node.func)
            and len(fixed) <= len(node.args)
            and all(map(_matches, fixed, node.args))
            and all(each.arg in given and _matches(each.value, given[each.arg]) for each in pattern.keywords)
        )
    wanted, found = (list(ast.iter_child_nodes(each)) for each in (pattern, node))
    return type(pattern) is type(node) and len(wanted) == len(found) and all(map(_matches, wanted, found))
