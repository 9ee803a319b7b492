"""Lint and fix programs given as text."""

import re
import textwrap
from pathlib import Path

from jaxcompat.lint.files import notebook
from jaxcompat.lint.findings import Confidence
from jaxcompat.lint.runner import Linter
from jaxcompat.lint.settings import Configuration

CASES = Path(__file__).parent / "cases"
PRELUDE = "import copy\nimport pickle\n\nimport jax\nimport jax.numpy as jnp\nimport numpy as np\n\n"


def programs(prefix):
    """By name: the single programs in cases/, and those in its tables, where `### name` starts each."""
    found = {path.stem: path.read_text() for path in sorted(CASES.glob(f"{prefix}_*.py"))}
    for path in sorted(CASES.glob(f"{prefix}_*.txt")):
        _, *parts = re.split(r"^### (.*)\n", path.read_text(), flags=re.MULTILINE)
        for name, code in zip(parts[::2], parts[1::2]):
            found[name] = code if code.startswith(("import ", "from ")) else PRELUDE + code
    return found


def source(code, name="/nowhere/program.py"):
    return notebook.load(name, code if isinstance(code, bytes) else textwrap.dedent(code).encode())


def lint(code, confidence="likely"):
    linter = Linter(Configuration({"min_confidence": Confidence[confidence.upper()]}))
    results = linter.check([source(code)])
    assert not linter.errors
    return next(iter(results.values()))


def fix(code, unsafe=True, name="/nowhere/program.py"):
    linter = Linter(Configuration({}))
    (fixed,) = linter.fix([source(code, name)], unsafe)
    assert not linter.errors
    return fixed.data if isinstance(code, bytes) else fixed.text
