"""A TPU's 64-bit floats have the range of float32, so the narrowing rule applies to them."""

import jax
import numpy as np
import pytest

import jaxcompat
from jaxcompat._jax import context
from tests.support import on_cpu


@pytest.mark.parametrize("source", [np.asarray, on_cpu], ids=["from NumPy", "from a CPU device"])
@pytest.mark.parametrize("large", [1e300, -1e39, complex(1, 1e300)])
def test_a_value_that_would_overflow_is_refused_only_there(backend, source, large):
    device = jax.devices(backend)[0]
    with context.enable_x64(True):
        tree = {"fits": source(np.array([np.inf, np.nan, 3e38, 0.1])), "w": source(np.array([1, large]))}
        if backend == "tpu":
            with pytest.raises(ValueError, match=r"tree\['w'\] holds .* does not fit a TPU's"):
                jaxcompat.to_device(tree, device)
        else:
            assert jaxcompat.to_device(tree, device)["w"].tolist() == [1, large]
        assert np.allclose(jaxcompat.to_device(tree["fits"], device), tree["fits"], equal_nan=True)
