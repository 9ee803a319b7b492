"""JC1xx and JC2xx: weigh what was seen of each copy or view."""

from __future__ import annotations

import ast
import functools
from typing import Any

from jaxcompat.lint.analysis import knowledge, sites
from jaxcompat.lint.analysis.sites import Effect, Site, Use
from jaxcompat.lint.analysis.values import Kind
from jaxcompat.lint.findings import Confidence, Finding, Fix, lines_of
from jaxcompat.lint.fixes import copies as fixes

_CODES = {sites.METHOD: "JC101", sites.FUNCTION: "JC102", sites.PICKLE: "JC103"}
_ARRAYS = (Kind.JAX, Kind.NUMPY, Kind.UNKNOWN)
_POSSIBLE, _LIKELY, _CERTAIN = Confidence


def judge(site: Site, traced: bool) -> Finding | None:
    """`traced` says that a real run saw this line copy a JAX array."""
    uses = [use for use in site.uses.values() if use.function is None or not use.function.called]
    rated = [(rating, use) for use in uses if (rating := _rate(site, use, traced)) is not None]
    confidence, use = max(rated, key=_strength, default=(_rate_unused(site, traced), None))
    if confidence is None:
        return None
    if traced and not site.is_view and not (use and _is_distant_part(site, use)):
        confidence = Confidence(min(confidence + 1, _CERTAIN))

    written = any(use.effect >= Effect.WRITE and not use.mark.fresh for use in uses) or site.donated
    # Such copies were writable, and code out of sight may count on that.
    written |= site.kind != sites.METHOD and any(use.effect is Effect.ESCAPE for use in uses)
    # Where it is sometimes handed NumPy, the copy is a real one, and stays.
    written |= not site.is_view and any(kind is Kind.NUMPY for kind, _ in site.sources)
    code, message, fix = (_about_view if site.is_view else _about_copy)(site, use, written)
    is_array = site.sources == {(Kind.JAX, True)} or (
        traced and all(kind in _ARRAYS for kind, _ in site.sources)
    )
    simple = not (
        site.of_tree or site.of_instance or site.on_device or site.in_trace or site.kind == sites.TENSOR
    )
    node, source = site.node, site.module.source
    return Finding(
        source.locate(_anchor(site)),
        code,
        confidence,
        message,
        lines_of(node),
        use and use.module.source.locate(use.node),
        # NumPy cannot take a tracer.
        None if site.in_trace and written else fix,
        safe=is_array and simple and (confidence is _CERTAIN or bool(use and use.effect >= Effect.HOST)),
    )


def _is_distant_part(site: Site, use: Use) -> bool:
    """A trace shows that a structure held some array, not that a part which travelled far is one."""
    is_structure = site.kind != sites.METHOD and site.used_as_container
    return is_structure and use.mark.sure is None and use.module is not site.module


def _anchor(site: Site) -> Any:
    """In a chain over several lines, the line of `.copy` itself."""
    method: Any = site.node.func
    if site.kind == sites.METHOD and method.end_lineno != site.node.lineno:
        return ast.Pass(lineno=method.end_lineno, col_offset=method.end_col_offset - len("copy"))
    return site.node


def _strength(rated: tuple[Confidence, Use]) -> tuple[Any, ...]:
    confidence, use = rated
    return confidence, use.effect, -use.node.lineno, -use.node.col_offset, use.what


def _guards_donation(site: Site) -> bool:
    node = site.node
    source = node.func.value if isinstance(node.func, ast.Attribute) and site.kind == sites.METHOD else None
    copied = source or (node.args[0] if node.args else None)
    return site.donated or bool(site.module.donated and copied and ast.unparse(copied) in site.module.donated)


def _rate(site: Site, use: Use, traced: bool) -> Confidence | None:
    effect, sure = use.effect, use.mark.sure
    if sure is None and not traced:
        return _rate_unknown(site, use)
    if _is_distant_part(site, use):
        return _POSSIBLE if effect >= Effect.BREAKS else None
    if site.is_view:
        return (_CERTAIN if sure else _LIKELY) if effect >= Effect.WRITE else None
    if use.what == sites.TYPE_TEST and site.on_device:
        return None  # the code has a way for each kind
    if effect >= Effect.BREAKS:
        return _CERTAIN if sure else _LIKELY
    if _guards_donation(site):
        return None
    if effect is Effect.HOST:
        return _POSSIBLE if site.on_device and use.mark.fresh else _LIKELY
    if site.in_trace:
        return None
    if effect is Effect.HINT:
        return _POSSIBLE
    # Copying an immutable array has no purpose but donation, so one that leaves our sight meant NumPy.
    if site.kind != sites.METHOD or site.on_device or site.used_as_container:
        return None
    return _POSSIBLE if "donat" in site.module.source.code or use.mark.fresh or traced else _LIKELY


