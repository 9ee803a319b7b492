"""The wrappers that JAX's transformations return for some NumPy and Python inputs."""

import pickle

import jax
import numpy as np
import pytest

import jaxcompat
from jaxcompat._jax import literals
from tests.support import CPUS, GRID, devices_of

pytestmark = pytest.mark.skipif(not literals.TYPES, reason="this JAX does not wrap host values")


def wrapped(value):
    result = jax.vjp(lambda x: x, value)[0]
    assert type(result) in literals.TYPES
    return result


@pytest.mark.parametrize("portable", [False, True])
@pytest.mark.parametrize("value", [GRID, GRID.T[::2], 2.5, 3, 1j], ids=lambda value: type(value).__name__)
def test_dump_writes_the_plain_value(value, portable):
    leaf = wrapped(value)
    data = jaxcompat.dumps([leaf, leaf], portable=portable)
    assert b"jax" not in data
    for first, second in (pickle.loads(data), jaxcompat.loads(data, weights_only=True)):
        assert type(first) is type(value) and np.array_equal(first, value) and first is second


def test_a_pickled_array_is_still_usable(exact_copies):
    result = pickle.loads(pickle.dumps(wrapped(GRID)))
    assert "63." in repr(result) and np.array_equal(jax.jit(lambda x: x + 1)(result), GRID + 1)


def test_the_gradient_of_an_integer():
    gradient = jax.grad(lambda x: 1.0 * x.sum(), allow_int=True)(jax.numpy.arange(2))
    result = jaxcompat.loads(jaxcompat.dumps(gradient))
    assert type(result) is np.ndarray and (result.shape, result.dtype) == ((2,), jax.float0)


def test_an_array_crosses_and_is_copied_like_any_numpy_array():
    leaf = wrapped(GRID)
    assert devices_of(jaxcompat.to_device(leaf, CPUS[1])) == {CPUS[1]}
    for result in (jaxcompat.copy(leaf), jaxcompat.to_host(leaf, writable=True)):
        assert np.array_equal(result, GRID) and not np.shares_memory(result, np.asarray(leaf))
