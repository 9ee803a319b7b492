"""Parameters whose order or default has changed. All that these know comes from the generated tables."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from jaxcompat._history import signatures
from jaxcompat._jax import moved
from jaxcompat.legacy import _callers
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._signatures import respelt
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords

Again = Callable[[], object]


def retry_by_keyword(restore: Restorer, function: str) -> None:
    def constructor(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        return respelt(function, functools.partial(today, args[0]), args[1:], kwargs)

    if function.rpartition(".")[2][0].isupper():
        restore.retry_method(moved.find_present(function), "__init__", constructor)
    else:
        restore.retry(functools.partial(respelt, function), function)


def reordered(restore: Restorer) -> None:
    def call(function: str, today: Function, /, *args: object, **kwargs: object) -> object:
        again = respelt(function, today, args, kwargs)
        if again is None:
            return today(*args, **kwargs)
        restore.report()
        return again()

    def has_more_than(count: int, /, *args: object, **kwargs: object) -> bool:
        return len(args) > count

    for function in restore.change.functions:
        moves = [order for order in signatures.orders(function) if order.is_silent]
        if any(end is not None and end <= _callers.RUNNING for order in moves for _, end in order.spans):
            reaches_them = functools.partial(has_more_than, min(order.unmoved for order in moves))
            restore.replace(functools.partial(call, function), function, when=reaches_them, reports=False)


def defaults(restore: Restorer) -> None:
    value_of = functools.cache(lambda source: eval(source, {"np": np}))

    def call(function: str, today: Function, /, *args: object, **kwargs: object) -> object:
        relied_on = signatures.defaults_of_call(function, len(args), set(kwargs), _callers.release() or ())
        if relied_on:
            restore.report()
        return today(*args, **kwargs, **{each.parameter: value_of(each.value) for each in relied_on})

    def leaves_out(default: signatures.Default, /, *args: object, **kwargs: object) -> bool:
        return default.parameter not in kwargs and (default.position is None or len(args) <= default.position)

    for (function, _), default in {each[:2]: each for each in signatures.restored_defaults()}.items():
        when = functools.partial(leaves_out, default)
        restore.replace(functools.partial(call, function), function, when=when, reports=False)
