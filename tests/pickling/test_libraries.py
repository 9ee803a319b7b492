"""The state of real libraries, where they are installed."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcompat
from jaxcompat.cli import main

cloudpickle = pytest.importorskip("cloudpickle")


def linen(seed):
    nn, optax = pytest.importorskip("flax.linen"), pytest.importorskip("optax")
    from flax.core import freeze
    from flax.training.train_state import TrainState

    params = freeze(nn.Dense(2, param_dtype=jnp.bfloat16).init(jax.random.key(seed), jnp.ones(3)))
    return TrainState.create(apply_fn=None, params=params, tx=optax.MultiSteps(optax.adamw(0.1), 2))


def nnx_module(seed):
    nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)
    rngs = nnx.Rngs(seed)
    return nnx.state(nnx.Sequential(nnx.Linear(2, 2, rngs=rngs), nnx.Dropout(0.1, rngs=rngs)))


def equinox(seed):
    return pytest.importorskip("equinox").nn.MLP(2, 2, 4, 2, key=jax.random.key(seed))


def haiku(seed):
    hk = pytest.importorskip("haiku")
    params = hk.transform(lambda x: hk.nets.MLP([3, 3])(x)).init(jax.random.key(seed), jnp.ones(3))
    return hk.data_structures.to_immutable_dict(params)


def values(tree):
    arrays = [leaf for leaf in jax.tree_util.tree_leaves(tree) if isinstance(leaf, jaxcompat.DeviceArray)]
    assert arrays
    return [array.tobytes() for array in jaxcompat.to_host(arrays)]


@pytest.mark.parametrize("make", [linen, nnx_module, equinox, haiku])
class TestState:
    @pytest.mark.parametrize("write", [lambda x: jaxcompat.dumps(x, leaves_only=True), cloudpickle.dumps])
    def test_into_a_template(self, make, write):
        saved, template = make(1), make(0)
        found = jaxcompat.loads(write(saved), like=template, weights_only=True)
        assert values(found) == values(saved) != values(template)
        assert jax.tree_util.tree_structure(found) == jax.tree_util.tree_structure(template)

    def test_without_its_classes(self, make):
        found = jaxcompat.loads(cloudpickle.dumps(make(1)), weights_only=True, on_unknown="stub")
        assert set(values(found)) >= set(values(make(1)))

    def test_through_convert(self, make, tmp_path):
        (tmp_path / "old").write_bytes(cloudpickle.dumps(make(1)))
        assert main(["convert", str(tmp_path / "old"), str(tmp_path / "new")]) == 0
        assert values(pickle.loads((tmp_path / "new").read_bytes())) == values(make(1))


def test_an_equinox_model_with_its_functions():
    model = equinox(0)
    assert np.array_equal(jaxcompat.loads(jaxcompat.dumps(model))(jnp.ones(2)), model(jnp.ones(2)))


def test_what_dill_wrote():
    dill = pytest.importorskip("dill")
    data = dill.dumps({"host": np.arange(3), "key": jax.random.key(3), "cut": slice(2)})
    for found in (jaxcompat.loads(data), jaxcompat.loads(data, weights_only=True, on_unknown="stub")):
        assert found["host"].tolist() == [0, 1, 2] and found["cut"] == slice(2)
        assert found["key"] == jax.random.key(3)
