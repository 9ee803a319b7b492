"""Each takes a removed keyword's value, and returns today's keywords, or None if there are none for it."""

from __future__ import annotations

from typing import Optional

Today = Optional[dict[str, object]]


def unset(value: object) -> Today:
    """For a keyword whose default is all that is left."""
    return (
        {}
        if value is None or (isinstance(value, (dict, tuple, frozenset, set, bool)) and not value)
        else None
    )


def concrete(value: object) -> Today:
    # With True, a function that does branch on its arguments now fails with JAX's advice on static_argnums.
    return {}


def initial(value: object) -> Today:
    # It only made a masked maximum possible, and no result depended on it.
    return {}


def vectorized(value: object) -> Today:
    return {"vmap_method": "legacy_vectorized" if value else "sequential"}


def allow_opaque_dtype(value: object) -> Today:
    return {"allow_extended_dtype": value}


def sort_kind(value: object) -> Today:
    # Every kind gave a stable sort, which is today's default.
    return {}


def sym_pos(value: object) -> Today:
    return {"assume_a": "pos"} if value else {}
