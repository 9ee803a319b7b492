"""The seeded random numbers of earlier releases."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, ArrayLike, DType, Shape
from jaxcompat.legacy import _attributes
from jaxcompat.legacy._restorer import Condition, Restorer

Sampler = Callable[..., Array]


def _replace(restore: Restorer, name: str, sampler: Sampler, when: Condition | None = None) -> None:
    """JAX's samplers call each other through private modules, and so do its initializers."""
    home = "jax._src.random.core" if "jax._src.random.core" in sys.modules else "jax._src.random"
    if name not in vars(sys.modules[home]):
        raise NotImplementedError(f"jaxcompat cannot give this JAX the old random numbers of {name}.")
    restore.replace(
        sampler, *{f"{module}.{name}" for module in (home, "jax._src.random", "jax.random")}, when=when
    )


def streams(restore: Restorer) -> None:
    option = "jax_threefry_partitionable"
    # An option that the program sets itself wins, whether it does so before this or after.
    if option.upper() not in os.environ and option not in _attributes.options_set:
        before = getattr(jax.config, option)

        def set_option(value: object) -> None:
            if option not in _attributes.options_set:
                jax.config.update(option, value)
                _attributes.options_set.discard(option)

        set_option(False)
        restore.patches.on_stop(functools.partial(set_option, before))


def student_t(restore: Restorer) -> None:
    def t(
        today: Sampler,
        key: Array,
        df: ArrayLike,
        shape: Shape | None = (),
        dtype: DType | None = None,
        **options: object,
    ) -> Array:
        dtype, shape = jax.dtypes.canonicalize_dtype(dtype or float), np.shape(df) if shape is None else shape
        shared, half = jax.random.split(key)[0], jnp.asarray(df, dtype) / 2
        return jax.random.normal(shared, shape, dtype) * jnp.sqrt(
            half / jax.random.gamma(shared, half, shape, dtype)
        )

    _replace(restore, "t", t)


def narrow_floats(restore: Restorer) -> None:
    def is_bfloat16(
        key: object, shape: object = (), dtype: DType | None = None, *_: object, **__: object
    ) -> bool:
        return dtype is not None and np.dtype(jnp.bfloat16) == dtype

    def uniform(
        today: Sampler,
        key: Array,
        shape: Shape = (),
        dtype: DType | None = None,
        minval: ArrayLike = 0.0,
        maxval: ArrayLike = 1.0,
        **options: object,
    ) -> Array:
        # The top seven of 16 bits are the fraction.
        fraction = (jax.random.bits(key, shape, "uint16") >> 9).astype(dtype) / 128
        low, high = jnp.asarray(minval, dtype), jnp.asarray(maxval, dtype)
        return jnp.maximum(low, fraction * (high - low) + low)

    def gumbel(
        today: Sampler,
        key: Array,
        shape: Shape = (),
        dtype: DType | None = None,
        *args: object,
        **options: object,
    ) -> Array:
        return -jnp.log(-jnp.log(uniform(today, key, shape, dtype, jnp.finfo(dtype).tiny)))  # type: ignore[no-untyped-call]

    _replace(restore, "uniform", uniform, is_bfloat16)
    _replace(restore, "gumbel", gumbel, is_bfloat16)


def small_gamma(restore: Restorer) -> None:
    def one_sample(today: Sampler, key: Array, alpha: Array, log_space: bool) -> Array:
        # A shape below 1 is raised by 1, and the sample scaled by a power of u. Today it is of 1 - u.
        sample = today(key, jnp.where(alpha < 1, alpha + 1, alpha), log_space)
        u = jax.random.uniform(jax.random.split(key)[1], (), alpha.dtype)
        if log_space:
            return jnp.where(alpha < 1, sample + jnp.log(u) / alpha, sample)
        scaled = jnp.where(alpha < 1, sample * u ** (1 / alpha), sample)
        return jnp.where(scaled == 0, jnp.finfo(alpha.dtype).tiny, scaled)  # type: ignore[no-untyped-call]

    _replace(restore, "_gamma_one", one_sample)


