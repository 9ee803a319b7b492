"""Calls that Python, PyYAML, Matplotlib and pandas now refuse. Old code cannot keep their old releases."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Set
from types import ModuleType

from jaxcompat._dating.dates import Package
from jaxcompat._patching.ledger import MISSING, Patches
from jaxcompat.legacy import _callers, _warning
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords

# Given the arguments of a refused call, the arguments that mean the same today, or None.
Respell = Callable[[Arguments, Keywords], "tuple[Arguments, Keywords] | None"]
_ASSERTIONS = {
    "assertEquals": "assertEqual",
    "assertNotEquals": "assertNotEqual",
    "assertAlmostEquals": "assertAlmostEqual",
    "assertRegexpMatches": "assertRegex",
    "assertRaisesRegexp": "assertRaisesRegex",
}


def is_needed_by(package: Package) -> bool:
    return package.release is not None and not _callers.is_current(package)


def apply(patches: Patches) -> None:
    for module, restore in _RESTORERS.items():
        patches.after_import(module, functools.partial(_restore, patches, module, restore))


def _restore(patches: Patches, module: str, restore: Callable[[Patches, ModuleType], None]) -> None:
    restore(patches, sys.modules[module])


def _is_for_old_code(advice: str) -> bool:
    if is_old := is_needed_by(_callers.asker(sys._getframe(1))):
        _warning.deprecated(advice, advice)
    return is_old


def _retry(patches: Patches, owner: object, name: str, respell: Respell, advice: str) -> None:
    def wrap(inner: Function) -> Function:
        @functools.wraps(inner)
        def call(*args: object, **kwargs: object) -> object:
            try:
                return inner(*args, **kwargs)
            except TypeError:
                again = respell(args, kwargs)
                if again is None or not _is_for_old_code(advice):
                    raise
            return inner(*again[0], **again[1])

        return call

    patches.wrap(owner, name, wrap)


def _add_method(patches: Patches, owner: type, name: str, method: Function, advice: str) -> None:
    def get(instance: object) -> Function:
        if not _is_for_old_code(f"{owner.__name__}.{name} has been removed; use {advice}"):
            raise AttributeError(f"{type(instance).__name__!r} object has no attribute {name!r}")
        return functools.partial(method, instance)

    patches.wrap(owner, name, lambda present: property(get) if present is MISSING else present)


def _random(patches: Patches, random: ModuleType) -> None:
    def whole(args: Arguments, kwargs: Keywords) -> tuple[Arguments, Keywords]:
        return tuple(int(x) if isinstance(x, float) and x.is_integer() else x for x in args), kwargs

    def ordered(args: Arguments, kwargs: Keywords) -> tuple[Arguments, Keywords]:
        return tuple(tuple(x) if isinstance(x, Set) else x for x in args), kwargs

    # The module's functions are methods that were bound when it was imported.
    for owner in (random.Random, random):
        _retry(patches, owner, "randrange", whole, "Since Python 3.12 randrange and randint take no float")
        _retry(patches, owner, "randint", whole, "Since Python 3.12 randrange and randint take no float")
        _retry(patches, owner, "sample", ordered, "Since Python 3.11 random.sample takes no set")


def _unittest(patches: Patches, unittest: ModuleType) -> None:
    for old, new in _ASSERTIONS.items():
        _add_method(patches, unittest.TestCase, old, getattr(unittest.TestCase, new), new)


def _yaml(patches: Patches, yaml: ModuleType) -> None:
    def with_loader(args: Arguments, kwargs: Keywords) -> tuple[Arguments, Keywords] | None:
        has_one = len(args) > 1 or "Loader" in kwargs
        return None if has_one else (args, {**kwargs, "Loader": yaml.FullLoader})

    for name in ("load", "load_all"):
        _retry(patches, yaml, name, with_loader, "Since PyYAML 6 yaml.load needs a Loader; use safe_load")


def _styles(patches: Patches, style: ModuleType) -> None:
    """Matplotlib 3.8 knows the style "seaborn-white" only as "seaborn-v0_8-white"."""
    for name, settings in list(style.library.items()):
        patches.add_item(style.library, name.replace("-v0_8", ""), settings)


def _figures(patches: Patches, figure: ModuleType) -> None:
    def wrap(inner: Function) -> Function:
        @functools.wraps(inner)
        def gca(self: object, **kwargs: object) -> object:
            if not kwargs or not _is_for_old_code(
                "Since Matplotlib 3.6 gca takes no keywords; use add_subplot"
            ):
                return inner(self, **kwargs)
            has_axes = figure.Figure.get_axes(self)
            is_same = has_axes and getattr(inner(self), "name", None) == kwargs.get("projection")
            return inner(self) if is_same else figure.Figure.add_subplot(self, **kwargs)

        return gca

    patches.wrap(figure.Figure, "gca", wrap)


def _pandas(patches: Patches, pandas: ModuleType) -> None:
    def append(frame: object, other: object, ignore_index: bool = False, **options: object) -> object:
        rows = other if isinstance(other, list) else [other]
        tables = rows if all(isinstance(row, pandas.DataFrame) for row in rows) else [pandas.DataFrame(rows)]
        return pandas.concat([frame, *tables], ignore_index=ignore_index, **options)

    _add_method(patches, pandas.DataFrame, "append", append, "pandas.concat")
    for owner in (pandas.DataFrame, pandas.Series):
        _add_method(patches, owner, "iteritems", owner.items, "items")


_RESTORERS = {
    "random": _random,
    "unittest": _unittest,
    "yaml": _yaml,
    "matplotlib.style": _styles,
    "matplotlib.figure": _figures,
    "pandas": _pandas,
}
