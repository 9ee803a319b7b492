"""Placeholders for what cannot be restored. They can be imported, subclassed and named in annotations."""

from __future__ import annotations

import functools
from typing import NoReturn

from jaxcompat._base.callers import warn_user
from jaxcompat._history import additions, catalogue, versions
from jaxcompat._history.catalogue import Entry
from jaxcompat._jax.probe import find
from jaxcompat.legacy._warning import removal


class GoneError(NotImplementedError):
    """Not an AttributeError, which `hasattr` would turn into a made-up answer."""


def explain(entry: Entry) -> str:
    advice = additions.advice(entry)
    return (
        f"{entry.name} is gone, and jaxcompat cannot restore it. The last JAX that had it is "
        f"{versions.show(versions.before(removal(entry)))}. "
        + (f"Use {advice} instead." if advice else "It was internal, and nothing public replaced it.")
    )


def _keep_unused(entry: Entry, *arguments: object, **keywords: object) -> None:
    """Libraries register rules as they are imported, which must not fail for a rule that is never needed."""
    warn_user(f"What is registered with {entry.name} will not be used. {explain(entry)}", UserWarning)


class _Gone(type):
    _entry: Entry

    def _refuse(cls, *arguments: object, **keywords: object) -> NoReturn:
        raise GoneError(explain(cls._entry))

    __call__ = __iter__ = __len__ = __contains__ = __enter__ = __exit__ = _refuse

    def __setitem__(cls, key: object, value: object) -> None:
        _keep_unused(cls._entry)

    def __delitem__(cls, key: object) -> None:
        """What was registered has not been kept."""

    def __bool__(cls) -> bool:
        return cls._entry.kind != "value" or cls._refuse()

    def __getitem__(cls, key: object) -> object:
        return cls if cls._entry.kind == "class" else cls._refuse()

    def __getattr__(cls, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        is_registering = cls._entry.kind == "value" and name in ("add", "update", "append")
        return functools.partial(_keep_unused, cls._entry) if is_registering else cls._refuse()


def _primitive(entry: Entry, name: str) -> object:
    """Libraries list primitives in tables of rules, by object or by name. JAX never binds this one."""

    def bind(*arguments: object, **keywords: object) -> NoReturn:
        raise GoneError(explain(entry))

    primitive = find("jax._src.core:Primitive", "jax.core:Primitive")(name.removesuffix("_p"))
    primitive.bind = bind
    return primitive


@functools.cache
def placeholder(entry: Entry) -> object:
    module, _, name = entry.name.rpartition(".")
    if entry.kind == "function" and name.startswith("register_"):
        return functools.partial(_keep_unused, entry)
    if entry.kind == "value" and name.endswith("_p"):
        return _primitive(entry, name)
    return _Gone(name, (), {"_entry": entry, "__module__": module, "__doc__": explain(entry)})


def refuse(name: str) -> NoReturn:
    """For an adapter that meets a part of its job that is gone."""
    entry = catalogue.lookup(name)
    raise GoneError(explain(entry) if entry else f"{name} is gone.")
