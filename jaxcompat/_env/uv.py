"""Run uv, which does all resolving and installing, and read its answers."""

from __future__ import annotations

import itertools
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypedDict, cast

from packaging.utils import canonicalize_name
from packaging.version import Version

from jaxcompat._dating.pins import parse_toml

NO_CUTOFF = "2999-01-01"
_UNREACHABLE = re.compile(
    r"Failed to fetch|error sending request|Request failed|network (was|connectivity is) disabled", re.I
)
# These would change what is resolved, or where it is installed.
_OTHER_SETTINGS = ("VIRTUAL_ENV", "UV_PYTHON", "UV_SYSTEM_PYTHON", "UV_EXCLUDE_NEWER", "PYTHONPATH")


class Failure(ValueError):
    """uv could not do what it was asked. `text` is its message on one line."""

    def __init__(self, message: str) -> None:
        self.text = " ".join(message.split())
        # An index that blocks one package, or one file, can still be reached.
        self.refused = self.names("/simple/{}/") if "HTTP status client error" in self.text else []
        self.is_unreachable = "HTTP status client error" not in self.text and bool(
            _UNREACHABLE.search(self.text.partition("[stderr]")[0])
        )
        errors = re.findall(r"^\s*(\w*Error: .*|error.*)", message, re.MULTILINE)
        self.cause = without_passwords(errors[-1]) if errors else "uv gave no cause"
        cause = f"uv failed:\n{message.strip()}"
        if self.is_unreachable:
            cause = (
                f"The package index cannot be reached. Check the network, or set UV_DEFAULT_INDEX. {cause}"
            )
        elif "unexpected argument" in self.text:
            cause = f"This uv is too old. Upgrade it, or install jaxcompat's extra 'env'. {cause}"
        super().__init__(without_passwords(cause))

    def names(self, pattern: str) -> list[str]:
        """The packages that stand where the pattern has {}."""
        found = re.findall(pattern.format(r"`?([A-Za-z0-9][\w.-]*\w|\w)"), self.text)
        return list(dict.fromkeys(map(canonicalize_name, found)))

    def unbuildable(self) -> tuple[str, str]:
        """The name and version of a release that cannot be downloaded or built, or empty strings."""
        release = r"([\w.-]+)(?:\[[^\]]*\])?(?:==([\w.+!]+)| @ \S+?)"
        found = re.search(rf"Failed to (?:download and build|download|build) `{release}`", self.text)
        found = found or re.search(rf"{release} has invalid metadata", self.text)
        return (canonicalize_name(found[1]), found[2] or "") if found else ("", "")


def without_passwords(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]+@", "***@", text)


class Resolution(NamedTuple):
    # A version, or the URL that a package comes from.
    versions: dict[str, str]
    needed_by: dict[str, list[str]]


class Release(NamedTuple):
    version: str
    day: str
    wheels: list[str]

    @property
    def is_compiled(self) -> bool:
        return bool(self.wheels) and not any(name.endswith("-none-any.whl") for name in self.wheels)


_File = TypedDict("_File", {"name": str, "url": str, "path": str, "upload-time": object}, total=False)


class _Locked(TypedDict, total=False):
    name: str
    version: str
    sdist: _File
    wheels: list[_File]


def executable() -> str:
    """The extra's uv comes first, since its version is known to be recent enough."""
    try:
        from uv import find_uv_bin

        return str(find_uv_bin())
    except (ImportError, FileNotFoundError):
        if found := shutil.which("uv"):
            return os.path.abspath(found)
    raise ValueError("It needs uv. Run `pip install uv`, or install jaxcompat with its extra 'env'.")


class Uv:
    """uv runs in `scratch`, so that it takes the user's settings and not those of the project."""

    def __init__(self, scratch: Path) -> None:
        self.scratch, self._executable, self._numbers = scratch, executable(), itertools.count()

    def run(self, *arguments: str, **variables: str) -> str:
        environment = {name: value for name, value in os.environ.items() if name not in _OTHER_SETTINGS}
        done = subprocess.run(
            [self._executable, *arguments, "--color=never", "--no-python-downloads"],
            cwd=self.scratch,
            env={**environment, "GIT_TERMINAL_PROMPT": "0", "UV_NO_WRAP": "1", **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            raise Failure(done.stderr)
        return done.stdout

    def file(self, lines: Iterable[str]) -> str:
        """A new requirements file. Its name is relative, since uv splits some options at spaces."""
        name = f"list-{next(self._numbers)}.txt"
        (self.scratch / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return name

    def _compile(self, requirements: Iterable[str], *options: str) -> str:
        return self.run("pip", "compile", self.file(requirements), f"--python={sys.executable}", *options)

    def resolve(self, requirements: Iterable[str], *options: str) -> Resolution:
        resolution = Resolution({}, {})
        for line in self._compile(
            requirements, "--no-header", "--annotation-style=line", *options
        ).splitlines():
            if found := re.match(r"([\w.-]+)(?:==| @ )(\S+).*?(?:# via (.*))?$", line):
                name = canonicalize_name(found[1])
                resolution.versions[name] = found[2]
                resolution.needed_by[name] = [
                    each for each in (found[3] or "").split(", ") if " " not in each
                ]
        return resolution

    def releases(self, requirements: list[str], *options: str) -> dict[str, Release]:
        """The newest release that each requirement allows. Nothing is built, and no dependency is read."""
        text = (
            self._compile(requirements, "--no-deps", "--format=pylock.toml", *options) if requirements else ""
        )
        releases = {}
        packages = cast("list[_Locked]", parse_toml(text).get("packages", []))
        # For all machines at once, uv lists a release for each range of Pythons.
        for package in sorted(packages, key=lambda each: Version(each["version"])):
            wheels = package.get("wheels", [])
            day = str([*wheels, package.get("sdist", {})][0].get("upload-time", ""))[:10]
            files = [each.get("name") or each.get("url") or each.get("path", "") for each in wheels]
            releases[package["name"]] = Release(package["version"], day, files)
        return releases


def cutoffs(days: dict[str, str]) -> list[str]:
    """Options that hide each package's releases after its day. The day of "" holds for all others."""
    return [
        f"--exclude-newer-package={name}={day}T23:59:59Z" if name else f"--exclude-newer={day}T23:59:59Z"
        for name, day in days.items()
    ]
