"""One requirement, in the spellings of pip, conda and Poetry, and the files and commands that list them."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from packaging import requirements
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from jaxcompat._dating.pins import read_text

FROM_IMPORT = "an import in "
_URL = re.compile(r"(?:(?P<name>[\w.-]+)\s*(?:\[[^\]]*\])?\s*@\s*)?(?P<url>[a-z+]+://\S+|git\+\S+)")
_WHEEL = re.compile(r"(?P<name>\w+)-(?P<version>\d[^-/]*)-[^/]*\.whl$")
# "numpy=1.21.5=py39h42add53_1", "conda-forge::jax 0.3.*", and a row of `pip list`.
_CONDA = re.compile(r"(?:\S+::)?(?P<name>[\w.-]+)(?:\s*==?\s*|\s+)(?P<version>\d[\w.*+]*)(?:[= ]\s*\S+)?")
_OPTION = re.compile(r"(--[\w-]+|-\w)[=\s]*(.*)")
_PIP_INSTALL = re.compile(r"\bpip3?\s+(?:-\S+\s+)*install\s+([^\n`]*)")
_OPTIONS_WITH_VALUE = ("-f", "--find-links", "-i", "--index-url", "--extra-index-url", "-t", "--target")
_INDEX_OPTIONS = _OPTIONS_WITH_VALUE[:5]


class Requirement(NamedTuple):
    name: str
    # The file that asks for it, as it is shown to the user.
    origin: str
    specifier: str = ""
    extras: tuple[str, ...] = ()
    # A repository, an archive or a folder to install from, instead of the index.
    url: str = ""
    marker: str = ""
    # A label such as the "cuda11.cudnn82" of "jaxlib==0.1.76+cuda11.cudnn82". No public index has those.
    build: str = ""

    @property
    def is_inferred(self) -> bool:
        return self.origin.startswith(FROM_IMPORT)

    @property
    def pin(self) -> str:
        """The one version that it allows, or an empty string."""
        exact = (each.version for each in SpecifierSet(self.specifier) if each.operator in ("==", "==="))
        return next((version for version in exact if "*" not in version), "")

    def __str__(self) -> str:
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        return f"{self.name}{extras}{f' @ {self.url}' if self.url else self.specifier}"


class Unusable(NamedTuple):
    """A line or a file that gives no requirement, and why."""

    text: str
    reason: str


def parse(text: str, origin: str, folder: Path) -> Requirement | Unusable:
    """`folder` is where a relative path starts."""
    text = re.sub(r"\s--(hash|global-option|install-option|config-settings)\b.*", "", text).strip()
    link = _URL.match(text)
    if wheel := _WHEEL.search(link["url"].partition("#")[0] if link else text):
        place = folder / text
        if not link and place.is_file():
            return Requirement(canonicalize_name(wheel["name"]), origin, url=place.resolve().as_uri())
        text = f"{wheel['name']}=={wheel['version'].replace('%2B', '+')}"
    elif link:
        return _from_url(link["name"] or "", link["url"], origin)
    elif re.match(r"\.|/|~|[\w-]+/", text):
        return _from_folder(folder / text.partition("[")[0], origin)
    elif "==" not in text and (conda := _CONDA.fullmatch(text)):
        # To conda, "numpy=1.23" is any 1.23.x.
        version = conda["version"].rstrip(".*")
        text = f"{conda['name']}=={version}{'.*' * (version.count('.') < 2 and version[-1].isdigit())}"
    build = re.search(r"(?<=\d)\+([\w.]+)", text)
    text = re.sub(r"(?<=\d)\+[\w.]+|^\S+::", "", text)
    # Old pip took ">=1.2.*" and ">=3.".
    text = re.sub(r"([<>~]=?\s*\d+(?:\.\d+)*)\.\*?(?![\w.])", r"\1", text.rstrip(","))
    try:
        parsed = requirements.Requirement(text)
    except requirements.InvalidRequirement:
        return Unusable(text, f"{origin} has this line, which is not a requirement. Correct it with --with.")
    return Requirement(
        canonicalize_name(parsed.name),
        origin,
        str(parsed.specifier),
        tuple(sorted(parsed.extras)),
        marker=str(parsed.marker or ""),
        build=build[1] if build else "",
    )


def _from_url(name: str, url: str, origin: str) -> Requirement:
    address, _, fragment = url.partition("#")
    egg = re.search(r"egg=([\w.]+(?:-[A-Za-z][\w.]*)*)", fragment)
    last = re.sub(r"(?<=[^/])@[^:]*$|/(archive|tarball|zipball)/.*", "", re.sub(r"//[^/]*", "", address))
    name = name or (egg[1] if egg else re.split(r"\.git|-\d", last.rstrip("/").rpartition("/")[2])[0])
    if url.startswith("file:") and not os.path.exists(address.removeprefix("file://")):
        # `pip freeze` in a conda environment names the folder in which each package was built.
        return Requirement(canonicalize_name(name), origin)
    # GitHub has closed git://, and a public repository needs no SSH key.
    address = re.sub(r"^(git\+)?(git://|ssh://git@|git@)github\.com[:/]", "git+https://github.com/", address)
    subfolder = re.search(r"subdirectory=[^&]+", fragment)
    return Requirement(
        canonicalize_name(name), origin, url=address + (f"#{subfolder[0]}" if subfolder else "")
    )


def _from_folder(path: Path, origin: str) -> Requirement | Unusable:
    if not path.is_dir():
        return Unusable(path.name, f"{origin} names a path that does not exist. Add the package with --with.")
    return Requirement(canonicalize_name(path.resolve().name), origin, url=path.resolve().as_uri())


def in_text(
    text: str, origin: str, folder: Path, including: tuple[Path, ...] = ()
) -> Iterator[tuple[Requirement | Unusable, bool]]:
    """The entries of a requirements file and of those it includes, and whether each is only a constraint."""
    for line in re.sub(r"\\[ \t]*\r?\n", " ", text).splitlines():
        line = re.sub(r"(^|\s|(?<=\d))#(?!egg=|subdirectory=|sha\d).*", "", line).strip()
        option = _OPTION.fullmatch(line)
        if _PIP_INSTALL.search(line):
            yield from in_commands(line, origin, folder, including)
        elif option and option[1] in ("-r", "--requirement", "-c", "--constraint"):
            path = folder / option[2].strip("\"'").removeprefix("file:").replace("\\", "/")
            for entry, is_constraint in in_file(path, os.path.normpath(option[2]), including):
                yield entry, is_constraint or option[1] in ("-c", "--constraint")
        elif option and option[1] in ("-e", "--editable"):
            yield parse(option[2], origin, folder), False
        elif option and option[1] in _INDEX_OPTIONS:
            yield Unusable(line, "Packages come from uv's own index. To add another, set UV_INDEX."), False
        elif line and not option and not re.fullmatch(r"Package\s+Version.*", line):
            # People put pip's options after a requirement, where pip ignores them.
            yield parse(re.split(r"\s+-(?:f|i|-[a-z-]+)\b", line)[0], origin, folder), False


def in_file(
    path: Path, origin: str, including: tuple[Path, ...] = ()
) -> Iterator[tuple[Requirement | Unusable, bool]]:
    if not path.is_file():
        yield Unusable(origin, "This file is included, but does not exist."), False
    elif path.resolve() not in including:
        yield from in_text(read_text(str(path)), origin, path.parent, (*including, path.resolve()))


def in_commands(
    text: str, origin: str, folder: Path, including: tuple[Path, ...] = ()
) -> Iterator[tuple[Requirement | Unusable, bool]]:
    """The same for each `pip install` in a notebook, a script or a README."""
    for command in _PIP_INSTALL.findall(re.sub(r"\\[ \t]*\r?\n", " ", text)):
        words: list[str] = []
        with suppress(ValueError):
            words = shlex.split(
                re.split(r"\s(?:#|&|\||\d?> |\d>|>[/&])|;\s*(?:$|[a-z]+ [^<>=!])", command)[0]
            )
        for before, word in zip(["", *words], words):
            if before in ("-r", "--requirement", "-c", "--constraint"):
                yield from in_text(f"{before} {word}", origin, folder, including)
            elif before not in _OPTIONS_WITH_VALUE and not re.search(r"^-|[${]", word):
                yield parse(word, origin, folder), False


def from_poetry(name: str, value: object, origin: str, folder: Path) -> Requirement | Unusable:
    """An entry of Poetry's or Pipenv's tables, such as `jax = {version = "^0.3.4", extras = ["cuda"]}`."""
    value = value[-1] if isinstance(value, list) and value else value
    table: dict[str, object] = value if isinstance(value, dict) else {"version": value}
    if "git" in table:
        revision = next((f"@{table[key]}" for key in ("rev", "ref", "tag", "branch") if key in table), "")
        return parse(f"{name} @ git+{str(table['git']).removeprefix('git+')}{revision}", origin, folder)
    if place := table.get("url") or table.get("file"):
        return parse(f"{name} @ {place}", origin, folder)
    if "path" in table:
        return parse(os.path.join(".", str(table["path"])), origin, folder)
    version = str(table.get("version", "*")).rpartition("||")[2]
    clauses = [_poetry_clause(*each) for each in re.findall(r"([<>=!~^]*)\s*(\d[\w.*+]*)", version)]
    extras = f"[{','.join(listed)}]" if isinstance(listed := table.get("extras"), list) else ""
    marker = f"; {table['markers']}" if "markers" in table else ""
    return parse(f"{name}{extras}{','.join(clauses)}{marker}", origin, folder)


def _poetry_clause(operator: str, version: str) -> str:
    if operator not in ("^", "~"):
        return f"{(operator.strip('=') and operator) or '=='}{version}"
    parts = re.findall(r"\d+", version)[:3]
    # ^ holds everything up to the first number that is not zero, and ~ the minor version.
    held = 2 if operator == "~" else next((i for i, part in enumerate(parts, 1) if int(part)), len(parts))
    return f">={version},=={'.'.join(parts[:held])}.*"
