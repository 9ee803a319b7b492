"""Fit the project's libraries to today's JAX, Python and NumPy, moving as few as possible."""

from __future__ import annotations

import datetime
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jaxcompat._env import libraries
from jaxcompat._env.date import later
from jaxcompat._env.original import Original, python_settled
from jaxcompat._env.record import Package
from jaxcompat._env.uv import NO_CUTOFF, Failure, Release, Resolution, Uv, cutoffs
from jaxcompat._history import versions

# NumPy 2's first release candidate came out on the next day. Nothing compiled before it loads on NumPy 2.
_BEFORE_NUMPY_2 = "2024-03-29"
_PYTHON = "Python {}.{}".format(*sys.version_info)
# Later releases have no pkg_resources.
SETUPTOOLS = "setuptools<81"
_HALF_A_YEAR = 183
_TORCH = ("torch", "torchvision", "torchaudio")


class Floor(NamedTuple):
    """A package cannot stay below this."""

    specifier: str
    reason: str


class Today(NamedTuple):
    """What does not depend on the project's libraries."""

    jax: str
    extras: tuple[str, ...]
    # The oldest NumPy that this JAX allows on this Python.
    numpy: Release
    # JAX and all that it needs.
    family: list[str]
    jaxcompat: Path

    @classmethod
    def find(cls, uv: Uv, extras: tuple[str, ...], jaxcompat: Path) -> Today:
        jax = uv.resolve(["jax", "jaxlib"], "--only-binary=jaxlib").versions["jax"]
        lines = [_jax(jax, extras), "numpy>=1"]
        oldest = uv.resolve(lines, "--only-binary=numpy", "--resolution=lowest-direct").versions
        return cls(jax, extras, uv.releases([f"numpy=={oldest['numpy']}"])["numpy"], list(oldest), jaxcompat)


def _jax(version: str, extras: tuple[str, ...]) -> str:
    return f"jax[{','.join(extras)}]=={version}" if extras else f"jax=={version}"


def torch_options(names: list[str]) -> list[str]:
    """Beside JAX, torch loads data. Its CUDA build is gigabytes, and holds JAX's CUDA libraries back."""
    is_default = sys.platform == "linux" and "UV_TORCH_BACKEND" not in os.environ
    return ["--torch-backend=cpu"] if is_default and set(names) & set(_TORCH) else []


def floors(uv: Uv, original: Original, today: Today, support: list[str]) -> dict[str, Floor]:
    """The packages that are known beforehand not to run as they were."""
    releases, settled = original.releases, python_settled()
    # No wheel at all may mean pure source, or a compiled package that had none for the Python of then.
    compiled = [
        n for n, each in releases.items() if each.is_compiled or (n in libraries.COMPILED and not each.wheels)
    ]
    found = {name: Floor(f">={releases[name].version}", _why_not(releases[name])) for name in compiled}

    def older(names: Iterable[str], day: str) -> list[str]:
        return [name for name in names if name in releases and releases[name].day <= day]

    # For each of these, the floor is the release that was the newest on a day, or the one after it.
    rules: dict[str, tuple[str, str, str]] = {}
    if versions.of(today.numpy.version) >= (2,):
        for name in older(
            {*original.needed_by.get("numpy", []), *_TORCH}.intersection(compiled), _BEFORE_NUMPY_2
        ):
            rules[name] = (">", _BEFORE_NUMPY_2, "it was built for NumPy 1")
        for name in older(libraries.TIED_TO_NUMPY, _BEFORE_NUMPY_2):
            rules[name] = (">=", _BEFORE_NUMPY_2, "it makes calls that NumPy 2 refuses")
    # Protobuf 4 refuses the modules that were generated for earlier releases.
    if "tensorflow" in rules and "protobuf" in releases and versions.of(releases["protobuf"].version) < (4,):
        for name in older(set(original.needed_by.get("protobuf", [])) - rules.keys(), settled):
            rules[name] = (">=", settled, "it was built for protobuf 3, and TensorFlow needs a later one")
    for name in (*older(libraries.TIED_TO_PYTHON, settled), *(set(support) - releases.keys())):
        day = settled if name in libraries.TIED_TO_PYTHON else NO_CUTOFF
        rules[name] = (">=", day, f"it is older than {_PYTHON}")
    then = uv.releases(
        sorted(rules), *cutoffs({name: rule[1] for name, rule in rules.items()}), *original.any_machine
    )
    for name, (operator, _, reason) in rules.items():
        found[name] = Floor(operator + then[name].version, reason)
    numpy = releases["numpy"].version if "numpy" in releases else today.numpy.version
    return {
        **found,
        "numpy": Floor(f">={numpy},>={today.numpy.version}", f"JAX {today.jax} needs a later one"),
    }


def _why_not(release: Release) -> str:
    has_wheel = any(re.search(rf"-(cp3{sys.version_info[1]}|abi3|none)-", name) for name in release.wheels)
    return "" if has_wheel else f"it has no wheel for {_PYTHON}"


