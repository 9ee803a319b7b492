"""Functions that now give other values, shapes or dtypes."""

import re

from jaxcompat._history.records import Behaviour, Record, Rewrite, always

_TAKE = '''
def _take(a, indices, axis=None, **options):
    """Clamps indices that are out of bounds. Negative ones count from the end."""
    size = jax.numpy.size(a, axis)
    indices = jax.numpy.where(indices < 0, indices + size, indices)
    return jax.numpy.take(a, indices, axis, mode="clip", **options)
'''

_NEVER_NEGATIVE = re.compile(r"((\w+\.)+(arange|array|asarray)|[\d\s(),\[\]+*])+")

CHANGES: list[Record] = [
    Behaviour(
        "numerics.take_clamps",
        "0.3.8",
        kind="silent",
        old="take and take_along_axis clamp indices that are out of bounds",
        advice="mode='clip'",
        functions=("jax.numpy.take", "jax.numpy.take_along_axis", "jax.Array.take"),
        probe="(jnp.take(x, outside), x.take(outside), jnp.take_along_axis(x, outside, 0), jax.jit(lambda"
        " v: v.take(outside))(x))",
        parameters="a, indices, axis",
        shown_by=lambda given: "mode" not in given and "4" not in given,
        rewrite=(
            # With mode="clip", take turns a negative index into 0.
            Rewrite(
                '{function}({rest}, mode="clip")',
                when=lambda given: (
                    given["function"].endswith("axis") or bool(_NEVER_NEGATIVE.fullmatch(given["indices"]))
                ),
            ),
            Rewrite("_take({a}, {indices}, {rest})", helper=_TAKE),
        ),
    ),
    Behaviour(
        "numerics.relu6_gradient",
        "0.4.6",
        kind="silent",
        old="The gradient of relu6 is 0.5 at 0 and at 6",
        advice="jnp.minimum(jnp.maximum(x, 0), 6)",
        functions=("jax.nn.relu6", "jax.nn.hard_sigmoid", "jax.nn.hard_silu", "jax.nn.hard_swish"),
        probe="[jax.grad(jax.nn.relu6)(6.0), jax.grad(jax.nn.hard_sigmoid)(-3.0), "
        "jax.grad(jax.nn.hard_swish)(3.0)]",
        parameters="x",
        rewrite=Rewrite(
            "jax.numpy.minimum(jax.numpy.maximum({x}, 0), 6.0)",
            when=lambda given: given["function"].endswith("relu6"),
        ),
    ),
    Behaviour(
        "numerics.masked_log_softmax",
        "0.4.12",
        kind="silent",
        old="softmax and log_softmax do not overwrite masked elements",
        advice="jax.nn.logsumexp with where=",
        functions=("jax.nn.softmax", "jax.nn.log_softmax"),
        probe="[f(x / 10, where=x > 10, initial=0.0) for f in (jax.nn.softmax, jax.nn.log_softmax)]",
        shown_by=lambda given: "where" in given,
    ),
    Behaviour(
        "numerics.complex_sign",
        "0.4.24",
        kind="silent",
        old="The sign of a complex number is that of its real part",
        advice="jnp.sign(x.real)",
        functions=("jax.numpy.sign", "jax.scipy.special.logsumexp", "jax.nn.logsumexp"),
        probe="(jnp.sign(jnp.array([3 + 4j, -2j, 0])), jax.nn.logsumexp(x / 10 + 2j, return_sign=True), "
        "jax.nn.logsumexp(jnp.array([3 + 2j, 0.5 - 1j, 0.2j]), b=jnp.arange(3.0), return_sign=True))",
    ),
    Behaviour(
        "numerics.flat_inverse",
        "0.4.24",
        kind="silent",
        old="The inverse that unique returns is flat",
        advice="inverse.ravel()",
        functions=("jax.numpy.unique",),
        probe="jnp.unique(jnp.eye(2), return_inverse=True)",
    ),
    Behaviour(
        "numerics.rounding_gives_floats",
        "0.4.31",
        kind="silent",
        old="floor, ceil and trunc turn integers into floats",
        advice="astype(float)",
        functions=("jax.numpy.floor", "jax.numpy.ceil", "jax.numpy.trunc", "jax.numpy.fix"),
        probe="[f(jnp.arange(2)) for f in (jnp.floor, jnp.ceil, jnp.trunc)]",
        parameters="x",
        rewrite=Rewrite("{function}({x} / 1)"),
    ),
    Behaviour(
        "numerics.isscalar",
        "0.4.35",
        kind="silent",
        old="An array without axes is a scalar only if it is weakly typed",
        advice="np.isscalar",
        functions=("jax.numpy.isscalar",),
        probe="(jnp.isscalar(x[0]), jnp.isscalar(1), jax.jit(lambda v: int(jnp.isscalar(v)))(1.0))",
    ),
    Behaviour(
        "numerics.toeplitz_ravels",
        "0.4.36",
        kind="silent",
        old="toeplitz flattens its arguments",
        advice="jnp.ravel on the arguments",
        functions=("jax.scipy.linalg.toeplitz",),
        probe="jax.scipy.linalg.toeplitz(jnp.eye(2))",
    ),
    Behaviour(
        "numerics.solve_prefers_vectors",
        "0.5.0",
        kind="silent",
        old="solve takes a matrix for a batch of vectors if it has one axis less",
        advice="solve(a, b[..., None])[..., 0]",
        functions=("jax.numpy.linalg.solve", "jax.scipy.linalg.solve"),
        probe="jnp.linalg.solve(jnp.stack([jnp.diag(x)] * 3), jnp.ones((3, 3)))",
    ),
    Behaviour(
        "numerics.empty_is_zero",
        "0.11.0",
        kind="silent",
        old="empty and empty_like give zeros",
        advice="jnp.zeros or jnp.zeros_like",
        functions=("jax.numpy.empty", "jax.numpy.empty_like"),
        probe="[(x + 1) * 0 + f for f in (jnp.empty(3), jnp.empty_like(x))]",
        shown_by=always,
        rewrite=(
            Rewrite(
                "jax.numpy.zeros_like({rest})", when=lambda given: given["function"].endswith("empty_like")
            ),
            Rewrite("jax.numpy.zeros({rest})"),
        ),
    ),
    Behaviour(
        "numerics.arange_on_the_host",
        "0.9.2",
        kind="silent",
        old="arange with a fractional step gives NumPy's values",
        advice="jnp.asarray(np.arange(start, stop, step, dtype))",
        functions=("jax.numpy.arange",),
        probe="((jnp.arange(-1, 1, 0.1) == 0).sum(), jnp.arange(0, 3, 0.5, int), "
        "jnp.arange(1, 2, 0.01, 'float16'))",
    ),
    Behaviour(
        "numerics.covariance_of_one_row",
        "0.8.0",
        kind="silent",
        old="cov and corrcoef take a single row for one variable, even with rowvar=False",
        advice="the row without its first axis",
        functions=("jax.numpy.cov", "jax.numpy.corrcoef"),
        probe="jnp.cov(x[None], rowvar=False)",
    ),
    Behaviour(
        "numerics.inverse_keeps_axes",
        "0.4.31",
        kind="silent",
        old="From 0.4.24 on, the inverse that unique returns along an axis has all the axes of the input",
        advice="jnp.expand_dims on the inverse",
        functions=("jax.numpy.unique",),
        probe="jnp.unique(jnp.eye(2), return_inverse=True, axis=0)",
    ),
    Behaviour(
        "numerics.inverse_rotation",
        "0.4.31",
        kind="silent",
        old="The inverse of a Rotation negates the scalar part of its quaternion, and not the vector part",
        advice="as_quat(canonical=True)",
        probe="""
            from jax.scipy.spatial.transform import Rotation
            Rotation.from_rotvec(x / 40).inv().as_quat()
        """,
    ),
    Behaviour(
        "lapack.from_scipy",
        "0.12.2",
        kind="silent",
        old="On CPU, eig and schur give the signs and the order of SciPy's LAPACK",
        advice="code that works with either sign of a vector, and sorts the eigenvalues",
        follows_program=True,
        # For most matrices the signs also depend on the processor.
        probe="jnp.sign(jnp.linalg.eig(jnp.array([[-2.0, 4, 3, 2], [4, -2, 4, 2], [3, 4, 3, 4], "
        "[2, 3, 5, 4]]))[1].real)",
    ),
]
