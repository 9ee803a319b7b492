"""The files in which projects declare what they need: one reader for each format."""

from __future__ import annotations

import configparser
import dataclasses
import fnmatch
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from jaxcompat._dating import names
from jaxcompat._dating.pins import parse_toml, read_text
from jaxcompat._env import libraries
from jaxcompat._env.project import requirements, setup_script
from jaxcompat._env.project.requirements import Requirement, Unusable


@dataclasses.dataclass
class Manifest:
    path: Path
    origin: str
    required: list[Requirement] = dataclasses.field(default_factory=list)
    # Extras, groups for development, and conda's unknown packages. They count if the project imports them.
    optional: list[Requirement] = dataclasses.field(default_factory=list)
    # Versions that hold for a package if anything needs it.
    constraints: list[Requirement] = dataclasses.field(default_factory=list)
    unusable: list[Unusable] = dataclasses.field(default_factory=list)
    # The distribution that this folder builds, if it builds one.
    package: str = ""
    # Why the file could not be read.
    error: str = ""

    def add(self, entries: Iterable[tuple[Requirement | Unusable, bool]], is_optional: bool = False) -> None:
        for entry, is_constraint in entries:
            if isinstance(entry, Requirement):
                kind = self.constraints if is_constraint else self.optional if is_optional else self.required
                kind.append(entry)
            elif not is_optional:
                self.unusable.append(entry)

    def add_lines(self, lines: object, is_optional: bool = False) -> None:
        text = "\n".join(line for line in _items(lines) if isinstance(line, str))
        self.add(requirements.in_text(text, self.origin, self.path.parent), is_optional)

    def add_table(self, table: object, is_optional: bool = False, is_constraint: bool = False) -> None:
        for name, value in _table(table).items():
            entry = requirements.from_poetry(name, value, self.origin, self.path.parent)
            self.add([(entry, is_constraint)], is_optional or bool(_table(value).get("optional")))


def _table(value: object, *keys: str) -> dict[str, object]:
    table = value if isinstance(value, dict) else {}
    return _table(table.get(keys[0]), *keys[1:]) if keys else table


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else [value] if value else []


def _requirements_file(manifest: Manifest, text: str) -> None:
    if re.search(r"^[\w.-]+=[\w.]+=\w+\s*$", text, re.MULTILINE):  # from `conda list --export`
        _conda_packages(manifest, [line for line in text.splitlines() if not line.startswith(("#", "@"))])
    else:
        path = manifest.path
        manifest.add(requirements.in_text(text, manifest.origin, path.parent, (path.resolve(),)))


def _commands(manifest: Manifest, text: str) -> None:
    manifest.add(requirements.in_commands(text, manifest.origin, manifest.path.parent), is_optional=True)


def _notebook(manifest: Manifest, text: str) -> None:
    for cell in map(_table, _items(_table(json.loads(text)).get("cells"))):
        _commands(manifest, "".join(map(str, _items(cell.get("source")))))


def _setup_script(manifest: Manifest, text: str) -> None:
    tree = names.parse(text.encode())
    manifest.package = next(iter(setup_script.strings(tree, "name")), manifest.path.parent.name)
    for argument, is_optional in (("install_requires", False), ("extras_require", True)):
        for string in setup_script.strings(tree, argument):
            if string.endswith((".txt", ".in")):
                files = [*manifest.path.parent.glob(f"*/{Path(string).name}")][:1]
                path = manifest.path.parent / string
                string = f"-r {string if path.is_file() or not files else files[0].relative_to(path.parent)}"
            manifest.add_lines(string, is_optional)


def _setup_cfg(manifest: Manifest, text: str) -> None:
    config = configparser.ConfigParser(interpolation=None, strict=False)
    config.read_string(text)
    manifest.package = config.get("metadata", "name", fallback="")
    manifest.add_lines(re.sub(r"^\s*file:", "-r", config.get("options", "install_requires", fallback="")))
    if config.has_section("options.extras_require"):
        manifest.add_lines(list(config["options.extras_require"].values()), is_optional=True)


