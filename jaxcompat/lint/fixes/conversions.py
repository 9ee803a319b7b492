"""Which conversion to NumPy mends a copy or a view, and whether it is proved to harm nothing."""

from __future__ import annotations

import ast
from enum import Enum, auto
from typing import NamedTuple

from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.inference import values
from jaxcompat.lint.inference.actions import Action
from jaxcompat.lint.inference.sites import How, Site, Use
from jaxcompat.lint.inference.values import Instance, Kind, Relation


class Shape(Enum):
    ARRAY = auto()
    TREE = auto()
    OBJECT = auto()  # which has arrays as attributes


class Conversion(NamedTuple):
    """A copy or a view that should be NumPy's."""

    site: Site
    # "numpy.array" or "numpy.asarray".
    function: str
    shape: Shape
    is_safe: bool
    use: ast.expr | None


_RAISING = {
    Action.STORES_ITEM,
    Action.WRITES,
    Action.HASHES,
    Action.TAKES_LIST_INDEX,
    Action.READS_NUMPY_MEMBER,
    Action.DEMANDS_NUMPY,
    Action.KEEPS_CONCRETE,
}
FAILING = _RAISING | {Action.SORTS, Action.UPDATES_ALIAS, Action.WIDENS}
WRITING = {Action.STORES_ITEM, Action.WRITES, Action.SORTS, Action.UPDATES_ALIAS, Action.AUGMENTS}
FOR_JAX = {Action.GOES_TO_JAX, Action.NEEDS_JAX, Action.IS_DONATED}
# Each of these either raises on a JAX array, or gives what it gives on NumPy.
_ALIKE = _RAISING | {
    Action.READS,
    Action.COPIES_AGAIN,
    Action.IS_CONVERTED,
    Action.IS_CONVERTED_AT_ONCE,
    Action.GOES_TO_HOST,
    Action.SHARES_WITH_TORCH,
}
_OUT_OF_SIGHT = {Action.ESCAPES, Action.GOES_TO_UNSEEN_CALL}


def for_copy(site: Site, use: Use | None, confidence: Confidence, is_old: bool | None) -> Conversion | None:
    """None if NumPy can be seen to be wrong there, or if nothing shows that the value is an array."""
    actions, shape = site.actions, _shape(site, use)
    is_traced = bool(site.transforms) and not (site.is_source_concrete and use and use.action in _RAISING)
    # On NumPy, `+=` works in place, and would also change the array in any list that holds it.
    is_aliased = {Action.AUGMENTS, Action.IS_KEPT} <= actions and not actions & FAILING
    is_known = site.was_seen or any(each.is_jax for each in values.arrays(values.leaves(site.source)))
    may_be_other = not is_known and shape is Shape.ARRAY and not site.shows_array
    if is_traced or Action.NEEDS_JAX in actions or is_aliased or may_be_other:
        return None
    is_written = any(
        each.action in WRITING | {Action.SHARES_WITH_TORCH} and each.mark.relation is not Relation.COMPUTED
        for each in site.uses
    )
    # `copy` and pickle gave writable arrays, and code outside the project may write to them.
    is_written |= site.how is not How.METHOD and (not site.uses or bool(actions & _OUT_OF_SIGHT))
    # np.asarray would not copy a NumPy array, and its view would not outlive a donated JAX array.
    is_real = site.may_be_numpy or not is_known or Action.IS_DONATED in actions
    function = "numpy.array" if is_written or is_real else "numpy.asarray"
    is_plain = site.is_surely_jax and shape is Shape.ARRAY and not site.transforms
    is_safe = (
        is_plain and use is not None and confidence > Confidence.POSSIBLE and _harms_nothing(site, is_old)
    )
    return Conversion(site, function, shape, is_safe, use and use.node)


def _harms_nothing(site: Site, is_old: bool | None) -> bool:
    actions = site.actions
    if any(use.may_be_caught for use in site.uses) or not site.is_followed_to_the_end:
        return False
    if any(use.action in _RAISING and use.always_follows(site) for use in site.uses):
        return True  # the program always raises here today, so no working program changes
    if is_old and not actions & (_OUT_OF_SIGHT | FOR_JAX | {Action.AUGMENTS}):
        return True  # the fix gives the NumPy array that the code was written for
    if site.may_be_traced:
        return False
    # Slicing the copy in order to write to it does not count as computing with it.
    written = {use.node for use in site.uses if use.action in _RAISING}
    return all(use.action in _ALIKE or use.node in written for use in site.uses)


def for_view(site: Site, use: Use, confidence: Confidence) -> Conversion:
    shape = _shape(site, use)
    # np.asarray of a NumPy array is that array, so a copy would no longer pass writes on to it.
    is_safe = site.is_surely_jax and shape is Shape.ARRAY and confidence is Confidence.CERTAIN
    is_safe &= use.action is not Action.SHARES_WITH_TORCH and not any(
        each.may_be_caught for each in site.uses
    )
    return Conversion(site, "numpy.array", shape, is_safe, use.node)


def _shape(site: Site, use: Use | None) -> Shape:
    if site.node is not site.call:
        return Shape.ARRAY  # a tree map hands it the leaves
    if site.how is not How.METHOD and any(isinstance(atom, Instance) for atom in values.leaves(site.source)):
        return Shape.OBJECT
    if (use and use.mark.is_leaf) or (
        site.how is not How.METHOD and values.leaves(site.source) != site.source
    ):
        return Shape.TREE
    is_vague = any(each.kind is not Kind.JAX for each in values.arrays(site.source)) and not site.may_be_numpy
    return Shape.TREE if site.how is not How.METHOD and is_vague and not site.shows_array else Shape.ARRAY


def advice(conversion: Conversion | None) -> str:
    if conversion is None:
        return "Convert it with np.array where it is needed on the host."
    function = conversion.function.replace("numpy", "np")
    if conversion.shape is Shape.OBJECT:
        return "Write np.array(...) on the attribute first."
    return (
        f"Write {function}(x)." if conversion.shape is Shape.ARRAY else f"Write jax.tree.map({function}, x)."
    )
