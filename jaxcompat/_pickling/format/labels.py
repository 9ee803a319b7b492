"""Facts that `dump` saves beside a value, and that `pickle.load` passes over.

Each is pickled as `operator.getitem((value, fact), 0)`, which any unpickler turns into the value.
"""

from __future__ import annotations

from typing import Any

# The label of a function or class that `leaves_only` left out.
CODE = "function"
# The label of the pickle of a path, a time, a random generator or the like.
PICKLE = "pickle"
# Ends the label of an object that cannot be rebuilt from its saved parts without a template.
IN_PART = " (in part)"
# The label of a dict that has the text of its keys in place of the keys.
TEXT_KEYS = "dict with keys that are not plain values"


class Labelled:
    """A plain value that `leaves_only` made from something else. The label is that thing's "module:Class"."""

    __slots__ = ("label", "value")

    def __init__(self, value: Any, label: str) -> None:
        self.value, self.label = value, label


class FieldValues(dict[str, Any]):
    """The state of a frozen dataclass with slots, by name. The class itself pickles only the values."""

    __slots__ = ()


def unlabelled(value: Any) -> Any:
    return value.value if type(value) is Labelled else value
