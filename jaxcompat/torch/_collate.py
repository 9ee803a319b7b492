"""Samples to a batch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

# Despite its name, torch documents this module as the way to extend `default_collate`.
from torch.utils.data._utils import collate as collating

from jaxcompat._arrays import nodes
from jaxcompat._base import paths
from jaxcompat.torch._to_torch import to_torch


def collate(batch: Sequence[object], *, int64: bool = False) -> Any:
    """Stack samples that hold JAX arrays into a batch of CPU tensors. It is a DataLoader's `collate_fn`.

    Args:
        batch: Samples of one structure: whatever torch's `default_collate` takes, and also dataclasses,
            attrs instances and pytrees.
        int64: As for `to_torch`.

    Returns:
        One such sample, with a leading batch dimension on each leaf.

    Raises:
        TypeError: A leaf cannot be stacked. The errors of `to_torch` apply too.
        ValueError: The samples differ in their fields, or in a static field's value.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxcompat.torch import collate
        >>> collate([{"x": jnp.ones(3)}, {"x": jnp.zeros(3)}])["x"].shape
        torch.Size([2, 3])
    """
    samples = to_torch(list(batch), "cpu", int64=int64)
    stackers = dict(collating.default_collate_fn_map)
    for _, part in paths.walk(samples[0], "", nodes.steps_and_children):
        if not isinstance(part, (Mapping, Sequence)) and nodes.open_node(part) is not None:
            stackers.setdefault(type(part), _stack_fields)
    return collating.collate(samples, collate_fn_map=stackers)


def _stack_fields(samples: Sequence[object], *, collate_fn_map: Any) -> object:
    """Stacks containers that torch does not know, field by field."""
    opened = [nodes.open_node(sample) for sample in samples]
    fields = [nodes.named_children(node) for node in opened if node is not None]
    first = opened[0]
    if (
        first is None
        or len(set(map(type, samples))) > 1
        or any(own.keys() != fields[0].keys() for own in fields)
    ):
        raise ValueError(
            f"One sample has a {type(samples[0]).__name__} where another has other fields, or another class. "
            "Give all samples of a batch the same structure."
        )
    structures = [node.structure for node in opened if isinstance(node, nodes.PytreeNode)]
    if any(own != structures[0] for own in structures):
        raise ValueError(
            f"The samples' {type(samples[0]).__name__}s differ in a static field, of which a batch has only "
            "one value. Make it an ordinary field, or batch only samples that agree in it."
        )
    columns = ([own[step] for own in fields] for step in fields[0])
    return first.build([collating.collate(column, collate_fn_map=collate_fn_map) for column in columns])
