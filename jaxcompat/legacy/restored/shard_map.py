"""The helpers of `jax.experimental.shard_map` for its check of replication.

Old code's bodies are traced without that check, so a primitive needs no rule for it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TypeVar

from jaxcompat._jax.probe import find

Value = TypeVar("Value")


def pbroadcast(x: Value, axis_name: Hashable) -> Value:
    pcast = find("jax.lax:pcast")
    varying: Value = pcast(x, axis_name, to="varying") if pcast else find("jax.lax:pvary")(x, axis_name)
    return varying


def register_standard(primitive: object) -> None:
    """Says that the primitive's results vary as its operands do, which is assumed of every primitive."""


def register_rule(primitive: object) -> Callable[[Value], Value]:
    return lambda rule: rule
