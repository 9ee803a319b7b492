"""The one warning that each use of something removed gives."""

from __future__ import annotations

from jaxcompat._base import events
from jaxcompat._base.callers import user_frame, warn_user
from jaxcompat._history import additions, versions
from jaxcompat._history.behaviours import BEHAVIOURS
from jaxcompat._history.catalogue import Entry
from jaxcompat._history.versions import Version
from jaxcompat.legacy import _age

# The names that version 1 of the trace file has for these behaviours. The others go by their ids.
_TRACED_AS = {
    "arrays.compare_with_containers": "==",
    "arrays.dlpack_capsules": "jax.dlpack.from_dlpack",
    "pmap.committed_inputs": "jax.pmap",
}


def deprecated(name: str, message: str) -> None:
    events.report("removed", name)
    warn_user(f"{message}. jaxcompat keeps it working.", DeprecationWarning)


def removal(entry: Entry) -> Version:
    return entry.removed_by(_age.RUNNING) or entry.removed or _age.RUNNING


def used(entry: Entry, works: bool = True) -> None:
    """Warn of one use of a removed name, keyword or option."""
    advice = additions.advice(entry)
    message = f"{entry.name} was removed in JAX {versions.show(removal(entry))}"
    if advice and not advice.startswith(("jax._src.", "jaxlib.")):
        message += f"; use {advice}"
    if works:
        # Traces have always spelt an attribute of arrays as ".to_py".
        deprecated(
            entry.name.removeprefix("jax.Array") if entry.name.startswith("jax.Array.") else entry.name,
            message,
        )
    else:
        events.report("removed", entry.name)
        warn_user(f"{message}. It can be imported, but not used.", DeprecationWarning)
    _age.note(user_frame(), removal(entry))


def relied_on(id: str) -> None:
    """Warn of one use of a behaviour that JAX now refuses."""
    behaviour = BEHAVIOURS[id]
    release = versions.show(behaviour.changed)
    deprecated(
        _TRACED_AS.get(id, id),
        f"{behaviour.old} in old JAX, but not from {release} on; use {behaviour.advice}",
    )
