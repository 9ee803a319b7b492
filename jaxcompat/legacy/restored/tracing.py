"""The removed names that legacy/tracing/ restores. Each is None on a JAX that cannot carry it."""

from __future__ import annotations

from jaxcompat.legacy import tracing


def __getattr__(name: str) -> object:
    if name.startswith("__"):
        raise AttributeError(name)
    if not tracing.is_supported():
        return None
    from jaxcompat.legacy.tracing import calls, levels, loops, staging

    if name in ("call", "xla_call", "remat_call"):
        return getattr(calls, f"{name}_p").bind
    return next(vars(module)[name] for module in (calls, levels, staging, loops) if name in vars(module))
