"""Turn calls.txt into cases. A case is one call, with one kind of input, under one transformation."""

import ast
import re
from pathlib import Path
from typing import NamedTuple

VARIABLES = ("x", "y", "u", "w", "p", "v", "m", "n", "s", "t", "image", "kernel")
_CALLS = Path(__file__).with_name("calls.txt")
_VECTORS = set(VARIABLES[:5])
_SPELLINGS = {"jax.numpy": "jnp", "jax.lax": "lax"}


class Case(NamedTuple):
    call: str
    # A dtype, a draw of inputs.py, or another way to pass the values. See `worker.converted`.
    inputs: str
    # "eager", "jit", "grad", "vmap" or "pmap". "trace" is `jit` without values, which spares compiling.
    mode: str

    def __str__(self):
        return f"{self.call} @ {self.inputs} {self.mode}"


def table():
    """Each line of calls.txt, as the function's full name and its calls."""
    module = ""
    for line in _CALLS.read_text().splitlines():
        if line.startswith("["):
            module = line.strip("[]")
        elif line and not line.startswith("#"):
            names, _, calls = line.partition(": ")
            for name in names.split():
                spelt = re.sub("|".join(_SPELLINGS), lambda found: _SPELLINGS[found[0]], f"{module}.{name}")
                yield f"{module}.{name}", re.sub(r"\bf\(", f"{spelt}(", calls).split(" | ")


def variables(call):
    names = {node.id for node in ast.walk(ast.parse(call)) if isinstance(node, ast.Name)}
    return [name for name in VARIABLES if name in names]


def _ways(call, is_first):
    used = set(variables(call))
    if not used:
        return [("float32", "eager"), ("float32", "trace")]
    ways = [("float32", "eager"), ("int32", "eager" if is_first else "trace"), ("bfloat16", "trace")]
    if used & {"x", "y"}:
        ways.append(("extremes", "eager"))
    if is_first:
        ways += [("float32", mode) for mode in ("jit", "grad", "vmap")] + [("drawn", "grad")]
        ways += [
            (inputs, "eager") for inputs in ("drawn", "bfloat16", "complex64", "numpy", "list", "wrapped")
        ]
        ways += [(inputs, "trace") for inputs in ("bool", "uint8", "weak")]
        ways += [("mixed", "trace")] * (len(used) > 1)
        ways += [("float", "trace"), ("int", "trace"), ("float", "eager")] * (used <= _VECTORS)
    return ways


def on_one_device():
    found = (
        Case(call, *way) for _, calls in table() for call in calls for way in _ways(call, call is calls[0])
    )
    return list(dict.fromkeys(found))


def on_several_devices():
    return [case._replace(mode="pmap") for case in on_one_device() if case.mode == "vmap"]


def source(calls):
    """A module with one function for each call, as a user would have written it."""
    modules = re.findall(r"^\[(.+)\]$", _CALLS.read_text(), re.MULTILINE)
    lines = [
        "import contextlib",
        "import importlib",
        "import jax",
        "import jax.numpy as jnp",
        "import numpy as np",
        "from jax import lax",
        f"for module in {modules}:",
        "    with contextlib.suppress(ImportError):",
        "        importlib.import_module(module)",
    ]
    for number, call in enumerate(calls):
        lines += [f"def call_{number}({', '.join(variables(call))}):", f"    return {call}"]
    return "\n".join([*lines, ""])
