"""Lint and fix programs given as text."""

import re
import textwrap
from pathlib import Path

from jaxcompat._history import versions
from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts import releases
from jaxcompat.lint.rules import RULES
from jaxcompat.lint.runner import Linter
from jaxcompat.lint.settings import Configuration, Settings, parse_dates
from jaxcompat.lint.sources import discovery

CASES = Path(__file__).parent / "cases"
PRELUDE = "import copy\nimport pickle\n\nimport jax\nimport jax.numpy as jnp\nimport numpy as np\n\n"
# Some samples use names that JAX had until 0.10.
_AT_HAND = releases.to_check_against(releases.installed())
TODAY = _AT_HAND if _AT_HAND >= (0, 10) else versions.NEWEST


def programs(prefix):
    """By name: the single programs in cases/, and those in its tables, where `### name` starts each."""
    found = {path.stem: path.read_text() for path in sorted(CASES.glob(f"{prefix}_*.py"))}
    for path in sorted(CASES.glob(f"{prefix}_*.txt")):
        _, *parts = re.split(r"^### (.*)\n", path.read_text(), flags=re.MULTILINE)
        for name, code in zip(parts[::2], parts[1::2]):
            found[name] = code if code.startswith(("import ", "from ")) else PRELUDE + code
    return found


def marked(code):
    """Each (line, code) that a comment such as `# JC101 JC301` expects."""
    lines = enumerate(code.splitlines(), 1)
    return {(number, found) for number, line in lines for found in re.findall(r"JC\d+", line)}


def check(
    code,
    confidence="likely",
    as_of=None,
    target=None,
    release=None,
    # Random streams and installed libraries are about a whole project, and have their own tests.
    ignore=("JC403", "JC5"),
    path="/nowhere/program.py",
    trace=None,
):
    target, release = (text and versions.parse(text) for text in (target, release))
    settings = Settings(
        ignore=ignore,
        min_confidence=Confidence[confidence.upper()],
        as_of=parse_dates(as_of, "--as-of"),
        target_version=target,
    )
    linter = Linter(Configuration(settings, RULES), trace, release=release or TODAY)
    data = code if isinstance(code, bytes) else textwrap.dedent(code).encode()
    return linter, linter.check([discovery.load(path, data)])


def lint(code, confidence="likely", **versions):
    linter, results = check(code, confidence, **versions)
    assert not linter.errors
    return next(iter(results.values())).findings


def fix(code, unsafe=True, **versions):
    linter, results = check(code, **versions)
    (fixed,) = linter.fix(results, unsafe).values()
    assert not linter.errors
    return fixed.data if isinstance(code, bytes) else fixed.text
