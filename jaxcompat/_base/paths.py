"""Name the parts of a nested object, as in `state['layers'][0].weight`."""

from __future__ import annotations

import functools
import reprlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import MethodType, ModuleType

Children = Callable[[object], Iterable[tuple[str, object]]]
# Names may come from a file, which could otherwise make every path as long as itself.
_LONGEST_STEP = 500
_LONGEST_PATH = 1000


def printable(text: str) -> str:
    """`text` with escapes for whatever a terminal would obey instead of showing."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def shortened(text: str, width: int) -> str:
    """`text`, with dots for its middle if it is longer than `width`."""
    return text if len(text) <= width else f"{text[: width // 2 - 3]}...{text[-width // 2 :]}"


class _BoundedRepr(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxtuple = 2, 16
        self.maxstring = self.maxother = _LONGEST_STEP

    def repr_bytes(self, value: bytes, level: int) -> str:
        return repr(value[:_LONGEST_STEP])

    def repr_int(self, value: int, level: int) -> str:
        return repr(value) if value.bit_length() <= _LONGEST_STEP else "<a huge integer>"


_REPR = _BoundedRepr()


def short_repr(value: object) -> str:
    """A `repr` that is plain text, and takes little time or room whatever the value holds."""
    return printable(shortened(_REPR.repr(value), _LONGEST_STEP))


def item_step(key: object) -> str:
    """The step to an item of a mapping or sequence, such as `['w']`."""
    return f"[{short_repr(key)}]"


def attribute_step(name: object) -> str:
    """The step to an attribute, such as `.bias`."""
    return "." + printable(shortened(name, _LONGEST_STEP)) if isinstance(name, str) else item_step(name)


def attributes(node: object) -> dict[str, object]:
    """What an object keeps in its `__dict__` and its slots."""
    if isinstance(node, (type, ModuleType)):
        return {}
    found = dict(getattr(node, "__dict__", ()))
    for owner in type(node).__mro__:
        slots = vars(owner).get("__slots__", ())
        slots = [slots] if isinstance(slots, str) else slots
        found.update({name: getattr(node, name, None) for name in slots if not name.startswith("__")})
    if isinstance(node, functools.partial):
        found.update(func=node.func, args=node.args, keywords=node.keywords)
    return {"__self__": node.__self__} if isinstance(node, MethodType) else found


def children(node: object) -> Iterable[tuple[str, object]]:
    """The items or attributes of any object, each with the step that leads to it."""
    if isinstance(node, Mapping):
        return [(item_step(key), value) for key, value in node.items()]
    if isinstance(node, tuple) and hasattr(node, "_fields"):
        return [(attribute_step(name), value) for name, value in zip(node._fields, node)]
    if isinstance(node, (list, tuple, deque, set, frozenset)):
        return [(f"[{index}]", value) for index, value in enumerate(node)]
    return [(attribute_step(name), value) for name, value in attributes(node).items()]


def walk(root: object, name: str, expand: Children = children) -> Iterator[tuple[str, object]]:
    """Every object under `root` with its path, in order. A shared one is entered only once."""
    entered: dict[int, object] = {}
    pending = [(name, "", root)]
    while pending:
        parent, step, node = pending.pop()
        path = shortened(parent + step, _LONGEST_PATH)
        yield path, node
        if id(node) not in entered:
            entered[id(node)] = node
            pending.extend(reversed([(path, step, child) for step, child in expand(node)]))


def find(root: object, wanted: object, name: str) -> str:
    """The first path from `root`, which is called `name`, to the very object `wanted`."""
    return next((path for path, node in walk(root, name) if node is wanted), f"a value inside {name}")
