import copy
import tempfile
import warnings
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from jaxcompat._history import versions
from jaxcompat.legacy import _callers
from tests.support import CPUS, on_cpu

RUNNING = versions.of(jax.__version__)


def run(code, module="user"):
    """Runs code as if a file of that module held it. Returns `result` and our warnings."""
    namespace = {"__name__": module, "__package__": module.rpartition(".")[0], "CPUS": CPUS}
    # As an import of that module would, so that its wrappers are in place.
    _callers.of_module(module, None)
    namespace.update(jax=jax, jnp=jnp, np=np, copy=copy, x=on_cpu(np.arange(4, dtype="float32"), 1))
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        path = Path(folder, "user.py")
        path.write_text(code)
        exec(compile(code, str(path), "exec"), namespace)
    ours = ("jaxcompat", "but not used")
    return namespace.get("result"), [
        each for each in caught if any(word in str(each.message) for word in ours)
    ]


def places(caught):
    return [(Path(warning.filename).name, warning.lineno) for warning in caught]