def _pyproject(manifest: Manifest, text: str) -> None:
    document = parse_toml(text)
    project, poetry = _table(document, "project"), _table(document, "tool", "poetry")
    flit = _table(document, "tool", "flit", "metadata")
    manifest.package = str(project.get("name") or poetry.get("name") or flit.get("module") or "")
    manifest.add_lines(project.get("dependencies") or flit.get("requires"))
    files = _items(_table(document, "tool", "setuptools", "dynamic", "dependencies").get("file"))
    manifest.add_lines([f"-r {file}" for file in files])
    for groups in (_table(project, "optional-dependencies"), _table(document, "dependency-groups")):
        for lines in groups.values():
            manifest.add_lines(lines, is_optional=True)
    manifest.add_table(poetry.get("dependencies"))
    manifest.add_table(poetry.get("dev-dependencies"), is_optional=True)
    for group in _table(poetry, "group").values():
        manifest.add_table(_table(group, "dependencies"), is_optional=True)


def _pipfile(manifest: Manifest, text: str) -> None:
    document = parse_toml(text)
    manifest.add_table(document.get("packages"))
    manifest.add_table(document.get("dev-packages"), is_optional=True)


def _pipfile_lock(manifest: Manifest, text: str) -> None:
    for section in ("default", "develop"):
        manifest.add_table(_table(json.loads(text), section), is_constraint=True)


def _lock(manifest: Manifest, text: str) -> None:
    document = parse_toml(text)
    packages = map(_table, _items(document.get("package") or document.get("packages")))
    # A package that is locked once for each Python is listed oldest first.
    versions = {str(each.get("name")): each["version"] for each in packages if "version" in each}
    manifest.add_table(versions, is_constraint=True)


def _conda(manifest: Manifest, text: str) -> None:
    import yaml

    try:
        dependencies = _items(
            _table(yaml.safe_load(text.expandtabs(2).replace("\xa0", " "))).get("dependencies")
        )
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
    for entry in dependencies:
        manifest.add_lines(_table(entry).get("pip"))
    _conda_packages(manifest, [entry for entry in dependencies if isinstance(entry, str)])


def _conda_packages(manifest: Manifest, lines: list[str]) -> None:
    """Conda also installs compilers and C libraries, and on the index their names belong to strangers."""
    for line in filter(str.strip, lines):
        spelled = re.sub(r"==(?=[\w.]+=)", "=", line.strip())
        entry = requirements.parse(spelled, manifest.origin, manifest.path.parent)
        if isinstance(entry, Requirement):
            is_known = libraries.is_known(libraries.RENAMED.get(entry.name, entry.name))
            entry = entry._replace(build="cuda" if "cuda" in line else "")
            manifest.add([(entry, False)], is_optional=not (is_known or line.strip().endswith("=pypi_0")))


# In order of authority: where two files disagree, the first one wins.
_READERS: dict[str, Callable[[Manifest, str], None]] = {
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock*.toml"), _lock),
    "pipfile.lock": _pipfile_lock,
    **dict.fromkeys(("*requirement*.txt", "req*.txt", "*requirements*.in"), _requirements_file),
    **dict.fromkeys(("*env*.y*ml", "*conda*.y*ml"), _conda),
    "pipfile": _pipfile,
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "setup.py": _setup_script,
    "*.ipynb": _notebook,
    **dict.fromkeys(("*dockerfile*", "*.sh", "readme*", "install*.md"), _commands),
}


def rank(path: Path) -> int | None:
    """The place of a file's format in the order of authority, or None if it declares nothing."""
    # Every text file in a folder named "requirements" is a requirements file.
    name = f"{'requirements-' * (path.parent.name == 'requirements')}{path.name.lower()}"
    found = (place for place, pattern in enumerate(_READERS) if fnmatch.fnmatchcase(name, pattern))
    return next(found, None)


def read(path: Path, origin: str) -> Manifest:
    """A file of no known name is read by its suffix, as conda's file or as pip's."""
    manifest, place = Manifest(path, origin), rank(path)
    other = _conda if path.suffix in (".yml", ".yaml") else _requirements_file
    try:
        (other if place is None else list(_READERS.values())[place])(manifest, read_text(str(path)))
    except (OSError, ValueError, configparser.Error) as error:
        manifest.error = str(error).splitlines()[0]
        manifest.unusable.append(Unusable(origin, f"It cannot be read: {manifest.error}"))
    return manifest
