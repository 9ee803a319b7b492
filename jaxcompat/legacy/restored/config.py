"""What `jax.config` has lost. Libraries used these to keep their own settings beside JAX's."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import jax

from jaxcompat._history.changes import SETTLED_OPTIONS
from jaxcompat._jax.probe import find

Definer = Callable[..., object]


class _Flags:
    """Reads and sets `jax.config` as attributes."""

    def __getattr__(self, name: str) -> object:
        if name in SETTLED_OPTIONS and name not in jax.config.values:
            return SETTLED_OPTIONS[name].value
        return jax.config.values[name] if name in jax.config.values else getattr(jax.config, name)

    def __setattr__(self, name: str, value: object) -> None:
        jax.config.update(name, value)


FLAGS = _Flags()
omnistaging_enabled = True


def enable_omnistaging() -> None:
    """It has been on since JAX 0.2.0."""


def _definer(name: str) -> Definer:
    old_flag = "DEFINE_" + name.removesuffix("_flag").replace("int", "integer")
    found: Definer = find(*(f"jax._src.config:{spelling}" for spelling in (name, f"define_{name}", old_flag)))
    return found


def define_enum_state(
    name: str, enum_values: Sequence[str], default: str | None, help: str, **hooks: object
) -> object:
    return _definer("optional_enum_state")(name, enum_values, default, help, **hooks)


define_bool_state, define_string_state = _definer("bool_state"), _definer("optional_string_state")
define_int_state, define_float_state = _definer("int_state"), _definer("float_state")
DEFINE_bool, DEFINE_enum, DEFINE_string = (
    _definer("bool_flag"),
    _definer("enum_flag"),
    _definer("string_flag"),
)
DEFINE_integer, DEFINE_float = _definer("int_flag"), _definer("float_flag")
