"""Check the guarantees on this machine's JAX and backends, beside stock JAX."""

from __future__ import annotations

import argparse
import importlib.util
import os
import warnings
from typing import TYPE_CHECKING

import jaxcompat
from jaxcompat.cli._table import print_table

if TYPE_CHECKING:
    from jaxcompat._jax.types import Device

_BACKENDS = ("cpu", "gpu", "tpu")
_GENERATED_CASES = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backend",
        choices=_BACKENDS,
        action="append",
        help="check only this backend, and fail if it is absent",
    )


def execute(arguments: argparse.Namespace) -> int:
    flags = os.environ.get("XLA_FLAGS", "")
    if "xla_force_host_platform_device_count" not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} --xla_force_host_platform_device_count=8".strip()
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    from jaxcompat._arrays.devices import devices_on, resolve
    from jaxcompat._jax.context import is_simulated

    jaxcompat.uninstall()
    found = {backend: devices_on(backend) for backend in _BACKENDS}
    if not any(found.values()):
        raise ValueError("JAX could not start any backend. Check JAX_PLATFORMS and JAX's installation.")
    for backend in arguments.backend or ():
        resolve(backend)

    print(f"jaxcompat {jaxcompat.__version__} on JAX {jax.__version__}")
    failures, not_run = [], []
    for backend, devices in found.items():
        if not devices or backend not in (arguments.backend or _BACKENDS):
            not_run.append(f"{backend}: not run ({'not asked for' if devices else 'JAX sees none here'})")
            continue
        kind = "simulated on CPU" if is_simulated(devices[0]) else devices[0].device_kind
        print(f"\n{backend}: {len(devices)} x {kind}")
        if is_simulated(devices[0]):
            not_run.append(f"{backend}: not run on hardware (only simulated)")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            failures += [f"FAILED on {backend}: {failure}" for failure in _check(backend, devices)]
    print("", *not_run, *failures or ["Every guarantee holds on the backends that ran."], sep="\n")
    return int(bool(failures))


def _check(backend: str, devices: list[Device]) -> list[str]:
    import jax

    from jaxcompat._jax import context
    from jaxcompat.testing import _cases

    rows, failures = [["", "stock", "jaxcompat"]], []

    def add(title: str, stock: str, failure: str | None) -> None:
        rows.append([title, stock, "FAILS" if failure else "ok"])
        failures.extend([f"{title}: {failure}"] if failure else [])

    with context.enable_x64(False):
        for verb, operations in (("copy", _cases.COPIES), ("pickle", _cases.PICKLES)):
            for case in _cases.cases(devices):
                stock = "wrong" if _cases.failure(case, operations) else "ok"
                with jaxcompat.install():
                    add(f"{verb}: {case.title}", stock, _cases.failure(case, operations))
        stock_aliases = _cases.aliases_input(lambda value: jax.device_put(value, devices[0]))
        aliases = _cases.aliases_input(lambda value: jaxcompat.to_device(value, devices[0]))
        add(
            "to device: detached from NumPy",
            "wrong" if stock_aliases else "ok",
            "aliased" if aliases else None,
        )
        if importlib.util.find_spec("hypothesis"):
            with jaxcompat.install():
                add(
                    f"{_GENERATED_CASES} generated cases",
                    "-",
                    _cases.generated_failure(backend, _GENERATED_CASES),
                )
        else:
            rows.append(["generated cases", "-", "not run (needs Hypothesis)"])
    print_table(rows)
    return failures
