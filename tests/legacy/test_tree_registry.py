"""The same answers from JAX's own registry, where it has one, and from the restored one."""

import collections

import jax
import pytest

import jaxcompat
from tests.legacy.support import run
from tests.support import needs_today

pytestmark = needs_today


@jax.tree_util.register_pytree_node_class
class Node(collections.UserList):
    def tree_flatten(self):
        return self.data, "label"

    @classmethod
    def tree_unflatten(cls, label, children):
        return cls(children)


@pytest.fixture
def registry():
    jaxcompat.legacy.install()
    return run("from jax._src.tree_util import _registry as result")[0]


@pytest.mark.parametrize("node", [Node([1, [2]]), {"b": [2], "a": 1}, (1, [2]), [1, [2]]])
def test_a_node_is_taken_apart_and_built_again(registry, node):
    children, data = registry[type(node)].to_iter(node)
    rebuilt = registry.get(type(node)).from_iter(data, children)
    assert list(children) == [1, [2]] and rebuilt == node and type(rebuilt) is type(node)


def test_leaves_and_named_tuples_are_not_in_it(registry):
    assert int not in registry and registry.get(collections.namedtuple("Pair", "a b")) is None
