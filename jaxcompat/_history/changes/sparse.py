"""Sparse matrices."""

from jaxcompat._history import versions
from jaxcompat._history.records import Behaviour, Record, Removal, Rename

PACKAGE = "jax.experimental.sparse"
_PRODUCTS = ("todense", "fromdense", "matvec", "matmat")
_OF_BCOO = (
    "todense fromdense transpose dot_general broadcast_in_dim reduce_sum multiply_sparse multiply_dense"
)
# Each with the first release in which it took or gave a whole matrix.
ON_BUFFERS_UNTIL = {
    **{f"coo_{name}": (0, 3, 2) for name in _PRODUCTS},
    **{f"bcoo_{name}": (0, 3, 5) for name in _OF_BCOO.split()},
    "bcoo_extract": (0, 4, 2),
    **{f"csr_{name}": (0, 4, 5) for name in _PRODUCTS},
}

CHANGES: list[Record] = [
    Removal((f"{PACKAGE}.bcoo.BCOOInfo",), "the matrix itself", adapter="sparse"),
    Rename((f"{PACKAGE}.bcoo._bcoo_nse",), f"{PACKAGE}.util._count_stored_elements"),
    Removal(
        (f"{PACKAGE}.bcoo_rdot_general", f"{PACKAGE}.bcoo_spdot_general"),
        f"{PACKAGE}.bcoo_dot_general",
        adapter="sparse",
    ),
    Behaviour(
        "sparse.buffers",
        versions.show(max(ON_BUFFERS_UNTIL.values())),
        kind="silent",
        old="The functions of sparse matrices take and give their buffers",
        advice="the COO, CSR or BCOO matrix itself",
        functions=tuple(f"{PACKAGE}.{name}" for name in ON_BUFFERS_UNTIL),
        is_gradual=True,
        probe="""
            from jax.experimental import sparse
            isinstance(sparse.csr_fromdense(jnp.diag(x), nse=3), (tuple, list))
        """,
    ),
]
