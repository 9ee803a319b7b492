"""JAX's private wrappers around host values.

Since 0.8, `vjp`, `stop_gradient` and others may return one for a NumPy or Python input, so they reach
checkpoints. Their pickles differ between releases, and since 0.10 a pickled array comes back broken.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from jaxcompat._jax.probe import find

MODULE = "jax._src.literals"
WRAPPED: dict[str, Any] = {
    "TypedNdArray": np.ndarray,
    "TypedInt": int,
    "TypedFloat": float,
    "TypedComplex": complex,
}
TYPES: dict[type, Any] = {
    found: kind for name, kind in WRAPPED.items() if (found := find(f"{MODULE}:{name}")) is not None
}
_ARRAY = find(f"{MODULE}:TypedNdArray")
# The array's wrapper is one of these two: it became a subclass of ndarray in 0.9.
ARRAY_SUBCLASS = _ARRAY if _ARRAY and issubclass(_ARRAY, np.ndarray) else None
ARRAY_PROXY = None if ARRAY_SUBCLASS else _ARRAY


def unwrap(literal: Any) -> Any:
    kind = TYPES[type(literal)]
    return np.asarray(literal) if kind is np.ndarray else kind(literal)


def reduce(literal: Any, protocol: int) -> Any:
    """Pickles it as the value that it wraps."""
    value = unwrap(literal)
    return value.__reduce_ex__(protocol) if isinstance(value, np.ndarray) else (type(value), (value,))
