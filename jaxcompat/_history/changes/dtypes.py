"""Results that used to have another dtype or weak type."""

from jaxcompat._history.records import Behaviour, Record, Rewrite, names_in

# Functions that gave a strong float for a weak one, each with the releases that did.
STRONG_IN = {
    "jax.numpy.exp2": "0.2.8-0.4.16",
    "jax.numpy.logaddexp2": "0.2.8-0.4.34",
    "jax.numpy.floor_divide": "0.2.8-0.10.2",
    "jax.numpy.log2": "0.2.8-0.11.2",
}
# These did so for an array with axes, and not for a number.
STRONG_WITH_AXES_IN = {
    **dict.fromkeys(names_in("jax", "nn.sigmoid nn.silu nn.swish scipy.special.expit"), "0.2.8-0.3.19"),
    "jax.numpy.hypot": "0.4.27-0.12.0",
    **dict.fromkeys(names_in("jax.scipy", "special.logit linalg.toeplitz"), "0.2.8-0.12.1"),
}

CHANGES: list[Record] = [
    Behaviour(
        "dtypes.strong_from_integers",
        "0.3.14",
        kind="silent",
        old="A float that is computed from Python integers is a strong float32, which widens 16-bit arrays",
        advice="jnp.float32 around the argument",
        functions=(
            *names_in(
                "jax.numpy",
                "arccos arccosh arcsin arcsinh arctan arctan2 arctanh cbrt copysign cos cosh deg2rad degrees "
                "divide exp expm1 fabs float_power heaviside hypot i0 log log1p logaddexp modf nextafter "
                "rad2deg radians reciprocal sin sinc sinh sqrt tan tanh true_divide",
            ),
            *names_in("jax.nn", "log_sigmoid soft_sign softplus tanh"),
            *names_in(
                "jax.scipy.special",
                "betainc digamma entr erf erfc erfinv gammainc gammaincc gammaln i0 i0e i1 i1e xlog1py xlogy",
            ),
        ),
        probe="[x.astype('bfloat16') / each for each in (jnp.sqrt(64), jnp.array(1) / 2, jnp.sqrt(64.0))]",
        rewrite=Rewrite("jax.numpy.float32({call})", is_exact=False),
    ),
    Behaviour(
        "dtypes.strong_results",
        "0.12.1",
        kind="silent",
        old="log2 and a few others give a strong float32 for a Python number, which widens 16-bit arrays",
        advice="jnp.float32 around the argument",
        functions=(*STRONG_IN, *STRONG_WITH_AXES_IN),
        is_gradual=True,
        probe="x.astype('bfloat16') / jnp.log2(4.0)",
    ),
    Behaviour(
        "dtypes.uint32_promotes_to_int64",
        "0.7.2",
        kind="silent",
        old="promote_types gives int64 for uint32 and a signed integer, with x64 off too",
        advice="np.promote_types",
        functions=("jax.numpy.promote_types",),
        probe="[str(jnp.promote_types('uint32', other)) for other in ('int8', 'int32', 'uint8', int)]",
    ),
    Behaviour(
        "dtypes.polyval_gives_floats",
        "0.10.1",
        kind="silent",
        old="polyval turns integers into floats, which do not overflow",
        advice="coefficients that are floats",
        functions=("jax.numpy.polyval",),
        probe="jnp.polyval(jnp.array([1, 0, 0]), jnp.array([100000]))",
        parameters="p, x",
        rewrite=Rewrite("{function}(jax.numpy.asarray({p}, float), {x}, {rest})"),
    ),
    Behaviour(
        "dtypes.unwrap_gives_floats",
        "0.7.2",
        kind="silent",
        old="unwrap turns integers into floats",
        advice="astype(float)",
        functions=("jax.numpy.unwrap",),
        probe="jnp.unwrap(jnp.array([0, 3, 1]), period=4)",
        parameters="p",
        rewrite=Rewrite("{function}(jax.numpy.asarray({p}, float), {rest})"),
    ),
    Behaviour(
        "dtypes.histogram_of_integers",
        "0.3.14",
        kind="silent",
        old="histogram counts integers in their own dtype",
        advice="astype(int) on the counts",
        functions=("jax.numpy.histogram",),
        probe="jnp.histogram(jnp.array([0, 3, 1]), 2)",
    ),
    Behaviour(
        "dtypes.spacing_in_full_width",
        "0.3.14",
        kind="silent",
        old="linspace, logspace and geomspace give the default float, even between narrower ones",
        advice="dtype=float",
        functions=names_in("jax.numpy", "linspace logspace geomspace"),
        probe="jnp.linspace(jnp.bfloat16(0), jnp.bfloat16(1), 4)",
    ),
    Behaviour(
        "dtypes.signed_trace",
        "0.4.27",
        kind="silent",
        old="The trace of a matrix of narrow unsigned integers is signed",
        advice="dtype=int",
        functions=("jax.numpy.trace",),
        probe="jnp.trace(jnp.eye(2, dtype='uint8')) - 5",
    ),
    Behaviour(
        "dtypes.matrix_power_gives_floats",
        "0.6.1",
        kind="silent",
        old="matrix_power turns integers into floats, which do not overflow",
        advice="astype(float)",
        functions=("jax.numpy.linalg.matrix_power",),
        probe="jnp.linalg.matrix_power(jnp.array([[1, 1], [1, 0]]), 50)",
        parameters="a",
        rewrite=Rewrite("{function}(jax.numpy.asarray({a}, float), {rest})"),
    ),
    Behaviour(
        "dtypes.whole_ranks",
        "0.10.0",
        kind="silent",
        old="rankdata gives integers, unless it averages ties, and ranks NaN last",
        advice="astype(int)",
        functions=("jax.scipy.stats.rankdata",),
        probe="import jax.scipy.stats; jax.scipy.stats.rankdata(x.at[1].set(np.nan), 'min')",
    ),
    Behaviour(
        "dtypes.canonical_by_keyword",
        "0.7.2",
        kind="refused",
        old="The private dtypes.dtype takes canonicalize=",
        advice="jnp.result_type",
        functions=("jax._src.dtypes.dtype",),
        probe="from jax._src import dtypes; dtypes.dtype(np.ones(2), canonicalize=True).name",
    ),
    Behaviour(
        "dtypes.scales_widen_initializers",
        "0.4.26",
        kind="silent",
        old="An initializer's scale, such as np.sqrt(2), widens the parameters to its own dtype",
        advice="the wider dtype as the initializer's",
        functions=names_in("jax.nn.initializers", "normal truncated_normal uniform orthogonal"),
        probe="""
            kinds = jax.nn.initializers
            drawn = [kinds.normal(scale)(key, (2,), "float16") for scale in (np.sqrt(2), 2.0)]
            drawn.append(kinds.uniform(scale=x[0], dtype="bfloat16")(key, (2,)))
            [each.dtype.name for each in drawn], drawn[2]
        """,
    ),
]
