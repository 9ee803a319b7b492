"""The rules. Each module here defines its rules with `base.rule`, and is found by being here."""

from __future__ import annotations

import importlib
import os

from jaxcompat.lint.rules import base

for _file in sorted(os.listdir(os.path.dirname(__file__))):
    if _file.endswith(".py") and not _file.startswith("_"):
        importlib.import_module(f"{__name__}.{_file.removesuffix('.py')}")

# By code, which is also the order in which they run.
RULES = dict(sorted(base.REGISTERED.items()))
