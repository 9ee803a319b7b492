"""JAX's tracing machinery as old code knew it, built on today's.

Old code is shown jaxprs, parameters and traces in the form of its own release. Each is turned back into
today's form where it reaches JAX, so JAX itself is not changed.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING

from jaxcompat._jax.probe import find

if TYPE_CHECKING:
    from jaxcompat.legacy._restorer import Restorer


@functools.cache
def is_supported() -> bool:
    """Whether this JAX has what the modules of this folder are built on. Import them only if it has."""
    bind = find("jax._src.core:Primitive.bind_with_trace")
    if bind is None or "avals" not in inspect.signature(bind).parameters:
        return False
    return find(f"{__name__}.levels:new_main") is not None


def if_supported(adapter: Callable[[Restorer], None]) -> Callable[[Restorer], None]:
    return adapter if is_supported() else lambda restore: None
