"""Find, by text alone, the lines that may copy or view an array or use a removed name."""

from __future__ import annotations

import re
from collections.abc import Iterator

from jaxcompat._history.removed import REMOVED, REMOVED_MODULES

# Each pattern starts with a literal, which `re` finds far faster than one big alternation.
_CALLS = [
    r"copy(?<!\wcopy) *[(),]",
    "deepcopy",
    "device_get",
    r"to_host(?<!\wto_host)\b",
    r"__array__(?<!def __array__)",
    "dlpack",
    "as_tensor",
    r"copy=False",
    r"=(?<=[=!]=)(?<!shape [=!]=) *(?:\(\)|\[\]|{})",
]
_VIEW = re.compile(r"as(?:any|contiguous)?array")
_LOAD = re.compile(r"load(?<![^\W_]load)s?\(")
_NUMPY_ALIAS = re.compile(r"import(?<!\w import) (?:numpy|torch) as (\w+)")
_QUALIFIER = re.compile(r"(\w*)\.$")
_ALIAS = re.compile(r" = (?:copy\.\w*copy|np\.asarray|jax\.device_get)\n")
_NOT_AN_ARRAY = "".join(rf"(?<!{owner}\.)" for owner in ("np", "numpy", "tf", "path", "random"))
_COMMON_MEMBERS = {
    "split": rf"{_NOT_AN_ARRAY}split\((?!['\")])",
    "device": r"device\(\)",
    **{name: rf"{_NOT_AN_ARRAY}{name}\(" for name in ("tile", "broadcast")},
}
_MEMBERS = [name[1:] for name in REMOVED if name.startswith(".")]
# The look-ahead spares most dots the alternation.
_MEMBER = r"\.(?={})(?:{})".format(
    "|".join(sorted({name[:3] for name in _MEMBERS})),
    "|".join(_COMMON_MEMBERS.get(name, rf"{name}\b") for name in _MEMBERS),
)
_QUOTED = [
    re.compile(f"{quote}(?:{'|'.join(name for name in _MEMBERS if name not in _COMMON_MEMBERS)}){quote}")
    for quote in "'\""
]
_ALWAYS = [re.compile(pattern) for pattern in (*_CALLS, _MEMBER, "DeviceArray", r"attr\((?:j|np\b)")]
_PAIRS = frozenset(
    tuple(name.split(".")[-2:]) for name in (*REMOVED, *REMOVED_MODULES) if not name.startswith(".")
)
_NAMES = frozenset(name for _, name in _PAIRS)
_JAX_IMPORTS = [
    re.compile(r"from +jax[\w.]* +import +(?:\([^)]*|.*)"),
    re.compile(r"import +(?:[\w. ]+, *)*jax.*"),
]
_RENAME = re.compile(r" as (\w+)")
_RENAMED = re.compile(r"(?:copy|loads?|as\w*array|device_get)$")


def _removed_names(code: str) -> Iterator[int]:
    """Where a removed name is imported from JAX, used after that, or asked of a module of JAX's."""
    words: set[str] = set()
    for statement in (found for pattern in _JAX_IMPORTS for found in pattern.finditer(code)):
        own = set(re.findall(r"\w+", statement[0])) - {"from", "import", "as"}
        words |= own
        if not own.isdisjoint(_NAMES):
            yield statement.start()
            for word in own - {"jax", "config"}:
                yield from (use.start() for use in re.finditer(rf"{word}\b", code))
    for word in words:
        for chain in re.finditer(rf"{word}(?<!\w{word})(?:\.\w+)+", code):
            parts = chain[0].split(".")
            # Any first part but `jax` may be an alias of a module.
            if not _PAIRS.isdisjoint(zip(parts, parts[1:])) or (word != "jax" and parts[1] in _NAMES):
                yield chain.start()


def _views(code: str) -> Iterator[int]:
    """NumPy's, not those of jax.numpy or TensorFlow."""
    owners = {"np", "onp", "numpy", "torch", *_NUMPY_ALIAS.findall(code)}
    for view in _VIEW.finditer(code):
        qualifier = _QUALIFIER.search(code, max(view.start() - 30, 0), view.start())
        if (qualifier[1] in owners) if qualifier else "from numpy import" in code:
            yield view.start()


def _line_before(code: str, offset: int) -> str:
    return code[code.rfind("\n", 0, offset) + 1 : offset]


def lines(code: str) -> list[int]:
    """In order."""
    patterns = _ALWAYS + (_QUOTED if "attr(" in code else [])
    if any(name in code for name in ("pickle", "dill", "joblib")):
        patterns.append(_LOAD)
    # An alias hides a trigger from the lines that use it.
    renames = _RENAME.finditer(code)
    aliases = [
        found[1] for found in renames if _RENAMED.search(code, max(found.start() - 20, 0), found.start())
    ]
    targets = (_line_before(code, found.start()).strip() for found in _ALIAS.finditer(code))
    aliases += filter(str.isidentifier, targets)
    patterns += [re.compile(rf"{alias}\b") for alias in aliases]
    offsets = [match.start() for pattern in patterns for match in pattern.finditer(code)]
    found, line, previous = [], 1, 0
    for offset in sorted([*offsets, *_views(code), *(_removed_names(code) if "jax" in code else ())]):
        line += code.count("\n", previous, offset)
        found.append(line)
        previous = offset
    return found
