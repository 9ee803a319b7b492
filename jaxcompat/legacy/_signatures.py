"""Pass by keyword the positional arguments that have moved since the caller's release."""

from __future__ import annotations

import functools
from collections.abc import Callable

from jaxcompat._history import signatures
from jaxcompat.legacy import _callers
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords


def respelt(function: str, today: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
    """None if the call means today what it meant then."""
    order = signatures.order_of_call(function, len(args), _callers.release())
    if order is None:
        return None
    named = dict(zip(order.parameters[order.unmoved :], args[order.unmoved :]))
    return functools.partial(today, *args[: order.unmoved], **named, **kwargs)


def of_moved(name: str, today: Function) -> Function:
    """A function under a name that has gone, which still takes by position what has become keyword-only."""
    orders = [order for order in signatures.orders(name) if not (order.is_silent or order.required)]

    @functools.wraps(today)
    def call(*args: object, **kwargs: object) -> object:
        again = respelt(name, today, args, kwargs) if len(args) > orders[0].places else None
        return today(*args, **kwargs) if again is None else again()

    return call if orders else today
