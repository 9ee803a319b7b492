"""Write docs/rules.md from the linter's rules. `python -m scripts.manual` includes it."""

from pathlib import Path

from jaxcompat.lint.rules import RULES

PATH = Path(__file__).parent.parent / "docs" / "rules.md"
_INTRODUCTION = """\
# Lint rules

<!-- Written by `python -m scripts.manual` from jaxcompat/lint/rules/. Edit the rule, not this page. -->

`jaxcompat rule CODE` prints one section of this page, and [the guide](guides/migrating.md) has the steps.
In the examples `x` is a JAX array, and `copy`, `pickle`, `jax`, `jnp` and `np` are imported.

| Code | Reports |
|---|---|
"""


def page() -> str:
    rows = "".join(f"| {code} | {rule.title} |\n" for code, rule in RULES.items())
    return "\n".join([_INTRODUCTION + rows, *(rule.describe() for rule in RULES.values())])


if __name__ == "__main__":
    PATH.write_text(page(), encoding="utf-8")
