"""64-bit arrays while x64 is off: the compatibility layer narrows as JAX does, and `load` stays exact."""

import pickle
import warnings

import jax
import numpy as np
import pytest

import jaxcompat
from jaxcompat._jax import context

pytestmark = pytest.mark.skipif(jax.__version__.startswith("0.2."), reason="this JAX pickles NumPy arrays")
FITTING = [np.array([0.1, 1e-300, np.inf]), np.array([-(2**31)]), np.array([7], "uint64"), np.array([0.1j])]
TOO_LARGE = [np.array([1e300]), np.array([1, 2**40]), np.array([2**32], "uint64"), np.array([1e300j])]


def wide(value):
    with context.enable_x64(True):
        return jax.device_put(value)


def install_the_layer():
    jaxcompat.install()
    jaxcompat.legacy.install()


def pickled_both_ways(value):
    """By stock JAX, and by the same program under the compatibility layer, which stays on."""
    stock = pickle.dumps(wide(value))
    install_the_layer()
    return stock, pickle.dumps(wide(value))


@pytest.mark.parametrize("value", [*FITTING, np.zeros((0, 2))], ids=repr)
def test_the_layer_narrows_as_jax_does(value):
    expected = pickle.loads(pickle.dumps(wide(value)))
    assert expected.dtype != value.dtype
    for data in pickled_both_ways(value):
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            result = pickle.loads(data)
        assert result.dtype == expected.dtype and np.array_equal(result, expected)
        with context.enable_x64(True):
            assert pickle.loads(data).dtype == value.dtype


@pytest.mark.parametrize("value", TOO_LARGE, ids=repr)
def test_the_layer_keeps_what_does_not_fit_and_warns(value):
    for data in pickled_both_ways(value):
        with pytest.warns(UserWarning, match=f"{value.dtype}.*NumPy.*jax_enable_x64") as caught:
            result = pickle.loads(data)
        assert (
            type(result) is np.ndarray
            and result.tobytes() == value.tobytes()
            and caught[0].filename == __file__
        )


def test_load_is_exact_and_warns_once():
    for data in pickled_both_ways(FITTING):
        with pytest.warns(UserWarning, match="64-bit") as caught:
            results = jaxcompat.loads(data)
        assert len(caught) == 1
        assert [np.asarray(x).tobytes() for x in results] == [x.tobytes() for x in FITTING]
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            jaxcompat.loads(data, to="host")
            with context.enable_x64(True):
                jaxcompat.loads(data)


def test_what_dump_wrote_stays_exact_under_the_layer():
    install_the_layer()
    assert pickle.loads(jaxcompat.dumps(wide(FITTING[0]))).dtype == "float64"


@pytest.mark.parametrize("value", TOO_LARGE, ids=repr)
@pytest.mark.parametrize("options", [{}, {"to": "cpu"}, {"weights_only": False}, {"like": None}])
def test_what_would_wrap_at_its_first_use_stays_numpy(value, options):
    options = {"like": [None]} if "like" in options else options
    with pytest.warns(UserWarning, match="comes back as a NumPy array"):
        (found,) = jaxcompat.loads(jaxcompat.dumps([wide(value)]), **options)
    assert type(found) is np.ndarray and found.tobytes() == value.tobytes()


def test_pickle_gives_a_wide_array_back_only_if_its_writer_had_it_with_x64_off(exact_copies):
    array = wide(TOO_LARGE[1])
    assert isinstance(pickle.loads(pickle.dumps(array)), jaxcompat.DeviceArray)
    with context.enable_x64(True):
        data = pickle.dumps(array)
    with pytest.warns(UserWarning, match="NumPy"):
        assert (pickle.loads(data) + 1).tolist() == [2, 2**40 + 1]