def _may_be_array(site: Site) -> bool:
    """For a source that the code says nothing about."""
    if site.kind != sites.METHOD or site.in_trace or site.used_as_container:
        return False
    if site.on_device and all(use.what != sites.COPIED_AGAIN for use in site.uses.values()):
        return False
    if any(kind not in (Kind.UNKNOWN, Kind.JAX) for kind, _ in site.sources):
        return False
    # `x.copy()` was read-only, so code that writes straight into it never had a JAX array.
    if any(use.effect is Effect.WRITE and not use.mark.fresh for use in site.uses.values()):
        return False
    receiver: Any = getattr(site.node.func, "value", None)
    key = getattr(getattr(receiver, "slice", None), "value", None)
    name = key if isinstance(key, str) else getattr(receiver, "attr", None) or getattr(receiver, "id", "")
    return not knowledge.CONTAINER_NAME.search(name) and site.module.uses_jax()


def _rate_unknown(site: Site, use: Use) -> Confidence | None:
    if not _may_be_array(site) or _guards_donation(site):
        return None
    # Code that only reads the result on the host had no reason to copy a NumPy array.
    telling = use.effect in (Effect.HOST, Effect.BREAKS) and not use.what.endswith(
        ("pandas", "seaborn", "NumPy array", sites.TYPE_TEST)
    )
    nearby = use.module is not site.module or use.node.lineno - site.node.lineno <= 3
    written = any(other.effect is Effect.WRITE for other in site.uses.values())
    return _LIKELY if telling and nearby and (not written or "again" in use.what) else _POSSIBLE


def _rate_unused(site: Site, traced: bool) -> Confidence | None:
    if site.kind != sites.METHOD or site.in_trace or site.on_device or _guards_donation(site):
        return None
    is_array = any(kind is Kind.JAX for kind, _ in site.sources) and not site.used_as_container
    return _POSSIBLE if traced or is_array or _may_be_array(site) else None


def _about_copy(site: Site, use: Use | None, written: bool) -> tuple[str, str, Fix | None]:
    subject = {sites.METHOD: ".copy()", sites.PICKLE: "unpickling"}.get(site.kind, site.callee)
    evidence = f"the result {use.what}" if use else "nothing here needs a copy on device"
    converter = "array" if written else "asarray"
    advice = f"np.{converter}(x)"
    fix: Fix | None = functools.partial(fixes.convert, site, converter)
    if site.of_instance:
        advice = "np.array(...) on the attribute first"
        fix = functools.partial(fixes.convert_before, use.node) if use and use.module is site.module else None
    elif _is_tree(site, use):
        advice, fix = (
            f"jax.tree.map(np.{converter}, x)",
            functools.partial(fixes.convert_leaves, site, converter),
        )
    return (
        _CODES[site.kind],
        f"{subject} of a JAX array no longer gives NumPy, and {evidence}. Write {advice}.",
        fix,
    )


def _is_tree(site: Site, use: Use | None) -> bool:
    # A result of jit may be an array or a tree. Only its use tells.
    return site.of_tree and (site.used_as_container or bool(use and use.mark.nested))


def _about_view(site: Site, use: Use | None, written: bool) -> tuple[str, str, Fix | None]:
    assert use is not None
    if site.kind == sites.TENSOR:
        message = f"{site.callee} lets torch write into an immutable JAX array."
        return (
            "JC202",
            f"{message} Add .clone(), or use jaxcompat.torch.to_torch.",
            functools.partial(fixes.clone, site),
        )
    is_tree = _is_tree(site, use)
    advice = "jax.tree.map(np.array, x)" if is_tree else "np.array(x)"
    fix = functools.partial(fixes.convert_leaves if is_tree else fixes.convert, site, "array")
    message = f"{site.callee} of a JAX array is a read-only view, and it {use.what}. Write {advice}."
    return "JC202" if use.effect is Effect.TORCH else "JC201", message, fix
