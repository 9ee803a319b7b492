"""What code can do with a copy, grouped by how a JAX array differs there from a NumPy array."""

from enum import Enum, auto


class Action(Enum):
    # These raise on a JAX array.
    STORES_ITEM = auto()  # as one could in a list or a dict too
    WRITES = auto()
    HASHES = auto()
    TAKES_LIST_INDEX = auto()
    READS_NUMPY_MEMBER = auto()
    DEMANDS_NUMPY = auto()
    KEEPS_CONCRETE = auto()
    # These changed a NumPy array in place, and silently leave a JAX array as it was.
    SORTS = auto()
    UPDATES_ALIAS = auto()
    # These give another result on a JAX array.
    TESTS_TYPE = auto()
    WIDENS = auto()
    WIDENS_BY_DEFAULT = auto()  # to `float` or `int`, which JAX takes to have 32 bits
    # These work on both, but hint at which of the two the author expected.
    COPIES_AGAIN = auto()
    IS_CONVERTED_AT_ONCE = auto()
    IS_CONVERTED = auto()
    GOES_TO_HOST = auto()
    GOES_TO_UNSEEN_CALL = auto()
    ESCAPES = auto()
    READS = auto()
    AUGMENTS = auto()
    IS_KEPT = auto()
    SHOWS_ARRAY = auto()
    SHOWS_CONTAINER = auto()
    GOES_TO_JAX = auto()
    # These need a JAX array, or share its memory, so a fix must take care.
    NEEDS_JAX = auto()
    IS_DONATED = auto()
    SHARES_WITH_TORCH = auto()
