"""The named tuples that torch's functions return, such as `topk`'s. JAX takes each for one leaf."""

from __future__ import annotations

from collections.abc import Callable

from jaxcompat._arrays.leaves import Leaves


def convert_results(leaves: Leaves, convert: Callable[[Leaves], object]) -> None:
    """Replaces each such tuple with one of the same class, whose fields went through `convert`."""
    for position, leaf in enumerate(leaves.values):
        if type(leaf).__module__ == "torch.return_types":
            leaves.values[position] = type(leaf)(
                convert(Leaves(tuple(leaf), leaves.path(position), leaves.kinds))
            )
