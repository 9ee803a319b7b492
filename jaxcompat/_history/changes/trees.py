"""Pytrees and JAX's helpers for them."""

from jaxcompat._history.records import Behaviour, Record, Removal, Rename, Rewrite, SplitModule

CHANGES: list[Record] = [
    Rename(("jax.tree_multimap", "jax.tree_util.tree_multimap"), "jax.tree_util.tree_map"),
    Removal(
        ("jax.tree_util.AttributeKeyPathEntry",),
        "jax.tree_util.GetAttrKey",
        adapter="tree_util",
        rewrite=Rewrite("jax.tree_util.GetAttrKey", is_exact=False, form="name"),
    ),
    Removal(
        ("jax.tree_util.build_tree",), "jax.tree.unflatten with the flattened leaves", adapter="tree_util"
    ),
    Removal(
        ("jax.tree_util.register_keypaths",),
        "jax.tree_util.register_pytree_with_keys",
        adapter="tree_util",
        parameters="ty, handler",
        rewrite=Rewrite("None", is_exact=False, ignores=("ty", "handler")),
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
    Behaviour(
        "trees.none_as_prefix",
        "0.4.34",
        kind="refused",
        old="None is a prefix of any tree",
        advice="is_leaf=lambda x: x is None",
        functions=(
            "jax.tree_util.tree_map",
            "jax.tree.map",
            "jax.tree_util.tree_map_with_path",
            "jax.tree.map_with_path",
        ),
        probe="jax.tree_util.tree_map(max, [None, 1], [2, 3])",
    ),
    Behaviour(
        "trees.fields_left_out",
        "0.4.33",
        kind="refused",
        old="register_dataclass may leave out fields, which then take their defaults",
        advice="drop_fields=",
        functions=("jax.tree_util.register_dataclass",),
        needs_date=True,
        probe="""
            import dataclasses
            kind = dataclasses.make_dataclass("Pair", ["a", ("b", int, 2)])
            jax.tree_util.register_dataclass(kind, ["a"], [])
            jax.tree_util.tree_leaves(kind(1))
        """,
    ),
    Behaviour(
        "trees.keys_are_dataclasses",
        "0.4.36",
        kind="refused",
        old="The keys of a path, such as GetAttrKey, are dataclasses that can be extended",
        advice="a class of your own",
        probe="""
            import dataclasses
            fields, key = [("name", str), ("axis", int)], jax.tree_util.GetAttrKey
            kind = dataclasses.make_dataclass("Stacked", fields, bases=(key,), frozen=True)
            [str(kind("w", 2)), dataclasses.astuple(kind("w", 2)), dataclasses.astuple(key("b"))]
        """,
    ),
]
