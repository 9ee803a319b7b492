"""A traceback under the layer shows the user's frames, and none of the layer's wrappers."""

import sys
import traceback
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest

import jaxcompat
from tests.legacy.support import RUNNING

pytestmark = pytest.mark.skipif(
    sys.version_info < (3, 11) or RUNNING < (0, 6), reason="this needs Python 3.11 and JAX 0.6 or later"
)


def fail(*args):
    raise KeyError("the user's own")


def layer_frames(call, filtering):
    before = jax.config.jax_traceback_filtering
    jax.config.update("jax_traceback_filtering", filtering)
    try:
        with jaxcompat.legacy.install(as_of="0.2.28"), pytest.raises(KeyError) as caught:
            call()
    finally:
        jax.config.update("jax_traceback_filtering", before)
    files = [Path(frame.filename) for frame in traceback.extract_tb(caught.tb)]
    return [file.name for file in files if Path(jaxcompat.__file__).parent in file.parents]


CALLS = {
    "cond": lambda: jax.lax.cond(True, fail, fail, 1.0),
    "scan": lambda: jax.lax.scan(fail, 0, jnp.ones(2)),
    "nested jit": lambda: jax.jit(lambda x: jax.jit(fail)(x))(1.0),
    "grad of a loop": lambda: jax.grad(lambda x: jax.lax.fori_loop(0, 2, fail, x))(1.0),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_wrappers_are_filtered(call):
    assert layer_frames(call, "quiet_remove_frames") == []


def test_wrappers_show_with_filtering_off():
    assert layer_frames(CALLS["scan"], "off") != []
