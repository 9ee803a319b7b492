"""The fixed cases of `jaxcompat check`."""

from __future__ import annotations

import copy
import functools
import pickle
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxcompat._jax import context, dtypes, era, keys, samples
from jaxcompat._jax.host_buffers import aligned_copy
from jaxcompat._jax.types import Array, Device, HostArray
from jaxcompat.testing._assertions import Operation, assert_contract

COPIES: dict[str, Operation] = {"x.copy()": lambda x: x.copy(), "copy.deepcopy": copy.deepcopy}
PICKLES: dict[str, Operation] = {
    f"pickle protocol {protocol}": functools.partial(lambda p, x: pickle.loads(pickle.dumps(x, p)), protocol)
    for protocol in (4, 5)
}


class Case(NamedTuple):
    title: str
    make: Callable[[], Array]
    # Active around the operation only.
    during: Callable[[], context.Context] = nullcontext


def cases(devices: list[Device]) -> list[Case]:
    """Those that this JAX can make on these devices."""
    first, last = devices[0], devices[-1]
    grid = np.arange(64, dtype="float32").reshape(8, 8)
    nans = np.array([0x7FC12345, 0x7F800001, 0x80000000], "uint32").view("float32")
    count = max(size for size in (1, 2, 4, 8) if size <= len(devices))

    def sharded(value: HostArray) -> Any:
        return jax.device_put(value, samples.named_sharding(devices[::-1], (count,), ["x"]))

    def weak() -> Array:
        with context.default_device(first):
            return jax.numpy.asarray(2.0)

    found = [
        Case("uncommitted", lambda: samples.uncommitted(grid, first)),
        Case("weakly typed scalar", weak),
        Case("NaN payloads", lambda: samples.uncommitted(nans, first)),
        Case("bfloat16", lambda: samples.uncommitted(grid.astype(dtypes.by_name("bfloat16")), first)),
        Case("int64 with x64 off", lambda: samples.uncommitted(grid.astype("int64") + 2**40, first)),
        Case("committed to a device", lambda: jax.device_put(grid, last)),
        Case("pmap output", lambda: jax.pmap(lambda row: row + 1, devices=devices[:count])(grid[:count])),
    ]
    if samples.HAS_SHARDINGS:
        found.append(Case("sharded over a mesh", lambda: sharded(grid)))
        found.append(Case("empty and sharded", lambda: sharded(grid[:, :0])))
    if "pinned_host" in samples.special_memories(first):
        found.append(
            Case("in pinned host memory", lambda: jax.device_put(grid, era.single(first, "pinned_host")))
        )
    if keys.SUPPORTED:
        found.append(Case("typed PRNG key", lambda: jax.device_put(jax.random.key(7), last)))
    if context.set_mesh is not None:
        mesh = samples.named_sharding(devices, (count,), []).mesh
        found.append(
            Case("inside set_mesh", lambda: jax.device_put(grid, last), lambda: context.set_mesh(mesh))
        )
    return found


def failure(case: Case, operations: dict[str, Operation]) -> str | None:
    """Why the first failing operation breaks the contract, or None if all hold."""

    def run(operation: Operation, array: Array) -> object:
        with case.during():
            return operation(array)

    for name, operation in operations.items():
        try:
            assert_contract(functools.partial(run, operation), case.make(), on_device=operations is COPIES)
        except Exception as error:
            return f"{name}: {' '.join(str(error).split())[:300]}"
    return None


def aliases_input(put: Callable[[HostArray], Array]) -> bool:
    """Whether a write to a NumPy array reaches the JAX array made from it."""
    source = aligned_copy(np.zeros(1024, "float32"))
    array = put(source).block_until_ready()
    source[:] = 1
    return bool(np.asarray(array).any())


def generated_failure(backend: str, examples: int) -> str | None:
    """Like `failure`, for arrays that Hypothesis makes. Raises ImportError without it."""
    import hypothesis
    from hypothesis import strategies as st

    from jaxcompat.testing._strategies import arrays

    operations = {**COPIES, **PICKLES}

    @hypothesis.settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(arrays(backend), st.sampled_from(list(operations)))
    def holds(array: Array, name: str) -> None:
        assert_contract(operations[name], array, on_device=name in COPIES)

    try:
        holds()
    except Exception as error:
        return " ".join(str(error).split())[:300]
    return None
