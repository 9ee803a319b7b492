"""Bounds on the time and memory that a file can make a safe load spend. docs/pickling.md states them."""

from __future__ import annotations

import collections
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from jaxcompat._pickling.errors import damaged, past_limit
from jaxcompat._pickling.format.labels import FieldValues
from jaxcompat._pickling.objects.graph import Extent
from jaxcompat._pickling.streams.payloads import Payload
from jaxcompat._pickling.streams.source import Source

MAX_DEPTH = 1000
MAX_KEY_DEPTH = 100
# Python frees these by plain recursion, and a cycle can hide how long a chain of them is.
MAX_SELF_CONTAINING = 8
# Each pair is an allowance for any file, and how much more each byte of it earns.
COPIED_BYTES = 32 << 20, 8
VALUES = 10_000_000, 100
# The same, unless `weights_only=True`. Records that all refer to one large table have far more paths.
VALUES_BY_DEFAULT = 2**40, 0
OPCODES = 2_000_000, 16
_POINTER = 8
_BYTES = (bytes, bytearray, str, Payload)
_SIZED = (list, tuple, dict, set, frozenset, collections.deque, collections.OrderedDict, FieldValues)


class Limits:
    """Counts what one file has used, against the bytes that have been read of `source`."""

    def __init__(self, source: Source, paths: tuple[int, int] = VALUES) -> None:
        self._source, self._paths = source, paths
        # What hashing an instance of a class would hash in turn. The maker of instances sets it.
        self.hashed_parts: Callable[[object], Iterable[object] | None] = lambda value: None
        self._spent = self._opcodes = 0
        self._allowance = COPIED_BYTES[0]
        # By id: the value, to keep its id taken, then its depth and size.
        self._measured: dict[int, tuple[object, int, int]] = {}
        self._hashes: collections.Counter[tuple[int, int]] = collections.Counter()

    def _earned(self, limit: tuple[int, int]) -> int:
        return limit[0] + limit[1] * (self._source.tell() - self._source.start)

    def allows_opcodes(self, count: int) -> bool:
        """Only compressed data can have more opcodes than bytes."""
        return count <= OPCODES[0] + OPCODES[1] * self._source.stored_size()

    def count_opcodes(self, count: int) -> None:
        if not self.allows_opcodes(self._opcodes):
            raise past_limit("it holds too many values for its compressed size", "decompress it first")
        self._opcodes += count

    def spend(self, size: int) -> None:
        self._spent += size
        if self._spent > self._allowance:
            self._allowance = self._earned(COPIED_BYTES)
            if self._spent > self._allowance:
                raise past_limit("it uses the same values over and over, to make far more than it holds")

    def spend_on(self, values: Sequence[object], is_inner: bool = False) -> None:
        """For arguments or a state, which whatever gets them may copy, as it may the tuples among them."""
        self.spend(_POINTER * len(values) + sum(map(_size, values)))
        for value in () if is_inner else values:
            if type(value) is tuple:
                self.spend_on(value, True)

    def spend_on_record(self, fields: object) -> None:
        """Decoding checks and hashes all of an array's record, which may share its parts with others."""
        count = 0
        for value in fields.values() if type(fields) is dict else ():
            for part in value.values() if type(value) is dict else (value,):
                if type(part) is tuple:
                    count += len(part)
                    for item in part:
                        count += len(item) if type(item) is tuple else 0
        self.spend(_POINTER * count)

    def spend_on_keys(self, container: object, keys: Iterable[object]) -> None:
        """Hashing and comparing walk all of a key, in C and with no check of the stack."""
        for key in keys:
            kind = type(key)
            if (kind is str and len(key) < 256) or (kind is int and -(2**60) < key < 2**60):  # type: ignore[arg-type,operator]
                continue
            size = self._measure(key)[1]
            self.spend(2 * size)
            slot = id(container), hash(key)
            # A key is compared with each earlier one that has its hash.
            self.spend(2 * size * self._hashes[slot])
            self._hashes[slot] += 1
            self._measured.setdefault(id(container), (container, 0, 1))

    def _measure(self, value: Any, above: int = 0) -> tuple[int, int]:
        """The depth and size of a key."""
        inner = value if type(value) in (tuple, frozenset) else self.hashed_parts(value)
        if inner is None:
            is_sized = issubclass(type(value), (int, str, bytes, np.generic))
            return 0, 1 + (sys.getsizeof(value) // 64 if is_sized else 0)
        if id(value) not in self._measured and above <= MAX_KEY_DEPTH:
            parts = [(0, 0), *(self._measure(part, above + 1) for part in inner)]
            self._measured[id(value)] = value, 1 + max(parts)[0], 1 + sum(size for _, size in parts)
        _, depth, size = self._measured.get(id(value), (value, 1, 1))
        if above + depth > MAX_KEY_DEPTH:
            raise past_limit(f"a key is nested more than {MAX_KEY_DEPTH} deep")
        return depth, size

    def check_unhashed(self, instance: object) -> None:
        if id(instance) in self._measured and self.hashed_parts(instance) is not None:
            raise damaged("it changes an object that it has used as a key")

    def check_result(self, extent: Extent, is_handed_out: bool) -> None:
        if extent.depth > MAX_DEPTH:
            raise past_limit(f"it is nested more than {MAX_DEPTH:,} deep")
        if extent.self_containing > MAX_SELF_CONTAINING:
            raise past_limit(f"more than {MAX_SELF_CONTAINING} deques or defaultdicts contain themselves")
        # Whoever maps over the result meets a shared value once for each path to it.
        if is_handed_out and extent.size > self._earned(self._paths):
            raise past_limit("it shares its parts so often that it has too many paths to walk")


class NoLimits(Limits):
    """For a file that the caller trusts."""

    def __init__(self) -> None:
        self._measured = {}

    def allows_opcodes(self, count: int) -> bool:
        return True

    def count_opcodes(self, count: int) -> None:
        pass

    def spend_on_record(self, fields: object) -> None:
        pass

    def spend(self, size: int) -> None:
        pass

    def spend_on_keys(self, container: object, keys: Iterable[object]) -> None:
        pass

    def check_result(self, extent: Extent, is_handed_out: bool) -> None:
        pass


def _size(value: Any) -> int:
    if type(value) in _BYTES:
        return len(value)
    if type(value) in _SIZED:
        return _POINTER * len(value)
    if issubclass(type(value), np.dtype):
        return 64 * len(value.names or ())
    return value.bit_length() // 8 if type(value) is int else 0
