"""The dict that all the records of one pickle share.

Pickle stores an object once, so every record of one load receives the same new copy of it. That is how a
plain `pickle.load` gives one warning, and not one for each array.
"""

from __future__ import annotations

Token = dict[object, object]

EXACT: Token = {}
# Marks a pickle that stands in for stock JAX's, whose 64-bit arrays `pickle.load` narrows while x64 is off.
LIKE_STOCK: Token = {"narrow": True}
# What `pickle.dumps` writes under `install()`. The drop-in changes it.
installed = EXACT
