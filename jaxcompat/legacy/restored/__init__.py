"""What JAX has removed, a file for each of its modules. The records in `_history/changes/` name them."""

from __future__ import annotations

import importlib


def adapter(path: str | None) -> object:
    """What a record's "module.name" stands for in this package."""
    if path is None:
        return None
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
