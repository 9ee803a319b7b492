"""What gets copied and saved."""

from __future__ import annotations

import functools

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.rows import require
from benchmarks.timing import MIB


def plain_dicts() -> list[dict[str, object]]:
    """A training log of 100,000 entries, with no array in it."""
    return [{"step": step, "loss": 1 / (step + 1), "name": f"run{step}"} for step in range(100_000)]


def small_leaves(count: int = 1000) -> dict[str, jax.Array]:
    """Leaves of 100 shapes."""
    return {
        f"leaf{index}": jax.device_put(np.full(8 + index % 100, index, "float32")) for index in range(count)
    }


def big_array(mebibytes: int = 256) -> jax.Array:
    return jnp.full(mebibytes * MIB // 4, 1.5, "float32").block_until_ready()


def small_sharded_leaves() -> list[jax.Array]:
    return _sharded([(jax.device_count(), 8 + index % 20) for index in range(200)])


def large_sharded_leaves() -> list[jax.Array]:
    return _sharded([(8192 - 8192 % jax.device_count(), 1024)] * 8)


def _sharded(shapes: list[tuple[int, int]]) -> list[jax.Array]:
    mesh = jax.sharding.Mesh(np.array(jax.devices()), ("x",))
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("x"))
    return jax.block_until_ready(jax.device_put([np.ones(shape, "float32") for shape in shapes], sharding))


@functools.cache
def model() -> dict[str, object]:
    """A flax transformer encoder of six layers with its Adam moments: about 220 MiB."""
    require("flax", "optax")
    import optax
    from flax import linen

    class Encoder(linen.Module):
        @linen.compact
        def __call__(self, x: jax.Array) -> jax.Array:
            for _ in range(6):
                x += linen.SelfAttention(8)(linen.LayerNorm()(x))
                x += linen.Dense(512)(linen.gelu(linen.Dense(2048)(linen.LayerNorm()(x))))
            return x

    params = Encoder().init(jax.random.key(0), jnp.ones((1, 4, 512)))
    return {"params": params, "optimizer": optax.adam(1e-3).init(params)}


def flat_model() -> dict[str, jax.Array]:
    return {str(index): leaf for index, leaf in enumerate(jax.tree_util.tree_leaves(model()))}
