"""Look for private JAX names without depending on them."""

from __future__ import annotations

import importlib
from typing import Any


def find(*candidates: str) -> Any:
    """The first `module:attribute` that exists, or None."""
    for candidate in candidates:
        module, _, attributes = candidate.partition(":")
        try:
            found: Any = importlib.import_module(module)
            for attribute in attributes.split("."):
                found = getattr(found, attribute)
        except (ImportError, AttributeError):
            continue
        return found
    return None
