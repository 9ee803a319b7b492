"""What `jaxcompat run` switches on in each process."""

from __future__ import annotations

import atexit
import os
import sys
from contextlib import ExitStack, suppress
from typing import Any

from jaxcompat import install, legacy
from jaxcompat._base import tally
from jaxcompat._history import versions
from jaxcompat._observe import tracing
from jaxcompat._patching import import_hook


def activate(settings: dict[str, Any]) -> None:
    install()
    legacy.install(settings.get("host_copies", ()))
    if settings.get("announce"):
        _announce_date()
    if settings.get("trace"):
        tracing.start(settings["trace"])
    if settings.get("transfers"):
        _report_transfers_at_exit()


def _announce_date() -> None:
    """Say so if the program gets an old JAX that the user did not name. Workers inherit it as a named one."""
    # By the time JAX is imported, a tool such as pytest may have redirected stderr.
    stderr, status = os.dup(2), os.fstat(2)

    def announce() -> None:
        from jaxcompat.legacy import _callers

        program = _callers.program()
        # A daemon closes every descriptor, and may since have opened a file of its own under this number.
        with suppress(OSError):
            if not os.path.samestat(status, os.fstat(stderr)):
                return
        with suppress(OSError), open(stderr, "w", errors="backslashreplace") as file:
            if program.release and program.is_inferred and not _callers.is_current(program):
                print(
                    f"jaxcompat: running this program as of JAX {versions.show(program.release)}, because "
                    f"{program.reason}. --as-of chooses another date.",
                    file=file,
                )

    import_hook.after_import("jax", announce)


def _report_transfers_at_exit() -> None:
    counting, counters = ExitStack(), [tally.Transfers()]
    # Helpers such as multiprocessing's resource tracker inherit the settings, and have nothing to say.
    is_first = os.environ.setdefault("JAXCOMPAT_RUN_PID", str(os.getpid())) == str(os.getpid())

    def start() -> None:
        from jaxcompat._observe.counting import count_transfers

        counters[0] = counting.enter_context(count_transfers())

    def report() -> None:
        counting.close()
        if is_first or counters[0].sites:
            print(f"jaxcompat: transfers of process {os.getpid()}\n{counters[0]}", file=sys.stderr)

    import_hook.after_import("jax", start)
    atexit.register(report)
