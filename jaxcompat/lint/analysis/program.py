"""The modules, classes and functions of the project being linted."""

from __future__ import annotations

import ast
import bisect
import functools
import os
import re
from typing import Any

from jaxcompat._base.trace_file import Event
from jaxcompat.lint.analysis import knowledge, sites, values
from jaxcompat.lint.analysis.scopes import Scope
from jaxcompat.lint.analysis.values import Kind, Value
from jaxcompat.lint.files import notebook
from jaxcompat.lint.files.source import Source
from jaxcompat.lint.findings import Finding, Unreadable

_IMPORT = re.compile(r"\n[ \t]*(?:from +(\.*[\w.]*) +import +(\([^)]*|[\w, *]*)|import +([\w., ]+))")
_DEFINITION = re.compile(r"\n(?:def|class) +(\w+)")
_TOP_LEVEL = re.compile(r"\n(?=[^\s#)\]])")
# Also one level down, as under `if` or `try`.
_ASSIGNED = re.compile(r"\n(?:\t| {2,4})?(?:def )?(\w[\w, ]*)[=:(]")


class Module:
    def __init__(self, project: Project, source: Source) -> None:
        self.project, self.source = project, source
        self.scope = Scope()
        self.started = self.finished = False
        # What a real run saw, by line.
        self.events: dict[int, list[Event]] = {}
        self._uses_jax: dict[int, bool] = {}
        self.stars: list[Value] = []
        self.functions: dict[ast.AST, Function] = {}
        self.classes: dict[ast.AST, Class] = {}
        self.sites: dict[ast.AST, sites.Site] = {}
        self.removed: dict[ast.AST, Finding] = {}
        # The text of every expression that is donated or deleted.
        self.donated: set[str] = set()
        self.pickled = values.NOTHING
        # Lines where a removed attribute is asked of something that may be an array.
        self.open_lines: list[int] = []
        # What the survey left open, and the functions that lead there.
        self.studied_lines: list[int] = []
        self.leading: set[Function] = set()
        # For a call in the test of an `if`: the code that runs when the test fails.
        self.alternatives: dict[ast.AST, str] = {}
        # Expressions that are cloned straight away.
        self.cloned: set[ast.AST] = set()
        # Whether a copy has been stored where code that already ran could read it.
        self.has_stored_marks = False
        # The attributes and outer variables that hold one.
        self.holders: set[str] = set()

    @functools.cached_property
    def folder(self) -> str:
        return os.path.dirname(os.path.abspath(self.source.path))

    @functools.cached_property
    def roots(self) -> tuple[str, ...]:
        """Where its absolute imports may lead."""
        folders, top = [self.folder], self.folder
        while os.path.isfile(os.path.join(top, "__init__.py")) and top != os.path.dirname(top):
            top = os.path.dirname(top)
        if top != self.folder:
            folders = [top]
        # A script in examples/ or a test in tests/ imports the package that sits beside its folder.
        for base in (os.path.dirname(top), os.path.dirname(os.path.dirname(top)), os.getcwd()):
            folders += [base, os.path.join(base, "src")]
        return tuple(dict.fromkeys(folders))

    def find(self, name: str, level: int = 0) -> str | None:
        """The path, less its suffix, of the project's module that an import means."""
        if level:
            return locate(
                os.path.normpath(os.path.join(self.folder, *[".."] * (level - 1), *name.split(".")))
            )
        if name.partition(".")[0] in knowledge.OUTSIDE:
            return None
        return _search(self.roots, name)

    @functools.cached_property
    def imports(self) -> list[str]:
        found = []
        for origin, members, plain in _IMPORT.findall("\n" + self.source.code):
            parts = [
                part.split()[0] for part in re.sub(r"#.*|\(", "", members or plain).split(",") if part.strip()
            ]
            prefix = origin if origin.endswith(".") or not origin else f"{origin}."
            found += [origin] * bool(origin) + [prefix + part for part in parts]
        return found

    @functools.cached_property
    def definitions(self) -> frozenset[str]:
        """The names of its top-level functions and classes."""
        return frozenset(_DEFINITION.findall("\n" + self.source.code))

    @functools.cached_property
    def _top_level_words(self) -> frozenset[str]:
        statements = _TOP_LEVEL.split(self.source.code)
        code = "".join(f"\n{part}" for part in statements if not part.startswith(("def ", "class ")))
        assigned = " ".join(_ASSIGNED.findall(code))
        imported = " ".join(f"{members} {plain}" for _, members, plain in _IMPORT.findall(code))
        return self.definitions | frozenset(re.findall(r"\w+|\*", f"{assigned} {imported}"))

    def may_bind(self, name: str, stars: bool = True) -> bool:
        """A test by text, which spares running a module only to learn that it lacks a name."""
        return name in self._top_level_words or (stars and "*" in self._top_level_words)

    def uses_jax(self, reach: int = 2) -> bool:
        """Whether it imports JAX or a library built on it, directly or through `reach` project modules."""
        if reach not in self._uses_jax:
            self._uses_jax[reach] = self._find_jax(reach)
        return self._uses_jax[reach]

    def _find_jax(self, reach: int) -> bool:
        libraries = knowledge.JAX_LIBRARIES.intersection(name.partition(".")[0] for name in self.imports)
        if not all(map(self.find, libraries)):  # not the project itself
            return True
        for name in self.imports if reach else ():
            stem = self.find(name.lstrip("."), len(name) - len(name.lstrip(".")))
            other = stem and self.project.imported(stem)
            if other and other.uses_jax(reach - 1):
                return True
        return False


