"""Functions whose results used to come in another container."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Function


def _converting(today_kind: type[Sequence[object]], convert: Function, restore: Restorer) -> None:
    def call(today: Function, *args: object, **kwargs: object) -> object:
        results = today(*args, **kwargs)
        if not isinstance(results, today_kind):
            return results
        restore.report()
        return convert(results)

    restore.replace(call, reports=False)


grids = at_least = eig = functools.partial(_converting, tuple, list)
decompositions = functools.partial(_converting, list, tuple)
triangle_alone = functools.partial(_converting, tuple, lambda results: results if results[1:] else results[0])
