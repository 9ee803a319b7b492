"""chex 0.1.5: dataclasses, assertions, trace counting, fakes and chexify."""

import chex
import jax
import jax.numpy as jnp
import numpy as np


@chex.dataclass
class Pair:
    a: chex.ArrayDevice
    b: chex.ArrayDevice


def fails(function, *args):
    try:
        function(*args)
    except AssertionError:
        return True
    return False


pair = Pair(a=jnp.ones((2, 3)), b=jnp.arange(3.0))
double = jax.jit(chex.assert_max_traces(lambda p: jax.tree_map(lambda x: 2 * x, p), n=1))
chex.assert_trees_all_close(double(double(pair)), Pair(a=4 * pair.a, b=4 * pair.b))
assert fails(double, Pair(a=pair.b, b=pair.a))
chex.assert_shape(pair.a, (2, None))
chex.assert_type(pair.a, float)
chex.assert_tree_is_on_device(pair, platform="cpu")
chex.assert_tree_is_on_host(jax.device_get(pair))
assert fails(chex.assert_rank, pair.a, 1)
with chex.fake_pmap_and_jit():
    np.testing.assert_array_equal(jax.pmap(lambda x: jax.lax.psum(x, "i"), "i")(pair.b), [3, 3, 3])


@chex.chexify
@jax.jit
def checked(x):
    chex.assert_tree_all_finite(x)
    return x


checked(pair.b)
chex.block_until_chexify_assertions_complete()
assert fails(lambda: (checked(pair.b / 0), chex.block_until_chexify_assertions_complete()))
