"""Pytrees and JAX's helpers for them."""

from jaxcompat._history.records import Record, Removal, Rename, Rewrite, SplitModule

CHANGES: list[Record] = [
    Rename(("jax.tree_multimap", "jax.tree_util.tree_multimap"), "jax.tree_util.tree_map"),
    Rename(("jax.tree_util.AttributeKeyPathEntry",), "jax.tree_util.GetAttrKey", is_exact=False),
    Removal(
        ("jax.tree_util.build_tree",), "jax.tree.unflatten with the flattened leaves", adapter="tree_util"
    ),
    Removal(
        ("jax.tree_util.register_keypaths",), "jax.tree_util.register_pytree_with_keys", adapter="tree_util"
    ),
    Removal(
        ("jax.tree_util.GetitemKeyPathEntry",),
        "jax.tree_util.DictKey or SequenceKey",
        adapter="tree_util",
        parameters="key",
        rewrite=Rewrite("jax.tree_util.DictKey({key})", is_exact=False),
    ),
    Removal(
        ("jax.util.split_dict", "jax.util.split_merge", "jax.util.as_hashable_function"),
        "a helper of your own",
        adapter="util",
    ),
    SplitModule(("jax.util",), "helpers of your own"),
]
