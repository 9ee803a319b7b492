"""The errors by class, from the "Raises" sections of the docstrings."""

from __future__ import annotations

import collections
from collections.abc import Iterator

from scripts.manual import api, markdown

_LAYER = """\
| Class | When |
|---|---|
| `DeprecationWarning` | Code used something that JAX has removed or now refuses. It comes once for each \
name and package, and says what to write today. Python hides it outside `__main__`; `-W default` shows it. |
| `NotImplementedError` | Code used a part of JAX that [cannot be restored](../legacy.md#what-stays-gone). |
| `UserWarning` | A library registered a rule with such a part, so the rule will not be used. |
| `AttributeError`, `ImportError` | A package asked for a removed name that its date does not give it. \
[`jaxcompat explain`](../dates.md) shows the date. |"""
_WARNINGS = """\
| Class | When |
|---|---|
| `PlacementWarning` | {placement} |
| `UserWarning` | A file holds 64-bit arrays while `jax_enable_x64` is off. Their values are exact. |
| `UserWarning` | A file holds array values in a form that jaxcompat does not know. They stay raw bytes. |"""
_STATUS = """\
| Status | Meaning |
|---|---|
| 0 | The command did its job, and found nothing wrong. |
| 1 | `lint` has findings, a guarantee failed in `check`, or an import fails in the environment of `env`. |
| 2 | The command could not do its job. The cause is on stderr. |

Once its program has started, `jaxcompat run` exits with that program's status."""


def _blocks() -> Iterator[str]:
    members = {name: member for module in api.MODULES for name, member in api.public(module)}
    raised = collections.defaultdict(list)
    for name, member in members.items():
        for section in api.sections(member):
            for each in section.value if section.kind.value == "raises" else ():
                raised[str(each.annotation)].append(
                    (api.link(name, "api.md"), markdown.text(each.description))
                )
    yield "## Errors of the Python API"
    for error in sorted(raised, key=str.lower):
        yield f"### `{error}`"
        if own := members.get(f"jaxcompat.{error}"):
            yield f"{own.docstring.value} It is a {' and a '.join(f'`{base}`' for base in own.bases)}."
        yield markdown.table(("Raised by", "When"), raised[error])
    yield "## Warnings of `load`"
    yield _WARNINGS.format(placement=members["jaxcompat.PlacementWarning"].docstring.value)
    yield from ("## Under the compatibility layer", _LAYER, "## Exit status of the commands", _STATUS)


def page() -> str:
    return markdown.page("Errors and warnings", "the docstrings and scripts/manual/errors.py", _blocks())
