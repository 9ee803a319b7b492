"""One record for each change to JAX, or to a library under it. Each module here has a list `CHANGES`."""

from __future__ import annotations

import importlib
import pkgutil

from jaxcompat._history.records import Behaviour, Record, Removal, Rename, SettledOption, SplitModule

RECORDS: list[Record] = [
    record
    for module in pkgutil.iter_modules(__path__)
    for record in importlib.import_module(f"{__name__}.{module.name}").CHANGES
]
BEHAVIOURS = {each.id: each for each in RECORDS if isinstance(each, Behaviour)}
RENAMES = {name: each.to for each in RECORDS if isinstance(each, Rename) for name in each.names}
REMOVALS = {name: each for each in RECORDS if isinstance(each, Removal) for name in each.names}
SPLIT_MODULES = {name: each for each in RECORDS if isinstance(each, SplitModule) for name in each.names}
SETTLED_OPTIONS = {name: each for each in RECORDS if isinstance(each, SettledOption) for name in each.names}
