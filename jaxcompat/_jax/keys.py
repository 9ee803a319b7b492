"""Typed PRNG keys: a key is an implementation and a plain array of key data."""

from __future__ import annotations

from typing import Any, cast

import jax

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array

PRNG_MODULES = ("jax._src.random.prng", "jax._src.prng")
Key = find(*(f"{module}:{name}" for module in PRNG_MODULES for name in ("PRNGKeyArrayImpl", "PRNGKeyArray")))
# For a while `Key` had an abstract base, under the name that it has itself today.
Base = find(*(f"{module}:PRNGKeyArray" for module in PRNG_MODULES))
Impl = find(*(f"{module}:PRNGImpl" for module in PRNG_MODULES))
_IMPLS = find(*(f"{module}:prngs" for module in PRNG_MODULES), "jax._src.random:PRNG_IMPLS") or {}
SUPPORTED = hasattr(jax.random, "key")
if Key is None and SUPPORTED:
    Key = type(jax.random.key(0))
TYPES: tuple[type[Array], ...] = (Key,) if SUPPORTED else ()


def data(key: Array) -> Array:
    base: Array | None = getattr(key, "_base_array", None)
    return jax.random.key_data(key) if base is None else base


def impl(key: Array) -> Any:
    return getattr(key, "_impl", None) or getattr(key, "impl", None) or jax.random.key_impl(key)


def impl_name(key: Array) -> str | None:
    """The name that other JAX versions know the implementation by, or None for a user's own."""
    found = impl(key)
    if isinstance(found, str):
        return found
    return next((name for name, known in _IMPLS.items() if known == found), None)


def impl_named(name: str) -> Any:
    """None if this JAX lacks the implementation."""
    if not SUPPORTED:
        return None
    return _IMPLS.get(name) if _IMPLS else name


def wrap(implementation: Any, key_data: Any) -> Any:
    if Impl is not None and isinstance(implementation, Impl):
        return Key(implementation, key_data)
    return jax.random.wrap_key_data(key_data, impl=implementation)


def unwrap(array: Array) -> Array:
    """The array of numbers behind a JAX array: its key data if it is a typed key, and else itself."""
    return data(array) if isinstance(array, TYPES) else array


def wrap_like(source: Array, numbers: Array) -> Array:
    """The reverse of `unwrap`: `numbers` as a key of `source`'s kind, if `source` is a key."""
    return with_data(source, numbers) if isinstance(source, TYPES) else numbers


def with_data(key: Any, key_data: Array) -> Array:
    """A key like `key`, over other data."""
    result: Any = wrap(impl(key), key_data)
    if hasattr(key, "_consumed"):
        result._consumed = key._consumed
    return cast(Array, result)
