"""Stored files of every format version, and JAX's own structures from every release."""

import pickle

import jax
import numpy as np
import pytest

import jaxcompat
from jaxcompat import testing
from jaxcompat._jax import structures
from jaxcompat._jax.probe import find
from jaxcompat.cli import main
from tests.programs import exchange, whole_state
from tests.programs.write_stock_structures import MAKERS
from tests.support import DATA

pytestmark = pytest.mark.filterwarnings("ignore:.*x64 is off")
STRUCTURES = [
    pytest.param(name, data, id=f"{path.stem}-{name}")
    for path in sorted((DATA / "stock_structures").glob("*.pkl"))
    for name, data in pickle.loads(path.read_bytes()).items()
]


@pytest.mark.parametrize(
    "path", sorted(DATA.glob("format_*/*.pkl")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
@pytest.mark.parametrize("weights_only", [None, False, True])
def test_arrays_that_each_jax_wrote(path, weights_only):
    exchange.verify(path, weights_only)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", ["state.pkl", "state.pkl.gz", "portable.pkl.gz"])
@pytest.mark.parametrize("route", ["load", "weights-only", "like", "convert"])
def test_a_whole_state(version, name, route, tmp_path):
    path, expected = DATA / f"format_{version}" / "whole" / name, whole_state.state()
    if route == "convert":
        assert main(["convert", str(path), str(tmp_path / "new")]) == 0
        path = tmp_path / "new"
    found = jaxcompat.load(
        path, weights_only=route == "weights-only" or None, like=expected if route == "like" else None
    )
    assert found.pop("plain") == expected.pop("plain") and found["tied"][0] is found["tied"][1]
    for value, wanted in zip(*map(jax.tree_util.tree_leaves, (found, expected))):
        assert (
            np.shape(value) == np.shape(wanted) and np.asarray(value).tolist() == np.asarray(wanted).tolist()
        )
    if "portable" not in name:
        testing.assert_same([found["tied"], found["small"]], [expected["tied"], expected["small"]])


@pytest.mark.parametrize("version", [1, 2])
def test_an_array_of_several_tiles(version):
    found = jaxcompat.load(DATA / f"format_{version}" / "whole" / "large.pkl.gz")
    assert np.array_equal(found, np.tile(whole_state.GRID, (100, 1)))


def under_the_layer(data):
    jaxcompat.legacy.install()
    return pickle.loads(data)


def can_pickle(value):
    try:
        return bool(pickle.dumps(value))
    except TypeError:
        return False


def trusting(data):
    return jaxcompat.loads(data, weights_only=False)


def safely(data):
    allow = [jax.lax.Precision, jax.lax.GatherScatterMode, jax.lax.RandomAlgorithm, jax.nn.gelu]
    return jaxcompat.loads(data, weights_only=True, allow=allow)


@pytest.mark.parametrize("load", [jaxcompat.loads, trusting, safely, under_the_layer])
@pytest.mark.parametrize(("name", "data"), STRUCTURES)
def test_structures_of_each_release(name, data, load):
    if name == "tree" and not structures.CAN_UNPICKLE_TREES:
        with pytest.raises(pickle.UnpicklingError, match=r"PyTreeDef.*Upgrade JAX"):
            jaxcompat.loads(data)
        return
    if load is under_the_layer and b"registry" in data and not find("jax._src.tree_util:default_registry"):
        pytest.skip("the compatibility layer reads older structures, and this one is newer")
    if load is under_the_layer and name == "algorithm" and not can_pickle(MAKERS[name]()):
        pytest.skip("this JAX cannot pickle or unpickle the enum")
    found, expected = load(data), MAKERS[name]()
    assert type(found) is type(expected) and found == expected and repr(found) == repr(expected)
