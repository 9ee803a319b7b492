"""What `jax.experimental.checkify` used to offer."""

from __future__ import annotations

import types

from jaxcompat._jax.probe import find
from jaxcompat.legacy import _callers, _members
from jaxcompat.legacy._restorer import Restorer

_MODULE = "jax.experimental.checkify"
_CLASSES = {
    "NAN": "NaNError",
    "OOB": "OOBError",
    "DIV": "DivisionByZeroError",
    "USER_CHECK": "FailedCheckError",
    "ASSERT": "FailedCheckError",
}


def categories(restore: Restorer) -> None:
    def patch() -> None:
        members = {name: find(f"jax._src.checkify:{kind}") for name, kind in _CLASSES.items()}
        _members.substitute(
            restore, f"{_MODULE}.ErrorCategory", types.SimpleNamespace(**members), reports=True
        )

    if restore.change.changed <= _callers.RUNNING:
        restore.patches.after_import(_MODULE, patch)