def resolve(
    uv: Uv, original: Original, today: Today, moving: dict[str, Floor], support: list[str], without: list[str]
) -> list[Package]:
    """A package with a floor is resolved for this machine, with its dependencies. The others stay."""
    unmet = dict(original.unmet)
    needed = _needed(original, moving) - set(without)
    direct = {name: moving[name] for name in sorted({*needed, *support}) if name in moving}
    while True:
        try:
            found = _resolve(uv, original, today, direct, [*without, *unmet], {})
            break
        except Failure as failure:
            if not _relax(failure, original, direct, unmet):
                raise
    # uv takes the newest release of whatever the moved packages need, and nobody has tried them together.
    # So look for the earliest day on which the index had a solution.
    day = max(python_settled(), today.numpy.day, *(each.day for each in original.releases.values()))
    undated = dict.fromkeys([*today.family, *(set(support) - libraries.TIED_TO_PYTHON)], NO_CUTOFF)
    while day < str(datetime.date.today()):
        with suppress(Failure):
            found = _resolve(uv, original, today, direct, [*without, *unmet], {"": day, **undated})
            break
        day = later(day, _HALF_A_YEAR)
    names = sorted({*needed, *found.versions} - unmet.keys())
    packages = [_package(name, original, found, moving) for name in names]
    return packages + [Package(name, "unmet", reason=reason) for name, reason in sorted(unmet.items())]


def _needed(original: Original, moving: dict[str, Floor]) -> set[str]:
    """What the project reaches through packages that stay. A package that moves names its own needs."""
    present = {*original.releases, *original.urls}
    needed = present & original.roots.keys()
    while True:
        staying = needed - moving.keys()
        more = {name for name in present - needed if staying.intersection(original.needed_by.get(name, []))}
        if not more:
            return {name for name in needed if not libraries.is_driver(name)}
        needed |= more


def _resolve(
    uv: Uv,
    original: Original,
    today: Today,
    direct: dict[str, Floor],
    excluded: list[str],
    days: dict[str, str],
) -> Resolution:
    releases = original.releases
    jax = _jax(today.jax, today.extras)
    extras = {name: f"[{','.join(each.extras)}]" for name, each in original.roots.items() if each.extras}
    lines = [jax, f"jaxcompat @ {today.jaxcompat.as_uri()}", SETUPTOOLS, f"numpy{direct['numpy'].specifier}"]
    # The extras of a compiled package, such as TensorFlow's "and-cuda", would hold JAX's libraries back.
    lines += [
        f"{name}{'' if name in libraries.COMPILED else extras.get(name, '')}{floor.specifier}"
        for name, floor in direct.items()
    ]
    staying = (f"{name}=={each.version}" for name, each in releases.items() if name not in direct)
    source = [
        name
        for name, each in releases.items()
        if not each.wheels and name not in {*direct, *libraries.COMPILED}
    ]
    return uv.resolve(
        lines,
        "--resolution=lowest-direct",
        # uv keeps the versions in its output file wherever it can.
        f"--output-file={uv.file(staying)}",
        f"--overrides={uv.file([jax])}",
        f"--excludes={uv.file(excluded)}",
        f"--build-constraints={uv.file([SETUPTOOLS])}",
        "--only-binary=:all:",
        *(f"--no-binary={name}" for name in source),
        *torch_options(list(direct)),
        *cutoffs(days),
    )


def _relax(failure: Failure, original: Original, direct: dict[str, Floor], unmet: dict[str, str]) -> bool:
    """Leave out one package that uv objects to. Returns False if the fault is not with the project's."""
    if "pytorch.org" in failure.text and (torch := [name for name in _TORCH if name in direct]):
        for name in torch:
            del direct[name]
            unmet[name] = "PyTorch's index of CPU builds cannot be reached, or has none that fits"
        return True
    if failure.is_unreachable:
        return False
    named = [failure.unbuildable()[0], *failure.refused, *reversed(failure.names("you require {}"))]
    named += failure.names("(?<![\\w.-]){}[<>=\\[]")
    for name in named:
        if name in direct and name not in ("numpy", "setuptools"):
            floor = direct.pop(name)
            if name in original.releases and floor.reason.endswith("NumPy 1"):
                # Nothing came after it. It may not use NumPy's compiled interface, which the check will show.
                direct[name] = Floor(f">={original.releases[name].version}", "")
            else:
                unmet[name] = f"no release{floor.specifier} has a wheel that fits {_PYTHON} and today's JAX"
            return True
    return False


def _package(name: str, original: Original, found: Resolution, moving: dict[str, Floor]) -> Package:
    was, asked = original.releases.get(name), original.roots.get(name)
    version = found.versions.get(name) or (was.version if was else "")
    needed_by = ", ".join(found.needed_by.get(name, [])[:3])
    if name in original.urls:
        return Package(
            name, "kept", url=original.urls[name], reason=f"from {asked.origin if asked else 'a URL'}"
        )
    if name == "jaxcompat":
        return Package(name, "added", reason="the compatibility layer")
    if libraries.is_jax(name):
        return Package(name, "added", version, reason=f"the newest for {_PYTHON}")
    if was is None:
        return Package(name, "added", version, reason=libraries.SUPPORT.get(name) or f"for {needed_by}")
    if version.partition("+")[0] != was.version:
        reason = moving[name].reason if name in moving else ""
        reason = reason or (f"for {needed_by}" if needed_by else "it does not fit today's JAX and NumPy")
        return Package(name, "moved", version, was.version, was.day, reason=reason)
    if name in original.changed:
        return Package(name, "moved", version, day=was.day, reason=original.changed[name])
    reason = f"for {', '.join(original.needed_by.get(name, [])[:3])}"
    if asked:
        reason = f"{'pinned in' if asked.pin else 'from'} {asked.origin}"
    return Package(name, "kept", version, day=was.day, reason=reason)
