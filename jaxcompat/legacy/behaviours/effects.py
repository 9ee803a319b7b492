"""How a library's own primitive declared an effect, and lowered a call to Python."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping

from jaxcompat._jax.probe import find
from jaxcompat.legacy import _callers, _members
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords


def sets(restore: Restorer) -> None:
    """The sets hold classes of effects now."""
    if restore.change.changed > _callers.RUNNING:
        return
    kinds, debugging = find("jax._src.effects:EffectTypeSet"), find("jax._src:debugging")
    _members.add_attribute(restore, kinds, "add", lambda self, effect: self.add_type(type(effect)))
    _members.add_attribute(restore, kinds, "__contains__", lambda self, effect: self.contains(effect))
    members = {"PRINT": debugging.debug_effect, "ORDERED_PRINT": debugging.ordered_debug_effect}
    for name, effect in members.items():
        _members.add_attribute(restore, debugging.DebugEffect, name, staticmethod(effect))


def lowering(restore: Restorer) -> None:
    def by_keyword(today: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        return functools.partial(today, *args[:6], has_side_effect=args[6], **kwargs) if args[6:] else None

    def __init__(today: Function, self: object, tokens: Mapping[object, object]) -> None:
        today(self, {effect: each[0] if isinstance(each, tuple) else each for effect, each in tokens.items()})

    if restore.change.changed <= _callers.RUNNING:
        token_set = find("jax._src.interpreters.mlir:TokenSet")
        restore.retry(by_keyword)
        restore.replace_method(token_set, "get", lambda today, self, effect: (today(self, effect),))
        restore.replace_method(token_set, "__init__", __init__, when=lambda *args: len(args) == 2)
