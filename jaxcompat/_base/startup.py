"""The environment variables that switch jaxcompat on in each Python process that inherits them."""

from __future__ import annotations

import json
import os
import sys

# It holds the sitecustomize module that reads JAXCOMPAT_RUN.
_FOLDER = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "cli", "_startup")


def variables(**settings: object) -> dict[str, str]:
    folders = [_FOLDER, *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    return {
        "JAXCOMPAT_RUN": json.dumps({"prefix": sys.prefix, **settings}),
        "PYTHONPATH": os.pathsep.join(dict.fromkeys(filter(None, folders))),
    }
