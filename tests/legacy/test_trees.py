import dataclasses

import pytest
from jax import tree_util

import jaxcompat
from tests.legacy.support import RUNNING

pytestmark = [
    pytest.mark.skipif(RUNNING < (0, 4, 30), reason="this JAX has them all"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
]


@pytest.fixture(autouse=True)
def old():
    jaxcompat.legacy.install(as_of="0.4.13")


def test_registered_keys_appear_in_every_path():
    @dataclasses.dataclass
    class Pair:
        first: object
        second: object

    tree_util.register_pytree_node(Pair, lambda p: ((p.first, p.second), None), lambda _, parts: Pair(*parts))
    keys = [tree_util.AttributeKeyPathEntry("first"), tree_util.GetitemKeyPathEntry("second")]
    tree_util.register_keypaths(Pair, lambda _: keys)
    tree = {"k": Pair(None, [Pair(1, (2, 3))])}
    paths = [
        tree_util.keystr(path)
        for path, _ in tree_util.tree_leaves_with_path(tree, lambda node: node == (2, 3))
    ]
    assert paths == ["['k']['second'][0].first", "['k']['second'][0]['second']"]
    assert tree_util.tree_map_with_path(lambda path, _: path[0].key, Pair(1, 2)) == Pair("first", "second")


def test_none_is_a_prefix_in_flatten_up_to_and_other_mismatches_are_errors():
    structure = tree_util.tree_structure({"a": None, "b": [1, None]})
    assert structure.flatten_up_to({"a": (5, 6), "b": [(7,), 8]}) == [(7,)]
    with pytest.raises(ValueError, match=r"None|arity"):
        structure.flatten_up_to({"a": 5, "b": [7]})
