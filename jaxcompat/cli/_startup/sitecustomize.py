"""Python imports this at start-up in every process under `jaxcompat run`."""

import importlib.util
import json
import os
import sys
from typing import Any


def _import_jaxcompat(package: str) -> None:
    """From the very folder that `jaxcompat run` came from, which may be a checkout that is not installed."""
    spec: Any = importlib.util.spec_from_file_location("jaxcompat", os.path.join(package, "__init__.py"))
    sys.modules["jaxcompat"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["jaxcompat"])


class _OtherEnvironment:
    """Another environment may have any Python and any JAX, so it is left alone. If it uses JAX, say so."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "jax" and self.prefix and "jaxcompat" not in sys.modules:
            print(
                f"jaxcompat: the compatibility layer is off for {sys.executable}, which is not the Python of "
                f"{self.prefix}. Install jaxcompat in that environment, and run it from there.",
                file=sys.stderr,
            )
            self.prefix = ""


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
    settings = json.loads(os.environ.get("JAXCOMPAT_RUN", "{}"))
    if settings and os.path.realpath(settings["prefix"]) == os.path.realpath(sys.prefix):
        if "jaxcompat" not in sys.modules:
            _import_jaxcompat(os.path.dirname(os.path.dirname(here)))
        importlib.import_module("jaxcompat.cli._activation").activate(settings)
    elif settings and "jaxcompat" not in sys.modules:
        sys.meta_path.insert(0, _OtherEnvironment(settings["prefix"]))

    # Run the environment's own sitecustomize, which this file hides.
    ours = sys.modules.pop("sitecustomize")
    if importlib.util.find_spec("sitecustomize") is None:
        sys.modules["sitecustomize"] = ours
    else:
        importlib.import_module("sitecustomize")


_start()
