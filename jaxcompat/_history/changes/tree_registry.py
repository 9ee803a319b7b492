"""The private registry of pytree nodes."""

from jaxcompat._history.records import Record, Removal

CHANGES: list[Record] = [
    Removal(
        ("jax._src.tree_util._registry", "jax._src.tree_util._RegistryEntry"),
        "jax.tree_util.is_tree_node and flatten_one_level",
        adapter="tree_registry",
    ),
]
