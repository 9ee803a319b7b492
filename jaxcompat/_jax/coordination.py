"""Short messages between the processes of a job, through the store that `jax.distributed` keeps."""

from __future__ import annotations

import functools
import os
import time
from contextlib import suppress
from typing import Any

import jax

from jaxcompat._jax.probe import find

_state = find("jax._src.distributed:global_state")


def is_distributed() -> bool:
    return getattr(_state, "client", None) is not None


def job() -> str:
    """The same text in every process of this run, and another after a restart. It waits for no process."""
    return _job(_state.client) if is_distributed() else ""


@functools.cache
def _job(client: Any) -> str:
    with suppress(RuntimeError):  # another process came first
        client.key_value_set("jaxcompat/job", os.urandom(8).hex())
    return str(client.blocking_key_value_get("jaxcompat/job", 60_000))


def exchange(name: str, value: str, seconds: float) -> dict[int, str]:
    """Publishes `value`, and returns what other processes publish under `name` within `seconds`."""
    client, found = _state.client, {}
    client.key_value_set(f"jaxcompat/{name}/{jax.process_index()}", value)
    deadline = time.monotonic() + seconds
    while True:
        for key, text in client.key_value_dir_get(f"jaxcompat/{name}/"):
            found[int(key.rpartition("/")[2])] = text
        if len(found) == jax.process_count() or time.monotonic() >= deadline:
            return found
        time.sleep(0.02)
