"""jax.random."""

from jaxcompat._history.records import Behaviour, Record, Removal, Rename, Rewrite, Subclass, always, names_in

_KEY = Subclass(
    "jax.Array", Rewrite("jax.numpy.issubdtype({x}.dtype, jax.dtypes.prng_key)", is_exact=False), "jax.Array"
)

CHANGES: list[Record] = [
    Rename(("jax.random.KeyArray",), "jax.Array", subclass=_KEY),
    Removal(
        ("jax.random.shuffle",),
        "jax.random.permutation(key, x, axis, independent=True)",
        adapter="random",
        parameters="key, x",
        rewrite=Rewrite("jax.random.permutation({key}, {x}, {rest}, independent=True)", since=(0, 2, 26)),
    ),
    Removal(
        ("jax.random.unsafe_rbg_key",),
        "jax.random.PRNGKey(seed, impl=...)",
        adapter="random",
        parameters="seed",
        rewrite=Rewrite('jax.random.PRNGKey({seed}, impl="unsafe_rbg")', since=(0, 4, 14)),
    ),
    Removal(
        ("jax.random.rbg_key",),
        "jax.random.PRNGKey(seed, impl=...)",
        adapter="random",
        parameters="seed",
        rewrite=Rewrite('jax.random.PRNGKey({seed}, impl="rbg")', since=(0, 4, 14)),
    ),
    Removal(
        ("jax.random.threefry2x32_key",),
        "jax.random.PRNGKey(seed, impl=...)",
        adapter="random",
        parameters="seed",
        rewrite=Rewrite('jax.random.PRNGKey({seed}, impl="threefry2x32")', since=(0, 4, 14)),
    ),
    Removal(
        ("jax.random.PRNGKeyArray", "jax.prng.PRNGKeyArray"), "jax.Array", adapter="random", subclass=_KEY
    ),
    Behaviour(
        "random.streams",
        "0.5.0",
        kind="silent",
        old="Threefry is not partitionable, so every seeded stream differs",
        advice="jax.config.update('jax_threefry_partitionable', False)",
        follows_program=True,
        probe="(jax.random.split(key), jax.random.normal(key, (3,)), jax.random.permutation(key, 5))",
    ),
    Behaviour(
        "random.student_t",
        "0.4.5",
        kind="silent",
        old="t draws twice from one key",
        advice="today's samples",
        functions=("jax.random.t",),
        follows_program=True,
        probe="jax.random.t(key, 5.0, (3,))",
        shown_by=always,
    ),
    Behaviour(
        "random.narrow_floats",
        "0.4.7",
        kind="silent",
        old="bfloat16 samples use 16 random bits",
        advice="today's samples",
        functions=names_in("jax.random", "uniform normal truncated_normal gumbel categorical"),
        follows_program=True,
        probe="[f(key, (4,), jnp.bfloat16) for f in (jax.random.uniform, jax.random.normal)] + "
        "[jax.random.categorical(key, jnp.zeros((8, 9), jnp.bfloat16))]",
        shown_by=lambda given: "bfloat16" in given["call"],
    ),
    Behaviour(
        "random.small_gamma",
        "0.4.14",
        kind="silent",
        old="gamma, beta and dirichlet give other samples for shapes below 1",
        advice="today's samples",
        functions=("jax.random.gamma", "jax.random.beta", "jax.random.dirichlet"),
        follows_program=True,
        probe="(jax.random.gamma(key, x / 25), jax.random.beta(key, 0.5, x), jax.random.dirichlet(key, x "
        "/ 40))",
        shown_by=lambda given: given["1"].startswith("0."),
    ),
    Behaviour(
        "random.narrow_integers",
        "0.7.2",
        kind="silent",
        old="randint draws 8 or 16 bits for integers of that width",
        advice="today's samples",
        functions=("jax.random.randint",),
        follows_program=True,
        probe="[jax.random.randint(key, (6,), low, high, kind) for low, high, kind in [(-5, 90, 'int8'), "
        "(0, 256, 'uint8'), (3, 1000, 'int16')]]",
        shown_by=lambda given: any(name in given["dtype"] + given["4"] for name in ("int8", "int16")),
    ),
    Behaviour(
        "random.large_poisson",
        "0.12.1",
        kind="silent",
        old="poisson keeps its last accepted sample for rates from 10",
        advice="today's samples",
        functions=("jax.random.poisson",),
        follows_program=True,
        probe="jax.random.poisson(key, jnp.arange(16.0) * 4)",
    ),
    Behaviour(
        "random.logistic_tails",
        "0.7.0",
        kind="silent",
        old="logistic keeps its uniform sample above the dtype's epsilon, which shows in 16 bits",
        advice="today's samples",
        functions=("jax.random.logistic",),
        follows_program=True,
        probe="jax.random.logistic(key, (32,), jnp.bfloat16)",
    ),
    Behaviour(
        "random.vmap_of_rbg",
        "0.4.26",
        kind="silent",
        old="Under vmap, each key of the generators rbg and unsafe_rbg gives the numbers that it gives alone",
        advice="jax.lax.map over the keys",
        follows_program=True,
        probe="""
            with jax.default_prng_impl("rbg"):
                drawn = jax.vmap(jax.random.uniform)(jax.random.split(jax.random.PRNGKey(0), 3))
            drawn
        """,
    ),
    Behaviour(
        "random.one_draw_for_each_row",
        "0.3.25",
        kind="silent",
        old="categorical draws once along an axis where the logits have length 1, whatever the shape asks",
        advice="a shape that ends in the batch shape of the logits",
        functions=("jax.random.categorical",),
        probe="jax.random.categorical(key, x[None] / 30, shape=(4, 5))",
    ),
]
