"""Compiled programs for a list of arrays that is copied again and again, such as a best-so-far model.

They copy many small arrays about twice as fast as jaxlib's batched call. They are compiled in another thread,
and until they are ready the caller uses that call.
"""

from __future__ import annotations

import atexit
import operator
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import jax

from jaxcompat._jax import context, fast_paths, shardings
from jaxcompat._jax.types import Array, Sharding

# With fewer arrays a program saves microseconds. With more, compiling takes many seconds.
SIZES = range(64, 8192)
# XLA cannot be interrupted, and can crash if Python ends while it compiles. So each program is for few enough
# arrays to compile in a few hundredths of a second, and the thread stops between two programs.
ARRAYS_PER_PROGRAM = 128
COPIES_BEFORE_COMPILING = 8
THREAD_NAME = "jaxcompat-compile"
Copier = Callable[[list[Array]], list[Array]]
_FACTS = tuple(map(operator.attrgetter, ("aval", "_sharding", "_committed")))


class _Candidate:
    """A list of arrays that was copied lately, known by their types and placements alone."""

    def __init__(self, facts: list[list[Any]]) -> None:
        self.facts = facts
        self.copies = 0
        self.copier: Copier | None = None

    def compile(self) -> None:
        avals, places, _ = facts = self.facts
        if fast_paths.executor is None or not all(map(_suits_a_program, avals, places)):
            return
        programs: list[tuple[slice, Copier]] = []
        for start in range(0, len(avals), ARRAYS_PER_PROGRAM):
            part = slice(start, start + ARRAYS_PER_PROGRAM)
            try:
                with _COMPILING:
                    if _exiting.is_set():
                        return
                    programs.append((part, _compile(fast_paths.executor, *(own[part] for own in facts))))
            except Exception as error:  # arrays on different devices, for one, can have no common program
                return self._give_up(error)
        self.copier = lambda arrays: [result for part, run in programs for result in run(arrays[part])]

    def copy(self, arrays: list[Array]) -> list[Array] | None:
        copier = self.copier
        try:
            return None if copier is None else copier(arrays)
        except (RuntimeError, ValueError) as error:  # if the fault is in the arrays, the next route raises it
            self._give_up(error)
            return None

    def _give_up(self, error: Exception) -> None:
        self.copier = None
        fast_paths.LOG.info("A list of %d arrays gets no compiled copy: %r", len(self.facts[0]), error)


def _compile(
    executor: Callable[..., Copier], avals: list[Any], places: list[Sharding], committed: list[bool]
) -> Copier:
    inputs = [jax.ShapeDtypeStruct(a.shape, a.dtype, sharding=place) for a, place in zip(avals, places)]
    # XLA copies an argument that is returned, and an identity is quick to trace while the caller works.
    # It is a new function each time, so that JAX's caches do not keep the program alive.
    identity = jax.jit(lambda arrays: arrays, out_shardings=places)
    with context.x64_for(*(aval.dtype for aval in avals)):
        return executor(identity.lower(inputs).compile(), avals, places, committed)


def _suits_a_program(aval: Any, sharding: Sharding) -> bool:
    """Whether a program's argument and result have the very buffers that such an array has."""
    is_usual = type(sharding) in (shardings.Single, shardings.Named) and aval.size > 0
    return is_usual and not (shardings.special_memory(sharding) or shardings.is_unreduced(sharding))


_recent: deque[_Candidate] = deque(maxlen=16)
_LOCK, _COMPILING = threading.Lock(), threading.Lock()
_exiting = threading.Event()


@atexit.register
def _stop_compiling() -> None:
    _exiting.set()
    # A forked child has the lock's state, but not the thread that would release it.
    if any(thread.name == THREAD_NAME for thread in threading.enumerate()):
        with _COMPILING:
            pass


def copy(arrays: list[Array]) -> list[Array] | None:
    """Copies of live arrays in default layouts, or None if there are no programs for such a list yet."""
    if len(arrays) not in SIZES:
        return None
    facts = [list(map(get, arrays)) for get in _FACTS]
    with _LOCK:
        # Comparing beats hashing, since from one copy to the next most of the facts are the same objects.
        candidate = next((known for known in _recent if known.facts == facts), None) or _Candidate(facts)
        if candidate.copies:
            _recent.remove(candidate)
        _recent.appendleft(candidate)
        candidate.facts = facts
        candidate.copies += 1
        if candidate.copies == COPIES_BEFORE_COMPILING and all(
            array.is_fully_addressable for array in arrays
        ):
            compiler = threading.Thread(target=candidate.compile, name=THREAD_NAME, daemon=True)
            with suppress(RuntimeError):  # no thread starts while Python ends
                compiler.start()
    return candidate.copy(arrays)