@functools.lru_cache(maxsize=65536)
def locate(stem: str) -> str | None:
    return stem if os.path.isfile(f"{stem}.py") or os.path.isdir(stem) else None


@functools.lru_cache(maxsize=65536)
def _search(roots: tuple[str, ...], name: str) -> str | None:
    return next(filter(None, (locate(os.path.join(root, *name.split("."))) for root in roots)), None)


class Project:
    def __init__(self, follows_calls: bool) -> None:
        # If not, only calls that are handed a copy are followed, and any unknown value may be a JAX array.
        self.follows_calls = follows_calls
        self._modules: dict[str, Module | None] = {}
        self._by_stem: dict[str, Module | None] = {}
        # What each module's names turned out to be, once it had run to its end.
        self.members: dict[tuple[str, str], Value] = {}
        locate.cache_clear()
        _search.cache_clear()

    def add(self, source: Source) -> Module:
        module = self._modules[os.path.abspath(source.path)] = Module(self, source)
        return module

    def imported(self, stem: str) -> Module | None:
        """None for a folder without __init__.py, and for a file that cannot be read."""
        if stem not in self._by_stem:
            self._by_stem[stem] = self._load(stem)
        return self._by_stem[stem]

    def _load(self, stem: str) -> Module | None:
        package = os.path.join(stem, "__init__.py")
        path = package if package in self._modules or os.path.isfile(package) else f"{stem}.py"
        if path not in self._modules:
            try:
                self.add(notebook.load(path))
            except Unreadable:
                self._modules[path] = None
        return self._modules[path]


class Function:
    def __init__(self, module: Module, node: Any, scope: Scope, owner: Class | None) -> None:
        self.module, self.node, self.scope, self.owner = module, node, scope, owner
        self.name: str = getattr(node, "name", "<lambda>")
        # "method", "staticmethod", "classmethod" or "property".
        self.binding = "method"
        self.defaults: dict[str, Value] = {}
        self.annotations: dict[str, Value] = {}
        self.traced = self.guarded = self.running = self.called = self.has_signature = False
        # A generator under @contextmanager, whose call stands for what it yields.
        self.is_context = False
        self.results: dict[Any, Value] = {}

    @functools.cached_property
    def text(self) -> str:
        return "".join(self.module.source.lines[self.node.lineno - 1 : self.node.end_lineno])

    @functools.cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.text))

    @functools.cached_property
    def outer_names(self) -> set[str]:
        """Those that it declares global or nonlocal."""
        body = () if isinstance(self.node, ast.Lambda) else self.node.body
        return {name for node in body if isinstance(node, (ast.Global, ast.Nonlocal)) for name in node.names}

    def mentions(self, names: set[str]) -> bool:
        # Searching for a few names is quicker than listing every word, and the other way round for many.
        if len(names) < 8 and not any(name in self.text for name in names):
            return False
        return not self.words.isdisjoint(names)

    @property
    def promised_result(self) -> Value:
        return self.annotations.get("return", values.UNKNOWN)

    @property
    def is_studied(self) -> bool:
        """Whether it holds a line that the survey left open, or leads to one."""
        return self in self.module.leading or self.spans(self.module.studied_lines)

    def spans(self, lines: list[int]) -> bool:
        """Whether it holds one of these lines, which are in order."""
        position = bisect.bisect_left(lines, self.node.lineno)
        return position < len(lines) and lines[position] <= self.node.end_lineno

    def value(self, *bound: Value) -> Value:
        return values.one(Kind.FUNCTION, (self, bound, ()))


class Class:
    def __init__(self, module: Module, node: ast.ClassDef) -> None:
        self.module, self.node = module, node
        self.bases: list[Class] = []
        self.outside_bases: list[str] = []
        self.members: dict[str, Value] = {}
        # What each attribute of any instance may hold.
        self.fields: dict[str, Value] = {}
        self.declared: dict[str, Value] = {}
        # The methods that assign each attribute and have not been asked for it yet.
        self.assigners: dict[str, list[Any]] | None = None

    def lineage(self) -> list[Class]:
        found = [self]
        for owner in found:
            found += [base for base in owner.bases if base not in found]
        return found

    def add_field(self, name: str, value: Value) -> None:
        before = self.fields.get(name, values.NOTHING)
        self.fields[name] = values.join((before, value))
        if not value <= before and any(atom.mark for atom in values.leaves(value)):
            self.module.holders.add(name)
            self.module.has_stored_marks = True
