"""Files that other JAX releases pickled, with tests/programs/write_stock_pickles.py."""

import gzip
import io
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcompat
from jaxcompat import testing
from jaxcompat._jax import keys
from jaxcompat.cli import main
from tests.support import DATA

pytestmark = pytest.mark.filterwarnings("ignore:.*x64 is off")
GRID = np.arange(6, dtype="float32").reshape(2, 3)
WRAPPED = sorted((DATA / "stock_pickles").glob("*-wrapped_*.pkl"))
FILES = sorted({*(DATA / "stock_pickles").glob("*.pkl")} - {*WRAPPED})


def through_pickle(path, tmp_path):
    jaxcompat.legacy.install()
    return pickle.loads(path.read_bytes())


def converted(path, tmp_path):
    assert main(["convert", str(path), str(tmp_path / "new.pkl")]) == 0
    assert b"jax._src" not in (tmp_path / "new.pkl").read_bytes()
    return jaxcompat.load(tmp_path / "new.pkl", weights_only=True)


ROUTES = {
    "load": lambda path, _: jaxcompat.load(path),
    "weights-only": lambda path, _: jaxcompat.load(path, weights_only=True),
    "gzip": lambda path, _: jaxcompat.load(io.BytesIO(gzip.compress(path.read_bytes()))),
    "pickle": through_pickle,
    "convert": converted,
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_exact_values(path, route, tmp_path):
    _, version, kind = path.stem.split("-")
    if kind in ("key", "unsafe_rbg") and not keys.SUPPORTED:
        with pytest.raises(pickle.UnpicklingError, match="to='host'"):
            jaxcompat.load(path)
        assert jaxcompat.load(path, to="host").tolist()[:2] == [0, 7]
        return
    value = ROUTES[route](path, tmp_path)
    if kind == "params":
        assert (
            value["step"] == 7 and value["layers"][1] == () and np.array_equal(value["layers"][0], GRID > 2)
        )
        value = value["w"]
    # JAX 0.2.28 itself wrote NumPy arrays, and with x64 off these integers would wrap.
    on_host = version == "0.2.28" or kind in ("host_bfloat16", "int64")
    assert isinstance(value, np.ndarray) == on_host
    if kind in ("key", "unsafe_rbg"):
        with jax.default_prng_impl(kind.replace("key", "threefry2x32")):
            fresh = jax.random.key(7)
        assert value.dtype == fresh.dtype and jax.random.uniform(value) == jax.random.uniform(fresh)
    elif kind == "weak":
        narrowed = route == "pickle" and not on_host
        assert value.dtype == ("float32" if narrowed else "float64")
        assert value.item() == 2 and (on_host or value.aval.weak_type)
    else:
        halves = GRID.astype(jnp.bfloat16)
        expected = {"int64": np.array([2**40 + 5, -1]), "pmap": GRID + 1, "params": GRID}.get(kind, halves)
        assert value.dtype == expected.dtype and np.asarray(value).tobytes() == expected.tobytes()
    assert (jnp.ones(2, jnp.bfloat16) + 1).tolist() == [2, 2]


@pytest.mark.parametrize("route", ["load", "weights-only", "convert"])
@pytest.mark.parametrize("path", WRAPPED, ids=lambda path: path.stem)
def test_a_wrapped_host_value_loads_plain(path, route, tmp_path):
    if b"ShapedArray" in path.read_bytes() and route != "convert":
        # The number holds a type of that JAX's, so only convert reads it everywhere.
        with pytest.raises(pickle.UnpicklingError, match="ShapedArray"):
            ROUTES[route](path, tmp_path)
        return
    value, expected = ROUTES[route](path, tmp_path), GRID if "array" in path.stem else 2.5
    assert type(value) is type(expected) and np.array_equal(value, expected)


def test_what_old_dill_wrote():
    """dill 0.3.4 names NumPy's `_reconstruct` as an attribute of a module that it imports."""
    name = b"cnumpy.core.multiarray\n_reconstruct\n"
    module = b"cdill._dill\n_import_module\n(Vnumpy.core._multiarray_umath\ntR"
    call = b"cdill._dill\n_get_attr\n(%bV_reconstruct\ntR" % module
    data = pickle.dumps({"w": GRID}, 2).replace(b"numpy._core", b"numpy.core").replace(name, call)
    assert call in data
    for options in ({}, {"weights_only": True}, {"like": {"w": GRID * 0}}):
        assert np.array_equal(jaxcompat.loads(data, **options)["w"], GRID)


@pytest.mark.skipif(jax.__version__.startswith("0.2."), reason="this JAX pickles NumPy arrays")
def test_the_compatibility_layer_names_jaxcompat_only_where_stock_pickle_would_lose_something():
    plain = [jnp.ones(2), jnp.asarray(1.0), *([jax.random.key(0)] if keys.SUPPORTED else [])]
    placed = jax.device_put(GRID, jax.devices()[-1])
    jaxcompat.install()
    jaxcompat.legacy.install()
    data, other = pickle.dumps(plain), pickle.dumps(placed)
    testing.assert_same([pickle.loads(data), pickle.loads(other)], [plain, placed])
    jaxcompat.uninstall()
    assert b"jaxcompat" not in data and b"jaxcompat" in other
    testing.assert_same(pickle.loads(data), plain)
