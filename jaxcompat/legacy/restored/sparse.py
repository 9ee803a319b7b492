"""What `jax.experimental.sparse` has lost."""

import functools

from jaxcompat._jax.probe import find

_bcoo = find("jax.experimental.sparse:bcoo")

BCOOInfo = _bcoo.SparseInfo
bcoo_rdot_general = functools.partial(_bcoo._bcoo_rdot_general, preferred_element_type=None)
bcoo_spdot_general = functools.partial(_bcoo._bcoo_spdot_general, preferred_element_type=None)
