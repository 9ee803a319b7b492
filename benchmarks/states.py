"""What gets copied and saved."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.timing import MIB


def small_leaves(count: int = 1000) -> dict[str, Any]:
    """Leaves of 100 shapes."""
    return {
        f"leaf{index}": jax.device_put(np.full(8 + index % 100, index, "float32")) for index in range(count)
    }


def big_array(mebibytes: float = 256) -> Any:
    return jnp.full(int(mebibytes * MIB) // 4, 1.5, "float32").block_until_ready()


def sharded(shapes: list[tuple[int, int]]) -> list[Any]:
    mesh = jax.sharding.Mesh(np.array(jax.devices()), ("x",))
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("x"))
    hosts = [np.ones((rows * mesh.size, width), "float32") for rows, width in shapes]
    return jax.block_until_ready(jax.device_put(hosts, sharding))


def model_state() -> dict[str, Any]:
    """A flax transformer encoder of six layers with its Adam moments: about 220 MiB."""
    import optax
    from flax import linen

    class Encoder(linen.Module):
        @linen.compact
        def __call__(self, x: Any) -> Any:
            for _ in range(6):
                x += linen.SelfAttention(8)(linen.LayerNorm()(x))
                x += linen.Dense(512)(linen.gelu(linen.Dense(2048)(linen.LayerNorm()(x))))
            return x

    params = Encoder().init(jax.random.key(0), jnp.ones((1, 4, 512)))
    return {"params": params, "optimizer": optax.adam(1e-3).init(params)}
