import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcompat
from jaxcompat.serving import endpoint
from tests.support import GRID


def test_inputs_reach_the_device_and_outputs_are_plain_numpy():
    def model(x, names):
        assert isinstance(x, jaxcompat.DeviceArray) and isinstance(names, np.ndarray)
        return {"z": x.astype(jnp.bfloat16), "fortran": np.asfortranarray(GRID), "names": np.array(["é"] * 8)}

    reply = endpoint(model)(x=GRID.astype("float64"), names=np.array([b"a"] * 8, object))
    assert list(reply) == ["z", "fortran", "names"] and reply["names"][0] == "é".encode()
    assert all(type(array) is np.ndarray and array.flags.c_contiguous for array in reply.values())
    assert (
        reply["z"].dtype == "float32"
        and np.array_equal(reply["z"], GRID)
        and np.array_equal(reply["fortran"], GRID)
    )


def test_unbatched_scalars_are_wrapped():
    reply = endpoint(
        lambda: {"loss": jnp.float32(2), "step": 3, "ok": np.True_, "path": "a"}, batched=False
    )()
    assert {name: array.tolist() for name, array in reply.items()} == {
        "loss": [2],
        "step": [3],
        "ok": [True],
        "path": [b"a"],
    }


def test_bytes_and_text_arrive_whole():
    outputs = {"image": b"\xff\0\0", "parts": [b"a\0", b""], "names": np.array(["é"], object)}
    reply = endpoint(lambda: outputs, batched=False)()
    assert [array.tolist() for array in reply.values()] == [[b"\xff\0\0"], [b"a\0", b""], ["é".encode()]]


@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.parametrize("wrong", [jnp.sum, lambda x: x[0]])
def test_an_output_without_the_batch_dimension_is_named(size, wrong):
    with pytest.raises(ValueError, match=r"outputs\['loss'\].*batched=False"):
        endpoint(jax.jit(lambda x: {"y": x, "loss": wrong(x)}))(x=GRID[:size])


@pytest.mark.parametrize(
    ("function", "inputs", "error", "message"),
    [
        (dict, {"a": GRID, "b": GRID[:2]}, ValueError, "share no leading batch"),
        (dict, {"ids": np.array([2**40])}, ValueError, r"inputs\['ids'\] holds"),
        (lambda x: {"y": np.ma.masked_less(GRID, 1)}, {"x": GRID}, TypeError, "masked array"),
        (lambda x: {"y": [1, "a"]}, {"x": GRID[:2]}, TypeError, "is not an array"),
        (lambda x: x, {"x": GRID}, TypeError, "must return a dict"),
        (lambda x: {"y": {"inner": x}}, {"x": GRID}, TypeError, r"outputs\['y'\] is not an array"),
    ],
)
def test_bad_calls(function, inputs, error, message):
    with pytest.raises(error, match=message):
        endpoint(function)(**inputs)