def narrow_integers(restore: Restorer) -> None:
    def is_narrow(*args: DType, dtype: DType | None = None, **options: object) -> bool:
        dtype = args[4] if args[4:] else dtype
        return dtype is not None and np.dtype(dtype).kind in "iu" and np.dtype(dtype).itemsize < 4

    def randint(
        today: Sampler,
        key: Array,
        shape: Shape,
        minval: ArrayLike,
        maxval: ArrayLike,
        dtype: DType,
        **options: object,
    ) -> Array:
        limits = np.iinfo(np.dtype(dtype))
        size = 1 << limits.bits
        low = jnp.clip(jnp.asarray(minval, "int32"), limits.min, limits.max)
        span = jnp.maximum(
            jnp.clip(jnp.asarray(maxval, "int32"), limits.min, limits.max + 1) - low, 1
        ).astype("uint32")
        upper, lower = (
            jax.random.bits(part, shape, f"uint{limits.bits}").astype("uint32") % span
            for part in jax.random.split(key)
        )
        # Two draws are the digits of one number, which is reduced in arithmetic that wraps at this width.
        weight = ((1 << limits.bits // 2) % span) ** 2 % size % span
        return (low + ((upper * weight + lower) % size % span).astype("int32")).astype(dtype)

    _replace(restore, "randint", randint, is_narrow)


@jax.jit
def _last_accepted(key: Array, rate: Array) -> Array:
    """Hörmann's transformed rejection (1993). Every element is drawn again until each has been accepted."""
    spread = 0.931 + 2.53 * jnp.sqrt(rate)
    bend = -0.059 + 0.02483 * spread

    def draw(state: tuple[Array, Array]) -> tuple[Array, Array]:
        key, first, second = jax.random.split(state[0], 3)
        centred = jax.random.uniform(first, rate.shape, rate.dtype) - 0.5
        height, edge = jax.random.uniform(second, rate.shape, rate.dtype), 0.5 - jnp.abs(centred)
        count = jnp.floor((2 * bend / edge + spread) * centred + rate + 0.43)
        is_surely_in = (edge >= 0.07) & (height <= 0.9277 - 3.6224 / (spread - 2))
        is_surely_out = (count < 0) | ((edge < 0.013) & (height > edge))
        hat = jnp.log(height * (1.1239 + 1.1328 / (spread - 3.4)) / (bend / (edge * edge) + spread))
        is_under = hat <= -rate + count * jnp.log(rate) - lax.lgamma(count + 1)
        return key, jnp.where(is_surely_in | (is_under & ~is_surely_out), count, state[1])

    return lax.while_loop(lambda state: (state[1] < 0).any(), draw, (key, jnp.full_like(rate, -1)))[1]


def large_poisson(restore: Restorer) -> None:
    def poisson(today: Sampler, key: Array, lam: ArrayLike, *args: object, **options: object) -> Array:
        small = today(key, lam, *args, **options)
        if options.get("method", "exact") != "exact":
            return small
        rate = jnp.broadcast_to(jnp.asarray(lax.stop_gradient(lam), "float32"), small.shape)
        is_large = jnp.isfinite(rate) & (rate >= 10)
        return jnp.where(
            is_large, _last_accepted(key, jnp.where(is_large, rate, 1e5)).astype(small.dtype), small
        )

    def may_be_large(key: object, lam: ArrayLike, *args: object, **options: object) -> bool:
        return not isinstance(lam, (int, float)) or lam >= 10

    _replace(restore, "poisson", poisson, may_be_large)


def logistic_tails(restore: Restorer) -> None:
    def is_narrow(key: object, shape: object = (), dtype: DType | None = None, **_: object) -> bool:
        return dtype is not None and np.dtype(dtype).itemsize < 4

    def logistic(
        today: Sampler, key: Array, shape: Shape = (), dtype: DType | None = None, **_: object
    ) -> Array:
        chance = jax.random.uniform(key, shape, dtype, jnp.finfo(dtype).eps)  # type: ignore[no-untyped-call]
        return jnp.log(chance / (1 - chance))

    _replace(restore, "logistic", logistic, is_narrow)


def vmap_of_rbg(restore: Restorer) -> None:
    """Today the first key of the batch gives all the bits."""
    primitive, batching = lax.rng_bit_generator_p, find("jax._src.interpreters:batching")
    # The newer table gives a rule one more argument in front.
    tables = (getattr(batching, name, {}) for name in ("fancy_primitive_batchers", "primitive_batchers"))
    rules = next(table for table in tables if primitive in table)
    stock = rules[primitive]

    def batch(*args: Sequence[Array], **params: object) -> object:
        [keys], [dim] = args[-2:]
        if dim is None:
            return stock(*args, **params)
        restore.report()
        return lax.map(functools.partial(primitive.bind, **params), jnp.moveaxis(keys, int(dim), 0)), (0, 0)

    restore.patches.on_stop(functools.partial(rules.__setitem__, primitive, stock))
    rules[primitive] = batch


def one_draw_for_each_row(restore: Restorer) -> None:
    def categorical(
        today: Sampler, key: Array, logits: Array, axis: int = -1, shape: Shape = (), **options: object
    ) -> Array:
        batch = np.delete(np.shape(logits), axis).tolist()
        asked = np.broadcast_shapes(tuple(shape), batch)
        return today(key, logits, axis, (*asked[: len(asked) - len(batch)], *batch), **options)

    def has_shape(*args: object, shape: object = None, **options: object) -> bool:
        return (args[3] if args[3:] else shape) is not None

    restore.replace(categorical, when=has_shape)
