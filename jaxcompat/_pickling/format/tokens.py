"""The dict that all the records of one pickle share.

Pickle stores an object once, so every record of one load receives the same new copy of it. That is how a
plain `pickle.load` gives one warning, and not one for each array.
"""

from __future__ import annotations

Token = dict[object, object]

EXACT: Token = {}
# For a 64-bit array that existed while x64 was off. `pickle.load` makes it again, whatever its values.
WIDE: Token = {"wide": True}
# Marks a pickle that replaces stock JAX's, whose 64-bit arrays `pickle.load` narrows while x64 is off.
LIKE_STOCK: Token = {"narrow": True}
ALL = (EXACT, WIDE, LIKE_STOCK)
# What `pickle.dumps` writes under `install()`. The compatibility layer changes it.
installed = EXACT
