"""JC307: an array as the default of a dataclass's field, which Python refuses since 3.11."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator

from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts import syntax, vocabulary
from jaxcompat.lint.findings import Finding, Fix, finding_at
from jaxcompat.lint.fixes.draft import Draft
from jaxcompat.lint.inference import flow, memo, values
from jaxcompat.lint.rules.base import File, rule

_MESSAGE = (
    "Since Python 3.11, a dataclass refuses a default that cannot be hashed; use field(default_factory=...)."
)
# These base classes of Flax make a dataclass of each subclass.
_BASES = {"PyTreeNode", "Module"}


@rule(
    "JC307",
    "The default of a dataclass's field cannot be hashed",
    """
    Since Python 3.11, which today's JAX needs, a dataclass refuses such a default, so the module no longer
    imports. The rule knows arrays, and instances of the project's own dataclasses that are not frozen.
    """,
    """
     import dataclasses
     @dataclasses.dataclass
     class State:
    -    steps: object = jnp.zeros(2)
    +    steps: object = dataclasses.field(default_factory=lambda: jnp.zeros(2))
    """,
)
def check(file: File) -> Iterator[Finding]:
    for node, scope in file.module.scopes.items():
        if file.traced and isinstance(node, ast.ClassDef) and "default_factory" in ast.unparse(node):
            # The event is on the decorator, and does not say which field was refused.
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            seen = file.traced_as("dataclass default", range(first, node.lineno + 1))
            file.explained.update(seen * all(map(_is_accepted, flow.fields(scope))))
        for field in (
            flow.fields(scope) if isinstance(node, ast.ClassDef) and _is_dataclass(file, node) else ()
        ):
            statement, default = syntax.statement_of(field), syntax.assigned_value(field)
            if isinstance(default, ast.Call) and syntax.last_name(default.func) == "field":
                default = next((each.value for each in default.keywords if each.arg == "default"), None)
            is_field = isinstance(statement, ast.AnnAssign) and "ClassVar" not in ast.unparse(
                statement.annotation
            )
            if (
                default
                and is_field
                and _is_unhashable(file, default)
                and file.project.reaches_jax(file.module)
            ):
                yield finding_at(
                    default, Confidence.CERTAIN, _MESSAGE, functools.partial(_fix, file, default)
                )


def _is_accepted(field: ast.Name) -> bool:
    """Whether the source shows that Python takes a field's default."""
    default = syntax.assigned_value(field)
    is_made = isinstance(default, ast.Call) and all(each.arg != "default" for each in default.keywords)
    if isinstance(default, ast.Call):
        return is_made and syntax.last_name(default.func) == "field"
    return default is None or isinstance(default, (ast.Constant, ast.Tuple, ast.UnaryOp, ast.Lambda))


def _decorators(node: ast.ClassDef) -> list[ast.expr]:
    return [
        each for each in node.decorator_list if syntax.last_name(getattr(each, "func", each)) == "dataclass"
    ]


def _is_dataclass(file: File, node: ast.ClassDef) -> bool:
    bases = (name for base in node.bases for name in file.project.dotted_names(base))
    return bool(_decorators(node)) or any(
        name.startswith(("flax.struct.", "flax.linen.")) and name.rpartition(".")[2] in _BASES
        for name in bases
    )


def _is_unhashable(file: File, node: ast.expr) -> bool:
    if isinstance(node, (ast.Constant, ast.Lambda, ast.Tuple)):
        return False
    if isinstance(node, ast.Name) and len(bindings := file.project.variables.bindings(node)) == 1:
        node = syntax.assigned_value(bindings[0]) or node
    for origin in file.project.origins(node.func) if isinstance(node, ast.Call) else ():
        if origin in vocabulary.ARRAY_MAKERS:
            return True
        if isinstance(origin, ast.ClassDef):
            return _lacks_hash(file, origin)
    file.evaluator.memo.start_query(memo.SMALL_BUDGET)
    return file.evaluator.value(node) == values.JAX


def _lacks_hash(file: File, node: ast.ClassDef) -> bool:
    """A plain dataclass defines `==`, and so has no hash."""
    for each in _decorators(node):
        options = {keyword.arg for keyword in getattr(each, "keywords", ())}
        is_plain = file.project.dotted_names(getattr(each, "func", each)) == ["dataclasses.dataclass"]
        if is_plain and options.isdisjoint(("frozen", "eq", "unsafe_hash", None)):
            return "__hash__" not in syntax.module_of(node).scopes[node].bindings
    return False


def _fix(file: File, node: ast.expr) -> Fix | None:
    draft = Draft(file.context, node, is_safe=False)  # the class no longer has the default as an attribute
    names = (part.id for part in ast.walk(node) if isinstance(part, ast.Name))
    if any(name in syntax.scope_of(node).bindings for name in names):
        return None  # a lambda cannot see the variables of the class
    if isinstance(keyword := syntax.parent(node), ast.keyword):
        draft.replace(keyword, f"default_factory=lambda: {draft.argument(node)}")
    else:
        draft.wrap(node, f"{draft.name('dataclasses.field')}(default_factory=lambda: ", ")")
    return draft.finish()
