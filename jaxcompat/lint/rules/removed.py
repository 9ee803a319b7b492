"""JC3xx: names from the table of removed ones. The analysis calls these checks as it meets them."""

from __future__ import annotations

import ast
import functools
import re
from typing import TYPE_CHECKING, Any

from jaxcompat._history.removed import REMOVED, REMOVED_MODULES, Removed
from jaxcompat.lint.analysis import values
from jaxcompat.lint.analysis.scopes import Frame
from jaxcompat.lint.analysis.values import Kind, Value
from jaxcompat.lint.findings import Confidence, Finding, Fix, lines_of
from jaxcompat.lint.fixes import names as fixes
from jaxcompat.lint.rules import comparisons

if TYPE_CHECKING:
    from jaxcompat.lint.analysis.calls import Arguments

_MEMBERS = {name[1:]: entry for name, entry in REMOVED.items() if name.startswith(".")}
# Other classes have these too, so they count only on a known JAX array.
_AMBIGUOUS = frozenset({"split", "tile", "broadcast", "broadcast_in_dim", "copy_to_device", "device"})
_TODAYS_WAY = re.compile(
    r"array\(|device_get|addressable_|devices|block_until_ready|key_data|jax\.Array|sharding"
)


def _report(
    frame: Frame,
    key: Any,
    node: Any,
    code: str,
    confidence: Confidence,
    advice: object,
    fix: Fix | None,
    exact: bool,
) -> None:
    earlier = frame.module.removed.get(key)
    if not frame.guarded and (earlier is None or earlier.confidence <= confidence):
        lines = lines_of(node)
        safe = exact and confidence is Confidence.CERTAIN
        location = frame.module.source.locate(node)
        frame.module.removed[key] = Finding(location, code, confidence, f"{advice}.", lines, None, fix, safe)


def _rewrite(entry: Removed, node: Any) -> Fix | None:
    template = entry.today if entry.is_rename else entry.value
    return functools.partial(fixes.replace, node, template) if template else None


def check_name(frame: Frame, node: ast.Attribute, name: str, sure: bool) -> str:
    """Returns the name under which the analysis should go on."""
    entry = REMOVED.get(name)
    if entry is None:
        return name
    # In `jax.xla.DeviceArray`, one fix covers both.
    frame.module.removed.pop(node.value, None)
    if sure:
        _report(frame, node, node, "JC301", Confidence.CERTAIN, entry, _rewrite(entry, node), entry.exact)
    return entry.today if entry.is_rename else name


def check_call(frame: Frame, name: str, arguments: Arguments) -> None:
    entry, node = REMOVED.get(name), arguments.node
    if entry is not None and entry.call and isinstance(node, ast.Call):
        on_array = arguments.at(0) == values.ARRAY
        fix = functools.partial(fixes.replace_call, node, entry.call, on_array)
        _report(frame, node.func, node, "JC301", Confidence.CERTAIN, entry, fix, entry.exact)


def check_import(frame: Frame, node: Any, alias: ast.alias, name: str) -> str:
    """Returns the name under which the analysis should go on."""
    entry = REMOVED.get(name)
    module = name if name in REMOVED_MODULES or isinstance(node, ast.Import) else node.module
    if name == "jax.config" and isinstance(node, ast.ImportFrom):
        return name
    if entry is not None:
        fix = functools.partial(fixes.replace_import, node, alias, entry.today if entry.is_rename else None)
        _report(frame, alias, node, "JC301", Confidence.CERTAIN, entry, fix, entry.exact)
        return entry.today if entry.is_rename else name
    if module in REMOVED_MODULES:
        advice = f"The module {module} was removed from JAX; use {REMOVED_MODULES[module]}"
        fix = functools.partial(fixes.replace_import, node, alias, name if name == "jax.config" else None)
        _report(frame, alias, node, "JC301", Confidence.CERTAIN, advice, fix, True)
    return name


def _confidence(frame: Frame, owner: Value, name: str) -> Confidence | None:
    """That `owner.name` is an attribute of a JAX array."""
    if values.has(owner, Kind.JAX) and not (name in _AMBIGUOUS and any(atom.data for atom in owner)):
        is_sure = all(atom.kind is Kind.JAX and atom.sure for atom in owner)
        return Confidence.CERTAIN if is_sure else Confidence.LIKELY
    if not any(atom.kind in (Kind.UNKNOWN, Kind.JAX) for atom in owner) or name in _AMBIGUOUS - {"device"}:
        return None
    module = frame.module
    if (
        re.search(rf"(?:def |self\.|^\s*){name}\s*[(=:]", module.source.code, re.MULTILINE)
        or not module.uses_jax()
    ):
        return None
    return Confidence.POSSIBLE if name == "device" and not values.has(owner, Kind.JAX) else Confidence.LIKELY


