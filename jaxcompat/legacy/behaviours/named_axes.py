"""What functions of jax.numpy did with the named axes of xmap."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import cast

from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords


def in_einsum(restore: Restorer) -> None:
    def repair(einsum: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        if not args or not isinstance(args[0], str) or "{" not in args[0]:
            return None
        from jaxcompat.legacy.restored.maps import xeinsum

        return functools.partial(cast(Function, xeinsum), *args)

    restore.retry(repair)
