"""`import jaxcompat.auto` is the whole drop-in: `install()` plus `legacy.install()`.

The environment variable JAXCOMPAT_AS_OF is passed on as `as_of`.
"""

import os

from jaxcompat import install, legacy

try:
    legacy.install(as_of=os.environ.get("JAXCOMPAT_AS_OF") or None)
except ValueError as error:
    raise ValueError(f"JAXCOMPAT_AS_OF: {error}") from None
install()
