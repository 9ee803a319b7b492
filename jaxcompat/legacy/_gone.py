"""Stand-ins for what cannot be restored. They can be imported, subclassed and named in annotations."""

from __future__ import annotations

import functools
from typing import NoReturn

from jaxcompat._history import additions, catalogue, versions
from jaxcompat._history.catalogue import Entry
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


def _ignore(*arguments: object, **keywords: object) -> None:
    """Libraries register rules as they are imported. If one is ever needed, JAX says that it is missing."""


class _Gone(type):
    _entry: Entry

    def _refuse(cls, *arguments: object, **keywords: object) -> NoReturn:
        raise GoneError(explain(cls._entry))

    __call__ = __iter__ = __len__ = __contains__ = __enter__ = __exit__ = _refuse
    __setitem__ = _ignore

    def __bool__(cls) -> bool:
        return cls._entry.kind != "value" or cls._refuse()

    def __getitem__(cls, key: object) -> object:
        return cls if cls._entry.kind == "class" else cls._refuse()

    def __getattr__(cls, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return (
            _ignore if cls._entry.kind == "value" and name in ("add", "update", "append") else cls._refuse()
        )


@functools.cache
def stand_in(entry: Entry) -> object:
    module, _, name = entry.name.rpartition(".")
    if entry.kind == "function" and name.startswith("register_"):
        return _ignore
    return _Gone(name, (), {"_entry": entry, "__module__": module, "__doc__": explain(entry)})


def refuse(name: str) -> NoReturn:
    """For an adapter that meets a part of its job that is gone."""
    entry = catalogue.lookup(name)
    raise GoneError(explain(entry) if entry else f"{name} is gone.")
