"""Modules that Python and NumPy have removed. Each is a module object under the last part of its old name."""

from __future__ import annotations

import functools
import importlib
import importlib.machinery
import importlib.util
import re
import shlex
import shutil
import sys
import sysconfig as _sysconfig
from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType
from typing import IO


def _module(name: str, *homes: str, **members: object) -> ModuleType:
    """A module with these members, and with whatever the modules `homes` have."""

    def __getattr__(wanted: str) -> object:
        for home in () if wanted.startswith("__") else homes:
            with suppress(ImportError, AttributeError):
                return getattr(importlib.import_module(home), wanted)
        raise AttributeError(f"module {name!r}, as jaxcompat restores it, has no attribute {wanted!r}")

    module = ModuleType(name, "Restored by jaxcompat.")
    vars(module).update(members, __getattr__=__getattr__)
    return module


linalg = _module("numpy.linalg.linalg", "numpy.linalg", "numpy.linalg._linalg")
helper = _module("numpy.fft.helper", "numpy.fft")
dual = _module("numpy.dual", "numpy.linalg", "numpy.fft")
compat = _module("numpy.compat", "numpy._utils", unicode=str, basestring=str, long=int, integer_types=(int,))


def __getattr__(name: str) -> ModuleType:
    """The modules of `numpy.lib` have all become private in the same way."""
    if name.startswith("_"):
        raise AttributeError(name)
    module = globals()[name] = _module(f"numpy.lib.{name}", f"numpy.lib._{name}_impl", "numpy")
    return module


def _load_source(name: str, pathname: str, file: IO[str] | None = None) -> ModuleType:
    loader = importlib.machinery.SourceFileLoader(name, pathname)
    spec = importlib.util.spec_from_file_location(name, pathname, loader=loader)
    assert spec is not None
    # A module that is loaded already is run again in place.
    module = sys.modules.setdefault(name, importlib.util.module_from_spec(spec))
    loader.exec_module(module)
    return module


_PY_SOURCE, _PKG_DIRECTORY = 1, 5
_Description = tuple[str, str, int]


def _find_module(name: str, path: Sequence[str] | None = None) -> tuple[IO[str] | None, str, _Description]:
    spec = importlib.machinery.PathFinder.find_spec(name, path)
    if spec is None or not (spec.origin or "").endswith(".py"):
        raise ImportError(f"No module named {name!r}", name=name)
    if spec.submodule_search_locations:
        return None, spec.submodule_search_locations[0], ("", "", _PKG_DIRECTORY)
    # The caller closes the file.
    return open(str(spec.origin), encoding="utf-8"), str(spec.origin), (".py", "r", _PY_SOURCE)


def _load_module(name: str, file: IO[str] | None, pathname: str, description: _Description) -> ModuleType:
    return _load_source(name, f"{pathname}/__init__.py" if description[2] == _PKG_DIRECTORY else pathname)


imp = _module(
    "imp",
    "_imp",
    new_module=ModuleType,
    reload=importlib.reload,
    load_source=_load_source,
    find_module=_find_module,
    load_module=_load_module,
    PY_SOURCE=_PY_SOURCE,
    PKG_DIRECTORY=_PKG_DIRECTORY,
)
pipes = _module("pipes", quote=shlex.quote)


@functools.total_ordering
class LooseVersion:
    """Orders versions by their runs of digits and of letters."""

    def __init__(self, vstring: str) -> None:
        self.vstring = vstring
        self.version = [int(part) if part.isdigit() else part for part in re.findall(r"\d+|[^\d.]+", vstring)]

    def _key(self) -> list[tuple[bool, int | str]]:
        return [(isinstance(part, int), part) for part in self.version]

    def __eq__(self, other: object) -> bool:
        return self._key() == type(self)(str(other))._key()

    def __lt__(self, other: object) -> bool:
        return self._key() < type(self)(str(other))._key()

    def __str__(self) -> str:
        return self.vstring


class StrictVersion(LooseVersion):
    """Here 1.2 equals 1.2.0, and both come after 1.2b1."""

    def _key(self) -> list[tuple[bool, int | str]]:
        parts = super()._key()
        count = next((place for place, (is_number, _) in enumerate(parts) if not is_number), len(parts))
        return [*parts[:count], *[(True, 0)] * (3 - count), *(parts[count:] or [(True, 0)])]


def _strtobool(val: str) -> int:
    for truth, words in enumerate(("n no f false off 0", "y yes t true on 1")):
        if val.lower() in words.split():
            return truth
    raise ValueError(f"invalid truth value {val!r}")


version = _module("distutils.version", LooseVersion=LooseVersion, StrictVersion=StrictVersion)
util = _module("distutils.util", strtobool=_strtobool, get_platform=_sysconfig.get_platform)
spawn = _module(
    "distutils.spawn", find_executable=lambda executable, path=None: shutil.which(executable, path=path)
)
distutils = _module("distutils", version=version, util=util, spawn=spawn, __path__=[])
