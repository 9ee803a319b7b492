"""Apply the rewrites of a record to the call, name or expression that it is about."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from jaxcompat._history.records import Given, Rewrite
from jaxcompat.lint.facts import arguments, syntax
from jaxcompat.lint.facts.arguments import Argument
from jaxcompat.lint.findings import Fix
from jaxcompat.lint.fixes import statements, templates
from jaxcompat.lint.fixes.draft import Context, Draft
from jaxcompat.lint.fixes.templates import Piece
from jaxcompat.lint.inference import memo, transformations, values
from jaxcompat.lint.inference.evaluator import Evaluator

_INDEX_HELPERS = {"jax.ops.index", "jax.numpy.index_exp", "jax.numpy.s_", "numpy.index_exp", "numpy.s_"}


class Match(NamedTuple):
    """An expression or a statement, taken apart for a template."""

    node: ast.expr | ast.stmt
    signature: arguments.Signature
    # What a call passes, by parameter.
    passed: dict[str, Argument]
    # The other holes: the whole, its callee, its operands.
    parts: dict[str, ast.expr]


def match(node: ast.expr, parameters: str, is_method: bool = False) -> Match:
    """With `is_method`, the first of the parameters is the object before the dot."""
    signature, parts, passed = arguments.signature(parameters), {"call": node}, {}
    member = node.func if isinstance(node, ast.Call) else node
    if isinstance(member, (ast.Attribute, ast.Subscript)):
        parts.update(dict.fromkeys(["x", *signature.names[:is_method]], member.value))
    if isinstance(node, ast.Call):
        parts["function"], passed = node.func, arguments.bind(node, signature.names[is_method:])
    elif isinstance(node, ast.BinOp):
        parts.update(left=node.left, right=node.right)
    elif isinstance(node, ast.Compare) and len(node.ops) == 1:
        parts.update(left=node.left, right=node.comparators[0])
    # A parameter that is called x is not the object before the dot.
    parts = {name: part for name, part in parts.items() if name not in signature.names[is_method:]}
    return Match(node, signature, passed, parts)


def match_assignment(table: ast.expr, parameters: str) -> Match | None:
    """For `table[key] = value`. The parameters name each key and then the value."""
    signature, target = arguments.signature(parameters), table
    keys: list[ast.expr] = []
    while isinstance(holder := syntax.parent(target), ast.Subscript) and holder.value is target:
        keys, target = [*keys, holder.slice], holder
    if (
        isinstance(holder, ast.Assign)
        and holder.targets == [target]
        and len(signature.names) == len(keys) + 1
    ):
        # Python evaluates the value before the keys.
        return Match(holder, signature, dict(zip(signature.names[::-1], [holder.value, *keys[::-1]])), {})
    return None


class Described(dict[str, str]):
    """What a record's conditions see. Facts about the place are worked out only if one asks for them."""

    def __init__(self, found: Match, evaluator: Evaluator) -> None:
        super().__init__((name, ast.unparse(arguments.value_of(each))) for name, each in found.passed.items())
        self._found, self._evaluator = found, evaluator

    def __missing__(self, key: str) -> str:
        node, holder = self._found.node, syntax.parent(self._found.node)
        if key == "used_as":
            uses = {ast.withitem: "with", ast.Expr: "statement"}
            return (
                "decorator" if node in getattr(holder, "decorator_list", ()) else uses.get(type(holder), "")
            )
        if key == "under":
            self._evaluator.memo.start_query(memo.LARGE_BUDGET)
            return " ".join(sorted(transformations.transforms_around(self._evaluator, node)))
        if key == "statement":
            return ast.unparse(syntax.statement_of(node))
        part = self._found.parts.get(key)
        return ast.unparse(part) if part else self._found.signature.defaults.get(key, "")


def holds(condition: Callable[[Given], bool] | None, found: Match, evaluator: Evaluator) -> bool:
    return condition is None or bool(condition(Described(found, evaluator)))


def apply(
    found: Match, rewrites: Iterable[Rewrite], context: Context, evaluator: Evaluator, is_safe: bool = True
) -> Fix | None:
    """The fix from the first rewrite whose condition holds. None if it would not keep the meaning."""
    for rewrite in rewrites:
        is_in_time = context.age.is_before(rewrite.written_before) if rewrite.written_before else True
        if is_in_time and holds(rewrite.when, found, evaluator):
            break
        is_safe &= is_in_time is not None
    else:
        return None
    draft, holder = Draft(context, found.node, is_safe), syntax.parent(found.node)
    if "function" in found.parts and "{function}({" in rewrite.template:
        # As a method, the function has its first argument already.
        for name in found.parts.keys() & set(found.signature.names[:1]):
            rewrite = rewrite._replace(
                template=re.sub(rf"\(\{{{name}}}(, )?", "(", rewrite.template, count=1)
            )
    if (holes := _holes(draft, found, rewrite, evaluator)) is None:
        return None
    draft.need(rewrite.since <= context.target)
    if rewrite.template == "None" and isinstance(holder, ast.Expr):
        statements.delete(draft, holder)
    elif rewrite.template != "contextlib.nullcontext()" or not statements.unwrap_block(draft, holder):
        templates.substitute(draft, found.node, rewrite, holes)
    draft.is_safe &= rewrite.is_exact
    return draft.finish()


