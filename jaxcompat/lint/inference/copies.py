"""Find the calls that copy or view an array, and fill in their records."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from jaxcompat.lint.facts import syntax, vocabulary
from jaxcompat.lint.facts.project import Project
from jaxcompat.lint.facts.references import References
from jaxcompat.lint.facts.syntax import Module, call_of, parent
from jaxcompat.lint.inference import flow, libraries, memo, results, transformations, uses, values
from jaxcompat.lint.inference.actions import Action
from jaxcompat.lint.inference.evaluator import Evaluator
from jaxcompat.lint.inference.sites import How, Site, Use
from jaxcompat.lint.inference.values import Array, Container, Instance, Kind, Value
from jaxcompat.lint.sources.traces import Occurrence

_FUNCTIONS = {
    **dict.fromkeys(vocabulary.COPIERS, How.FUNCTION),
    **dict.fromkeys(vocabulary.UNPICKLERS, How.PICKLE),
    **dict.fromkeys(vocabulary.VIEWERS, How.VIEW),
    **dict.fromkeys(vocabulary.TORCH_SHARERS - {"torch.from_numpy"}, How.TENSOR),
}
_EVENT_NAMES = {How.METHOD: ("copy",), How.FUNCTION: ("__copy__", "__deepcopy__"), How.PICKLE: ("",)}


def sites(evaluator: Evaluator, module: Module, traced: list[Occurrence], may_be_old: bool) -> Iterator[Site]:
    """The calls in a module that may be given a JAX array. Only in old code may any `.copy()` be one."""
    for site in _candidates(evaluator, module):
        budget = memo.SMALL_BUDGET if site.how is How.VIEW else memo.LARGE_BUDGET
        evaluator.memo.start_query(budget)
        lines = range(site.call.lineno, (site.call.end_lineno or 0) + 1)
        names = [each.event.name for each in traced if set(each.lines) & set(lines)]
        site.was_seen = any(name in _EVENT_NAMES.get(site.how, ()) for name in names)
        site.source = _source(evaluator, site)
        found = values.leaves(site.source) if site.how is not How.METHOD else site.source
        takes_unknowns = (
            (site.how is How.METHOD and may_be_old) or site.was_seen or site.callee in vocabulary.TREE_VIEWERS
        )
        if any(
            (isinstance(atom, Array) and (atom.is_jax or (atom.kind is Kind.UNKNOWN and takes_unknowns)))
            or (isinstance(atom, Instance) and site.how in (How.FUNCTION, How.PICKLE))
            for atom in found
        ):
            evaluator.memo.start_query(budget)
            site.uses = list(_uses(evaluator, site))
            site.is_followed_to_the_end = not evaluator.memo.has_met_a_limit
            if site.how is not How.VIEW:
                evaluator.memo.start_query(memo.LARGE_BUDGET)
                _survey_surroundings(evaluator, site)
            yield site


def _survey_surroundings(evaluator: Evaluator, site: Site) -> None:
    project, copied = evaluator.project, _copied_expression(site)
    site.source_actions = _source_actions(evaluator, site)
    site.transforms = transformations.transforms_around(evaluator, site.call)
    function = syntax.scope_of(site.call).running()
    site.may_be_traced = function.outer is not None and not site.was_seen
    bindings = project.variables.bindings(copied) if isinstance(copied, ast.Name) else []
    site.is_source_concrete = bool(bindings) and all(syntax.scope_of(each).outer is None for each in bindings)
    site.reaches_jax = project.reaches_jax(site.module)
    if any(use.action in (Action.WIDENS, Action.WIDENS_BY_DEFAULT) for use in site.uses):
        site.has_64_bits = any(_enables_64_bits(project, each) for each in project.imported_by(site.module))


def _enables_64_bits(project: Project, module: Module) -> bool:
    references = References(project, module)
    return any(
        name == "jax_enable_x64" and len(call.args) > 1 and getattr(call.args[1], "value", True)
        for call, name in references.options
    ) or any(name.endswith(".enable_x64") for chain in references.chains for name in chain.names)


def _candidates(evaluator: Evaluator, module: Module) -> Iterator[Site]:
    for name, how in (("copy", How.METHOD), ("to_py", How.VIEW)):
        for attribute in module.attributes.get(name, ()):
            call = call_of(attribute)
            is_bare = call and not call.args and all(each.arg == "order" for each in call.keywords)
            if call and is_bare and not libraries.is_second_copy(call):
                yield Site(how, name, call, call)
    found = evaluator.project.outside_names(module)
    for node, name in found:
        if name not in _FUNCTIONS:
            continue
        if call := call_of(node):
            if _FUNCTIONS[name] in (How.FUNCTION, How.PICKLE) and _is_mapped_to_numpy(
                evaluator.project, call
            ):
                continue
            if _FUNCTIONS[name] is not How.TENSOR or uses.shares_with_torch(call):
                yield Site(_FUNCTIONS[name], name, call, call)
        elif (
            (call := syntax.call_taking(node))
            and call.args[:1] == [node]
            and vocabulary.TREE_MAPS.intersection(evaluator.project.dotted_names(call.func))
        ):
            yield Site(_FUNCTIONS[name], name, node, call)


def _is_mapped_to_numpy(project: Project, tree: ast.expr) -> bool:
    """Whether a tree goes straight into a map that makes NumPy arrays of its leaves."""
    call = syntax.call_taking(tree)
    if call and syntax.last_name(call.func).startswith(("_writable_leaves", "_numpy_leaves")):
        return True  # the helpers that the fix writes
    if (
        call is None
        or not call.args
        or not vocabulary.TREE_MAPS.intersection(project.dotted_names(call.func))
    ):
        return False
    parts = (part for part in ast.walk(call.args[0]) if isinstance(part, (ast.Name, ast.Attribute)))
    return any(
        name in ("numpy.array", "numpy.asarray") for part in parts for name in project.dotted_names(part)
    )


def _copied_expression(site: Site) -> ast.expr | None:
    if isinstance(site.call.func, ast.Attribute) and site.is_method:
        return site.call.func.value
    given = [*site.call.args, *(each.value for each in site.call.keywords)]
    return next(iter(given[0 if site.node is site.call else 1 :]), None)


def _source(evaluator: Evaluator, site: Site) -> Value:
    if site.how is How.PICKLE:
        return results.unpickled(evaluator, evaluator.arguments(site.call))
    node = _copied_expression(site)
    found = evaluator.value(node) if node else ()
    return found if site.node is site.call else values.leaves(found)


def _uses(evaluator: Evaluator, site: Site) -> Iterator[Use]:
    def is_marked(atom: values.Atom) -> bool:
        return isinstance(atom, (Array, Instance)) and atom.mark is not None and atom.mark.site is site.node

    observer = uses.Observer(evaluator)
    for node in flow.follow(evaluator, [site.call], lambda value: any(map(is_marked, values.leaves(value)))):
        value = evaluator.value(node)
        for atom in value:
            held = [each for each in values.arrays(values.leaves((atom,))) if is_marked(each)]
            if not held or not held[0].mark:
                continue
            is_box = isinstance(atom, Container)
            events = (
                observer.of_container(node, atom)
                if isinstance(atom, Container)
                else observer.of_array(node, held[0])
            )
            for action, description in events:
                yield Use(
                    action,
                    description,
                    node,
                    held[0],
                    held[0].mark,
                    not is_box and all(map(is_marked, value)),
                )


def _source_actions(evaluator: Evaluator, site: Site) -> set[Action]:
    node, variables = _copied_expression(site), evaluator.project.variables
    others: list[ast.expr] = []
    if isinstance(node, ast.Name):
        others = [read for binding in variables.bindings(node) for read in variables.reads(binding)]
    elif isinstance(node, ast.Attribute):
        namesakes = syntax.module_of(node).attributes[node.attr]
        others = [each for each in namesakes if syntax.last_name(each.value) == syntax.last_name(node.value)]
    found = set()
    for other in others if site.how in (How.METHOD, How.FUNCTION) else ():
        holder, call = parent(other), syntax.call_taking(other)
        member = holder.attr if isinstance(holder, ast.Attribute) else ""
        is_keyed = isinstance(holder, ast.Subscript) and syntax.text_of(holder.slice) is not None
        if (
            member in vocabulary.CONTAINER_METHODS
            or is_keyed
            or (isinstance(holder, ast.keyword) and not holder.arg)
        ):
            found.add(Action.SHOWS_CONTAINER)
        elif (
            isinstance(holder, ast.Subscript) and holder.value is other and isinstance(holder.ctx, ast.Store)
        ):
            found.add(Action.STORES_ITEM)
        elif member in ("shape", "dtype", "ndim", "astype", "reshape"):
            found.add(Action.SHOWS_ARRAY)
        elif member == "delete" or (call and any(map(uses.is_donating, evaluator.targets(call)))):
            found.add(Action.IS_DONATED)
    return found
