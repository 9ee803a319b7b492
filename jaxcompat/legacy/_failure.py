"""Print a note under the traceback of old code. It imports nothing more until there is an error."""

from __future__ import annotations

import sys
from contextlib import suppress
from types import TracebackType
from typing import Callable

from jaxcompat._patching.ledger import Patches

Hook = Callable[[type[BaseException], BaseException, "TracebackType | None"], object]


def apply(patches: Patches) -> None:
    patches.wrap(sys, "excepthook", _with_note)


def _with_note(inner: Hook) -> Hook:
    def excepthook(kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
        inner(kind, error, frames)
        print_note(error)

    return excepthook


def print_note(error: BaseException) -> None:
    if isinstance(error, Exception):
        # A fault in the note must not bury the user's own error under a second traceback.
        with suppress(Exception):
            from jaxcompat.legacy import _note

            if lines := _note.about(error):
                print("\njaxcompat: " + "\n  ".join(lines), file=sys.stderr)
