"""Look up how a function's parameters used to be ordered, and what their defaults were.

The compatibility layer and the linter both work from these answers.
"""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Callable
from typing import NamedTuple

from jaxcompat._history import tables, versions
from jaxcompat._history.versions import Version

# In JAX's internals a parameter that moves usually changes its meaning too, so those need adapters by hand.
_USER_FACING = re.compile(
    r"jax\.(\w+$|numpy|scipy|lax|nn|random|image|ops|tree|dtypes|distributed|example_libraries"
    r"|experimental\.(pjit\.pjit|mesh_utils))"
)
# Old defaults that mean what today's does, as patterns for "function(parameter=default)".
_SAME_MEANING = re.compile(
    "|".join(
        [
            # None now stands for the same value.
            r"(?<!multivariate_normal)\(dtype=(float|int)\)",
            r"\((donate_argnums|static_argnums|shape)=\(\)\)|\(ddof=0\)|\(keepdims=None\)",
            r"\(wrap_negative_indices=None\)",
            # Every kind of sort was stable.
            r"\(kind=",
            # These choose between ways to one result.
            r"\((optimize|unroll|max_iterations)=",
            # The argument could not in fact be left out.
            r"\((fun|new_dtype|shape|in_specs)=None\)",
        ]
    )
)


class Order(NamedTuple):
    """The positional parameters that a function had, where they are not those of the newest JAX."""

    function: str
    spans: versions.Spans
    parameters: tuple[str, ...]
    # How many of the first parameters are still in their places.
    unmoved: int
    # How many arguments the function takes by position today.
    places: int
    # False if the name has gone, and today's function is found under another.
    is_present: bool
    # The parameters that it has since come to require. No call of then can be respelt if there are any.
    required: tuple[str, ...]

    @property
    def is_silent(self) -> bool:
        """Whether today's function can take an old call's argument for another parameter."""
        return self.unmoved < self.places


class Default(NamedTuple):
    function: str
    parameter: str
    spans: versions.Spans
    # Its position then, or None if it was keyword-only.
    position: int | None
    # Python source, in which NumPy is `np`.
    value: str


def _order(
    function: str, spans: str, names: str, unmoved: str, places: str, state: str, new: str = ""
) -> Order:
    count = sys.maxsize if places == "*" else int(places)
    parameters, required = tuple(names.split()), tuple(new.split())
    return Order(
        function, versions.spans(spans), parameters, int(unmoved), count, state == "present", required
    )


def orders(function: str) -> list[Order]:
    """Oldest first."""
    return sorted(
        (_order(*row) for row in tables.rows("orders", f"{function}\t")), key=lambda each: each.spans
    )


@functools.cache
def restored_orders() -> list[Order]:
    """Those that the compatibility layer gives to old code."""
    found = (
        _order(*row) for row in tables.rows("orders") if row[5] == "present" and _USER_FACING.match(row[0])
    )
    return [order for order in found if not order.required]


def functions(condition: Callable[[Order], bool]) -> tuple[str, ...]:
    """The functions with a restored order that meets a condition."""
    return tuple(dict.fromkeys(order.function for order in restored_orders() if condition(order)))


def order_of_call(function: str, count: int, release: Version | None) -> Order | None:
    """The order meant by a call with `count` positional arguments, or None if today's order means the same.

    The arguments from `order.unmoved` on must then be passed by their names in `order.parameters`.
    A call that fits neither its release nor today's function is taken to be as old as it can be.
    """
    fitting = [
        order
        for order in orders(function)
        if order.unmoved < count <= len(order.parameters) and not order.required
    ]
    dated = [order for order in fitting if release is not None and versions.is_within(release, order.spans)]
    return next(iter([*dated, *(order for order in fitting if count > order.places)]), None)


@functools.cache
def restored_defaults() -> list[Default]:
    """The old defaults that give other results than today's."""
    return [
        Default(function, parameter, versions.spans(spans), int(position) if position else None, value)
        for function, parameter, spans, position, value, *_ in tables.rows("defaults")
        if _USER_FACING.match(function) and not _SAME_MEANING.search(f"{function}({parameter}={value})")
    ]


def defaults_of_call(function: str, count: int, keywords: set[str], release: Version) -> list[Default]:
    """The old defaults that a call with `count` positional arguments and these keywords relied on."""
    return [
        default
        for default in restored_defaults()
        if default.function == function
        and versions.is_within(release, default.spans)
        and default.parameter not in keywords
        and (default.position is None or count <= default.position)
    ]