def _holes(draft: Draft, found: Match, rewrite: Rewrite, evaluator: Evaluator) -> templates.Holes | None:
    wanted = templates.HOLE.findall(rewrite.template)
    is_open = any(name.startswith("*") for name in found.passed)
    others = {name: each for name, each in found.passed.items() if name not in (*wanted, *rewrite.ignores)}
    holes: dict[str, list[Piece]] = {}
    for name in wanted:
        if name in templates.LISTS:
            if (listed := _listed(others, by_keyword=name == "keywords")) is None:
                return None
            holes[name] = listed
        elif name in found.passed or name in found.parts:
            holes[name] = [arguments.value_of(found.passed.get(name) or found.parts[name])]
        elif name in found.signature.defaults and not is_open:
            holes[name] = [found.signature.defaults[name]]
        else:
            return None
    if "call" not in wanted and not _keeps_effects(draft, found, rewrite, [holes[name] for name in wanted]):
        return None
    if indexed := re.search(r"\{(\w+)}\.at\[\{(\w+)}]", rewrite.template):
        _prepare_update(draft, holes[indexed[1]], holes[indexed[2]], evaluator)
    return holes


def _listed(others: dict[str, Argument], by_keyword: bool) -> list[Piece] | None:
    pieces: list[Piece] = []
    for name, each in others.items():
        needs_name = by_keyword and not isinstance(each, ast.keyword)
        if needs_name and not name.isidentifier():
            return None
        pieces += [", ", f"{name}=" * needs_name, each]
    return pieces[1:]


def _keeps_effects(draft: Draft, found: Match, rewrite: Rewrite, filled: list[list[Piece]]) -> bool:
    """Whether no argument is lost, and those with side effects are evaluated once and in their order."""
    project = draft.context.project
    new = [arguments.value_of(each) for pieces in filled for each in pieces if not isinstance(each, str)]
    passed = {name: arguments.value_of(each) for name, each in found.passed.items()}
    if any(node not in new and name not in rewrite.ignores for name, node in passed.items()):
        return False
    parts = [part for name, part in found.parts.items() if name != "call" and part in new]
    old = list(dict.fromkeys([*parts, *passed.values()]))
    if any(new.count(node) != 1 and arguments.has_effects(project, node) for node in old):
        return False
    return arguments.can_reorder(project, [node for node in old if node in new], new)


def _prepare_update(draft: Draft, array: list[Piece], index: list[Piece], evaluator: Evaluator) -> None:
    """Only a JAX array has `.at`, and its brackets need no `jax.ops.index`."""
    evaluator.memo.start_query(memo.SMALL_BUDGET)
    if isinstance(array[0], ast.expr) and evaluator.value(array[0]) != values.JAX:
        array[:] = [draft.name("jax.numpy.asarray") + "(", array[0], ")"]
    node = index[0]
    if isinstance(node, ast.Subscript) and _INDEX_HELPERS & set(evaluator.project.dotted_names(node.value)):
        index[:] = [node.slice]


def fits(call: ast.Call, parameters: str, rewrite: Rewrite) -> bool:
    """Whether the helper that `as_function` makes would take a call's arguments."""
    signature, known = (
        arguments.signature(parameters),
        {*templates.HOLE.findall(rewrite.template), *rewrite.ignores},
    )
    known.update(signature.defaults if "keywords" in known else ())
    passed = arguments.bind(call, signature.names)
    return "rest" in known or all(name in known or name.startswith("*") for name in passed)


def as_function(name: str, parameters: str, rewrite: Rewrite) -> Rewrite:
    """A helper with the old signature, for a function that is passed around or cannot be rewritten inline."""
    if forwarded := re.fullmatch(r"([\w.]+)\(\{rest}\)", rewrite.template):
        return rewrite._replace(template=forwarded[1])
    signature, wanted = arguments.signature(parameters), templates.HOLE.findall(rewrite.template)
    options = [each for each in signature.defaults if each not in wanted and "keywords" in wanted]
    kept = [each for each in signature.names if each in (*wanted, *rewrite.ignores, *options)]
    lists = {"rest": "*args, **kwargs", "keywords": ", ".join(f"{each}={each}" for each in options)}
    head = [f"{each}={signature.defaults[each]}" if each in signature.defaults else each for each in kept]
    head += [lists["rest"]] * ("rest" in wanted)
    body = re.sub(r"(\{\w+})\.at\[", r"jax.numpy.asarray(\1).at[", rewrite.template)
    body = templates.HOLE.sub(lambda hole: lists.get(hole[1], hole[1]), body)
    helper = f"def _{name.lstrip('_')}({', '.join(head)}):\n    return {body}"
    return rewrite._replace(template=f"_{name.lstrip('_')}", helper=f"{rewrite.helper.strip()}\n\n\n{helper}")
