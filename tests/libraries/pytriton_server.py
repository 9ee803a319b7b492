"""One batched and two unbatched endpoints behind a real PyTriton server, reached by its real client."""

import socket
import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from pytriton.client import ModelClient
from pytriton.client.exceptions import PyTritonClientInferenceServerError
from pytriton.decorators import batch, sample
from pytriton.model_config import ModelConfig, Tensor
from pytriton.triton import Triton, TritonConfig

import jaxcompat
from jaxcompat.serving import endpoint

X = np.linspace(-1, 1, 8, dtype="float32").reshape(4, 2)
Y = X @ np.array([[2], [-1]], "float32")
state = {"weights": jnp.zeros((2, 1))}


def predict(x):
    return {"y": (x @ state["weights"]).astype(jnp.bfloat16)}


def train(x, y):
    for _ in range(200):
        loss, gradient = jax.value_and_grad(lambda w: jnp.mean((x @ w - y) ** 2))(state["weights"])
        state["weights"] -= 0.5 * gradient
    return {"loss": loss}


def save(path):
    jaxcompat.dump(state, path.item().decode())
    return {"saved": True}


def tensor(name, *shape, dtype=np.float32):
    return Tensor(name=name, dtype=dtype, shape=shape)


with socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]
# Triton listens on every interface unless it is told otherwise.
config = TritonConfig(
    http_address="127.0.0.1",
    http_port=port,
    allow_grpc=False,
    allow_metrics=False,
    allow_sagemaker=False,
    allow_vertex_ai=False,
)
unbatched = ModelConfig(batching=False)

with Triton(config=config) as server, tempfile.TemporaryDirectory() as folder:
    server.bind("predict", batch(endpoint(predict)), [tensor("x", 2)], [tensor("y", 1)])
    server.bind("wrong", batch(endpoint(lambda x: {"y": x.sum()})), [tensor("x", 2)], [tensor("y", 1)])
    inputs = [tensor("x", -1, 2), tensor("y", -1, 1)]
    server.bind(
        "train", sample(endpoint(train, batched=False)), inputs, [tensor("loss", 1)], config=unbatched
    )
    inputs, outputs = [tensor("path", 1, dtype=bytes)], [tensor("saved", 1, dtype=np.bool_)]
    server.bind("save", sample(endpoint(save, batched=False)), inputs, outputs, config=unbatched)
    server.run()

    def ask(model, method, **arrays):
        with ModelClient(f"http://127.0.0.1:{port}", model) as client:
            return getattr(client, method)(**arrays)

    assert ask("train", "infer_sample", x=X, y=Y)["loss"].item() < 1e-3
    for size in (1, 4):
        np.testing.assert_allclose(ask("predict", "infer_batch", x=X[:size])["y"], Y[:size], atol=0.05)
    checkpoint = Path(folder, "state.pkl")
    assert ask("save", "infer_sample", path=np.array([bytes(checkpoint)]))["saved"].item()
    assert np.array_equal(jaxcompat.load(checkpoint)["weights"], state["weights"])
    try:
        ask("wrong", "infer_batch", x=X[:1])
    except PyTritonClientInferenceServerError as error:
        assert "batched=False" in str(error)
    else:
        raise AssertionError("An output without a batch dimension was accepted")
print("PyTriton answered on all three endpoints")
