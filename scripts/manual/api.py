"""The public functions, from their signatures and docstrings. Nothing is imported, so torch need not be."""

from __future__ import annotations

import functools
import textwrap
from collections.abc import Iterator
from pathlib import Path

import griffe

from scripts.manual import markdown

MODULES = ("jaxcompat", "jaxcompat.auto", "jaxcompat.legacy", "jaxcompat.serving")
MODULES += ("jaxcompat.torch", "jaxcompat.testing")
# These have no definition in the package, and so no docstring.
_ALIASES = {"jaxcompat.DeviceArray": "The class of arrays, for `isinstance`: `jax.Array` from JAX 0.4 on."}


@functools.cache
def _package() -> griffe.Object:
    return griffe.load("jaxcompat", search_paths=[Path(__file__).parents[2]], allow_inspection=False)


def _module(name: str) -> griffe.Object:
    return _package().modules_collection[name]


def public(module: str) -> Iterator[tuple[str, griffe.Object]]:
    """Each function and class in a module's `__all__`, by its full name."""
    for name in map(str, _module(module).exports or ()):
        if f"{module}.{name}" not in (*MODULES, *_ALIASES):
            yield f"{module}.{name}", _module(module)[name]


def sections(member: griffe.Object) -> list[griffe.DocstringSection]:
    if member.docstring is None:
        raise ValueError(f"{member.path} is public, and needs a docstring.")
    return member.docstring.parse("google", returns_multiple_items=False, returns_named_value=False)


def link(name: str, page: str = "") -> str:
    return f"[`{name.removeprefix('jaxcompat.')}`]({page}#{markdown.anchor(name)})"


def _signature(name: str, function: griffe.Function) -> str:
    parameters = []
    # Hypothesis supplies the first argument of a composite strategy.
    is_composite = any(str(each.value) == "st.composite" for each in function.decorators)
    for each in list(function.parameters)[is_composite:]:
        if each.kind is griffe.ParameterKind.keyword_only and "*" not in parameters:
            parameters.append("*")
        parameters.append(each.name + (f"={each.default}" if each.default else ""))
    line = f"{name}({', '.join(parameters)})"
    return markdown.code("py", textwrap.fill(line, 100, subsequent_indent=" " * (len(name) + 1)))


def _section(section: griffe.DocstringSection) -> str:
    kind, value = section.kind.value, section.value
    if kind == "text":
        words, prompt, example = value.partition(">>>")
        return markdown.text(words.strip()) + (
            f"\n\n{markdown.code('pycon', prompt + example)}" * bool(prompt)
        )
    if kind == "parameters":
        rows = [(f"`{each.name}`", markdown.text(each.description)) for each in value]
        return markdown.table(("Argument", "Meaning"), rows)
    if kind == "raises":
        rows = [(f"`{each.annotation}`", markdown.text(each.description)) for each in value]
        return markdown.table(("Raises", "When"), rows)
    if kind in ("returns", "yields"):
        return f"**{kind.title()}:** {markdown.text(value[0].description)}"
    if kind == "admonition" and value.kind == "example":
        return markdown.code("pycon", value.contents)
    raise ValueError(f"The reference cannot show a docstring's section of the kind {kind!r}.")


def _blocks() -> Iterator[str]:
    yield markdown.table(
        ("Module", "Names"),
        [
            (f"[`{module}`](#{markdown.anchor(module)})", ", ".join(link(name) for name, _ in public(module)))
            for module in MODULES
        ],
    )
    for module in MODULES:
        yield f"## `{module}`"
        yield from map(_section, sections(_module(module)))
        for name, member in public(module):
            yield f"### `{name}`"
            yield _signature(name, member) if member.is_function else ""
            yield from map(_section, sections(member))
        for name, words in _ALIASES.items():
            yield from (f"### `{name}`", words) if name.rpartition(".")[0] == module else ()


def page() -> str:
    return markdown.page("Python API", "the docstrings", _blocks())
