"""What functions of jax.numpy did with the named axes of xmap."""

from __future__ import annotations

import functools
from collections.abc import Callable

from jaxcompat._jax.probe import find
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords


def in_einsum(restore: Restorer) -> None:
    def repair(einsum: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        if not args or not isinstance(args[0], str) or "{" not in args[0]:
            return None
        xeinsum = find("jaxcompat.legacy.restored.maps:xeinsum")
        return functools.partial(xeinsum, *args) if xeinsum else None

    restore.retry(repair)
