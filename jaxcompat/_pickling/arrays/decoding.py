"""Check each record that an unpickler meets, and hand it on with its bytes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from jaxcompat._base.placement import Placement
from jaxcompat._pickling.errors import damaged
from jaxcompat._pickling.format import record as records
from jaxcompat._pickling.format.record import Record
from jaxcompat._pickling.format.stored import Placed, Stored
from jaxcompat._pickling.streams.payloads import Block, Payload, PayloadTable

# Makes one record's value from its payloads.
Maker = Callable[[Sequence[Block]], Any]


class ArrayDecoder:
    """Leaves the arrays of one load as they are stored. `ArrayLoader` makes real ones."""

    def __init__(self) -> None:
        # `dump` writes equal records once, so most arrays of a model find theirs here, by its id.
        self._seen: dict[int, tuple[object, Record, list[int], Maker]] = {}
        # For those of one block, its size and the maker, so that a caller with many can skip `restore`.
        self.single_blocks: dict[int, tuple[int, Maker]] = {}
        self._last: tuple[records.Fields, Record] | None = None
        self._placements: dict[int, tuple[object, Placement]] = {}
        self._numbers = itertools.count()
        # An error of the caller's, which a load must not blame on the file.
        self.failure: BaseException | None = None

    def restore(self, fields: Any, token: Any = None, *payloads: Any) -> Any:
        """What a pickle's call of `jaxcompat._restore` stands for."""
        seen = self._seen.get(id(fields))
        if seen is None:
            what, record = records.decode(fields, self._placements)
            if what != "array":
                return self.placed(what, record)
            size = record.block_nbytes
            found = _checked(record, token, payloads)
            seen = self._seen[id(fields)] = fields, record, [size] * len(record.offsets), self.maker(record)
            if len(record.offsets) == 1:
                self.single_blocks[id(fields)] = size, seen[3]
                if not (record.placement.has_mesh or record.key_impl or record.origin):
                    self._last = records.without_shape(fields), record
            return seen[3](found)
        if len(payloads) == 1:
            if type(payloads[0]) is bytes and [len(payloads[0])] == seen[2]:
                return seen[3](payloads)
        elif set(map(type, payloads)) == {bytes} and list(map(len, payloads)) == seen[2]:
            return seen[3](payloads)
        return seen[3](_checked(seen[1], token, payloads))

    def reshaped(self, fields: object, size: int) -> Maker | None:
        """The maker for one block of `size` bytes, if its record is the last one but for the shape.

        Most records of a tree are, and checking that takes a fraction of the time of decoding one.
        """
        if self._last is None or type(fields) is not dict or len(fields) != len(self._last[0]):
            return None
        is_alike = records.without_shape(fields) == self._last[0]
        record = records.reshaped(self._last[1], fields) if is_alike else None
        if record is None or record.block_nbytes != size:
            return None
        make = self.maker(record)
        self._seen[id(fields)], self.single_blocks[id(fields)] = (fields, record, [size], make), (size, make)
        return make

    def has_seen(self, fields: object) -> bool:
        return id(fields) in self._seen

    def maker(self, record: Record) -> Maker:
        return lambda payloads: Stored(record, payloads, next(self._numbers))

    def placed(self, what: str, placement: Placement) -> Any:
        return Placed(what, placement)

    def key(self, data: Any, impl: str) -> Any:
        """A key that stock JAX saved, around data that this decoder has already made."""
        if not isinstance(data, Stored):
            raise damaged("a key has no key data")
        record = data.record._replace(key_impl=impl)
        records.check_record(record)
        return Stored(record, data.payloads, data.number)


def _checked(record: Record, token: object, payloads: Sequence[Any]) -> list[Block]:
    """The payloads as flat bytes, if they have the sizes that the record gives them."""
    found = [payload if type(payload) in (bytes, Payload) else _block(payload, token) for payload in payloads]
    size, count = record.block_nbytes, len(record.offsets)
    if list(map(len, found)) != [size] * count:
        has = sum(map(len, found))
        raise damaged(f"a {record.title} array needs {size * count} bytes in {count} blocks, not {has}")
    return found


def _block(payload: Any, token: object) -> Block:
    if type(payload) is int:
        # Under `pickle.load` the token is a dict, into which the container has put the payloads.
        if isinstance(token, PayloadTable) or (type(token) is dict and payload in token):
            payload = token.pop(payload)
        if type(payload) in (bytes, Payload):
            block: Block = payload
            return block
    try:
        return memoryview(payload).cast("B")
    except (TypeError, ValueError):
        raise damaged("the data of an array is missing, or is not contiguous bytes") from None
