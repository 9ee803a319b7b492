"""Markdown that reads the same on a code host and in MkDocs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence


def page(title: str, source: str, blocks: Iterable[str]) -> str:
    notice = f"<!-- Written by `python -m scripts.manual` from {source}. Do not edit this page. -->"
    return "\n\n".join([f"# {title}", notice, *filter(None, blocks)]) + "\n"


def text(plain: str) -> str:
    """Keeps `__init__`, `*args` and `<name>` from being read as markup. Code spans stay as they are."""
    parts = re.split(r"(`[^`]*`)", plain)
    parts[::2] = [re.sub(r"(\*|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", part) for part in parts[::2]]
    parts[::2] = [
        part.replace("<", "&lt;").replace("](", "]\\(").replace("][", "]\\[") for part in parts[::2]
    ]
    return "".join(parts)


def sentence(words: str) -> str:
    return text(words[:1].upper() + words[1:].rstrip(".") + ".") if words else ""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"

    body = list(map(line, rows))
    return "\n".join([line(header), "|---" * len(header) + "|", *body]) if body else ""


def code(language: str, source: str) -> str:
    return f"```{language}\n{source}\n```"


def anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
