"""Fixes for a removed name or member where it is used."""

from __future__ import annotations

import ast
import re

from jaxcompat._history import catalogue, rewrites
from jaxcompat._history.catalogue import Entry
from jaxcompat._history.rewrites import Rewrite
from jaxcompat.lint.facts import memo, releases, syntax
from jaxcompat.lint.facts.evaluator import Evaluator
from jaxcompat.lint.facts.values import JAX
from jaxcompat.lint.findings import Fix
from jaxcompat.lint.fixes.draft import Context, Draft
from jaxcompat.lint.rules.subjects import DeadProbe, RemovedMember, RemovedName

_INDEX_HELPERS = {"jax.ops.index", "jax.numpy.index_exp", "jax.numpy.s_", "numpy.index_exp", "numpy.s_"}


def new_name(entry: Entry, context: Context) -> str | None:
    """The best name that the same thing has today: a public one, and one that the oldest JAX has too."""
    if entry.exists_in(context.release):
        return entry.name
    later = catalogue.lineage(entry.name)[1:] if entry.moved_to else []
    names = [*rewrites.PREFERRED.get(entry.name, ()), *filter(None, [entry.moved_to]), *later]
    # The catalogue lists every public name, so only a private one can be right without being in it.
    working = [
        name
        for name in names
        if releases.has(name, context.release) and not releases.is_older_than_history(name)
    ]
    return min(
        working,
        key=lambda name: (not releases.is_public(name), not releases.has(name, context.target)),
        default=None,
    )


def is_exact(entry: Entry, context: Context) -> bool:
    return entry.name.rpartition(".")[2] not in rewrites.INEXACT and entry.name not in context.patched


def respell(subject: RemovedName | RemovedMember, context: Context, evaluator: Evaluator) -> Fix | None:
    node, entry, is_sure = subject
    if isinstance(subject, RemovedName) and not is_sure:
        return None  # the variable stands for NumPy too, or for another module
    if isinstance(getattr(node, "ctx", None), ast.Del):
        return None
    call, holder = syntax.call_of(node), syntax.parent(node)
    owner = node.value if isinstance(node, ast.Attribute) else node
    draft = Draft(context, call or node, is_sure and entry.name not in context.patched)
    if call and entry.name in rewrites.CALLS:
        _rewrite_call(draft, call, entry, owner, evaluator)
    elif entry.name in rewrites.VALUES:
        draft.replace(node, draft.fill(rewrites.VALUES[entry.name], x=draft.operand(owner)))
    elif entry.name == "jax.config.FLAGS" and isinstance(holder, ast.Attribute):
        _rewrite_flag(draft, holder)
    elif today := new_name(entry, context):
        is_opaque = entry.is_module or today.startswith("jaxlib.")
        if isinstance(holder, ast.Attribute) and is_opaque and not releases.is_public(today):
            return None  # the linter could no longer tell that the member is missing
        draft.is_safe &= (
            is_exact(entry, context) and not entry.is_module
        )  # a module seldom keeps all its members
        draft.replace(node, draft.name(today, entry.is_module))
    return draft.finish()


def _rewrite_call(draft: Draft, call: ast.Call, entry: Entry, owner: ast.expr, evaluator: Evaluator) -> None:
    rewrite, keywords = _choose_form(entry.name, call)
    parameters = rewrites.PARAMETERS.get(entry.name, ())
    count = max((int(digit) + 1 for digit in re.findall(r"{(\d)}", rewrite.template)), default=0)
    nodes: list[ast.expr] = call.args[:count]
    texts = list(map(draft.argument, nodes))
    for parameter in parameters[len(nodes) : count]:
        name, _, default = parameter.partition("=")
        if name in keywords:
            nodes.append(keywords.pop(name).value)
            texts.append(draft.argument(nodes[-1]))
        elif default:
            texts.append(default)
    extra = list(map(draft.argument, call.args[count:]))
    if len(texts) < count or any(isinstance(node, ast.Starred) for node in nodes):
        return
    if ".at[" in rewrite.template:
        texts[:2] = _indexed_array(draft, nodes[0], evaluator), _index(draft, nodes[1])
        extra = [f"{name}={text}" for name, text in zip(("indices_are_sorted", "unique_indices"), extra)]
    elif re.search(r"^\{\d}$|\*\{0}|\{0}\(", rewrite.template):
        texts = list(map(draft.operand, nodes))
    rest = ", ".join([*extra, *(draft.text(each) for each in call.keywords if each.arg in keywords)])
    if rest and "{rest}" not in rewrite.template:
        return  # those arguments would be lost
    array = draft.operand(owner) if rewrite.template.startswith("{x}") else draft.argument(owner)
    draft.replace(call, draft.fill(rewrite, *texts, x=array, rest=rest))


def _choose_form(name: str, call: ast.Call) -> tuple[Rewrite, dict[str | None, ast.keyword]]:
    """The rewrite for a call, and the keywords that it has not yet accounted for."""
    forms = {**rewrites.VARIANTS.get(name, {}), (): rewrites.CALLS[name]}
    written = {text for each in call.keywords for text in (each.arg, ast.unparse(each))}
    chosen = next(filter(written.issuperset, forms))
    return forms[chosen], {each.arg: each for each in call.keywords if ast.unparse(each) not in chosen}


def _indexed_array(draft: Draft, node: ast.expr, evaluator: Evaluator) -> str:
    """The old functions took NumPy arrays too."""
    evaluator.memo.new_topic(memo.GLANCE)
    if evaluator.value(node) == JAX:
        return draft.operand(node)
    return f"{draft.name('jax.numpy.asarray')}({draft.argument(node)})"


def _index(draft: Draft, node: ast.expr) -> str:
    if isinstance(node, ast.Subscript) and _INDEX_HELPERS.intersection(
        draft.context.project.dotted_names(node.value)
    ):
        return draft.text(node.slice)
    return draft.argument(node)


def _rewrite_flag(draft: Draft, flag: ast.Attribute) -> None:
    """`FLAGS.name`, read or assigned."""
    holder, option = syntax.parent(flag), catalogue.option(flag.attr)
    if option is None or not option.exists_in(draft.context.release):
        return
    if isinstance(holder, ast.Assign) and holder.targets == [flag]:
        draft.replace(
            holder, f'{draft.name("jax.config.update")}("{flag.attr}", {draft.operand(holder.value)})'
        )
    elif isinstance(flag.ctx, ast.Load):
        draft.replace(flag, draft.fill(Rewrite("jax.config.values[{0}]", False), repr(flag.attr)))


def revive_probe(subject: DeadProbe, context: Context) -> Fix | None:
    call, entry = subject
    draft = Draft(context, call, is_safe=False)
    if entry.name.startswith("jax.Array."):
        draft.replace(call, f"isinstance({draft.argument(call.args[0])}, {draft.name('jax.Array')})")
    elif entry.name in rewrites.CALLS or releases.is_public(new_name(entry, context) or "._"):
        draft.replace(call, "True")
    return draft.finish()