def check_member(frame: Frame, owner: Value, node: ast.Attribute, call: ast.Call | None) -> None:
    entry = _MEMBERS.get(node.attr)
    if (
        entry is None
        or (call is None and node.attr in _AMBIGUOUS)
        or (node.attr == "device" and call and call.args)
    ):
        return
    if (
        node.attr == "split"
        and call
        and (not call.args or isinstance(getattr(call.args[0], "value", 0), str))
    ):
        return
    if values.has(owner, Kind.JAX) or (values.has(owner, Kind.UNKNOWN) and frame.module.uses_jax()):
        frame.module.open_lines.append(node.lineno)
    confidence = _confidence(frame, owner, node.attr)
    if confidence is not None:
        fix = functools.partial(fixes.replace_call, call, entry.call, True) if call and entry.call else None
        _report(frame, node, node, "JC302", confidence, entry, fix or _rewrite(entry, node), entry.exact)


def check_comparison(frame: Frame, left: Value, node: ast.Compare) -> None:
    source = frame.module.source
    is_array = left and all(
        atom.kind is Kind.JAX and atom.data != values.TREE and not atom.mark for atom in left
    )
    if (
        is_array
        and comparisons.is_with_literal(node)
        and not frame.guarded
        and "isinstance(" not in source.lines[node.lineno - 1]
    ):
        confidence = Confidence.CERTAIN if all(atom.sure for atom in left) else Confidence.LIKELY
        frame.module.removed[node] = comparisons.finding(source, node, confidence)


def note_alternative(frame: Frame, node: Any, following: list[ast.stmt]) -> None:
    """Before an `if` or its like runs: tells each hasattr in its test what is done when it is False."""
    test = node if isinstance(node, ast.BoolOp) else node.test
    if not any("hasattr" in line for line in frame.module.source.lines[test.lineno - 1 : test.end_lineno]):
        return
    body: Any = getattr(node, "body", [])
    otherwise: Any = getattr(node, "orelse", None) or []
    others = [otherwise] if isinstance(otherwise, ast.AST) else list(otherwise)
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or):
        others += test.values
    if isinstance(test, ast.UnaryOp):
        others += body if isinstance(body, list) else [body]
    elif not others and isinstance(body, list) and body and isinstance(body[-1], (ast.Return, ast.Continue)):
        others = list(following)
    for call in ast.walk(test):
        if isinstance(call, ast.Call):
            text = "\n".join(map(ast.unparse, others))
            frame.module.alternatives[call] = frame.module.alternatives.get(call) or text


def check_probe(frame: Frame, function: str, arguments: Arguments) -> Value:
    """`hasattr` or `getattr`. With a way for today's JAX it is a version guard; without, a fault."""
    owner, name, node = arguments.at(0), values.constant(arguments.at(1)), arguments.node
    alternative = frame.module.alternatives.get(node)
    modules = [module for module in values.names(owner) if module.startswith("jax")]
    plain = values.SCALAR if function == "hasattr" else values.UNKNOWN
    if modules:
        entry = REMOVED.get(f"{modules[0]}.{name}")
        frame.module.open_lines += [node.lineno] if entry else []
        if entry is not None and function == "getattr" and len(arguments.positional) == 2:
            _report(frame, node, node, "JC301", Confidence.CERTAIN, entry, _rewrite(entry, node), entry.exact)
        elif entry is not None and function == "hasattr" and not alternative:
            rating = Confidence.POSSIBLE if alternative is None else Confidence.LIKELY
            fix = functools.partial(fixes.replace, node, "True") if entry.is_rename or entry.call else None
            _report(frame, node, node, "JC303", rating, f"This is always False now: {entry}", fix, False)
        return values.VERSION
    entry = _MEMBERS.get(name) if isinstance(name, str) and name not in _AMBIGUOUS else None
    if entry is None:
        return plain
    frame.module.open_lines.append(node.lineno)
    if alternative and _TODAYS_WAY.search(alternative):
        return values.VERSION
    # A function that probes is meant for values of several kinds, whatever it was seen with.
    confidence = _confidence(frame, owner if values.has(owner, Kind.JAX) else values.UNKNOWN, name)
    if confidence is None or all(atom.kind is Kind.INSTANCE for atom in owner):
        return plain
    advice = f"This silently finds nothing on today's arrays: {entry}, and test with isinstance(x, jax.Array)"
    fix = functools.partial(fixes.replace_call, node, "isinstance({0}, jax.Array)", True)
    _report(frame, node, node, "JC303", confidence, advice, fix if function == "hasattr" else None, False)
    return values.VERSION if function == "hasattr" else plain
