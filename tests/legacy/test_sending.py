"""Old code's functions can be sent to another process, as Ray and joblib do with cloudpickle."""

import pickle
import sys
import types

import cloudpickle
import jax
import numpy as np
import pytest

import jaxcompat
from tests.legacy.support import RUNNING, run

pytestmark = pytest.mark.skipif(RUNNING < (0, 9, 2), reason="this JAX cannot pickle all of them itself")

FUNCTIONS = """
@jax.custom_jvp
def forward(v):
    return v * 2
forward.defjvp(lambda primals, tangents: (primals[0] * 2, tangents[0] * 3))
@jax.custom_vjp
def backward(v):
    return v * 2
backward.defvjp(lambda v: (v * 2, None), lambda _, cotangent: (cotangent * 3,))
result = {
    "jit": jax.jit(lambda v: v * 3),
    "pmap": jax.pmap(lambda v: jax.lax.psum(v, "i") * 3, "i"),
    "custom_jvp": forward,
    "custom_vjp": backward,
    "relu": lambda v, activation=jax.nn.relu: activation(v) * 3,
}
"""


@pytest.mark.parametrize("kind", ["jit", "pmap", "custom_jvp", "custom_vjp", "relu"])
def test_a_transformed_function_survives_cloudpickle(kind):
    if kind == "custom_vjp" and RUNNING < (0, 11, 0):
        pytest.skip("this JAX cannot unpickle its own")
    with jaxcompat.legacy.install(as_of="0.2.28"):
        function = run(FUNCTIONS)[0][kind]
        function(np.ones(1))
        received = pickle.loads(cloudpickle.dumps(function))
        assert jax.grad(lambda v: received(v).sum())(np.ones(1)) == 3


def functions_of_jax():
    return {
        value
        for name, module in list(sys.modules.items())
        if name.startswith("jax.")
        for key, value in vars(module).items()
        if isinstance(value, types.FunctionType) and key != "__getattr__"
    }


def test_every_wrapper_in_a_module_is_saved_by_its_name():
    before = functions_of_jax()
    with jaxcompat.legacy.install(as_of="0.2.28"):
        wrappers = [
            each for each in functions_of_jax() - before if "jaxcompat" in each.__globals__["__name__"]
        ]
        assert len(wrappers) > 100
        assert all(pickle.loads(pickle.dumps(each)) is each for each in wrappers)


def test_a_pmapped_method_is_bound():
    with jaxcompat.legacy.install(as_of="0.2.28"):

        class Scaler:
            factor = 2
            scale = jax.pmap(lambda self, v: v * self.factor, static_broadcasted_argnums=0)

        assert Scaler().scale(np.ones(1)) == 2
