"""Arguments that JAX's functions used to take."""

import re

from jaxcompat._history import signatures
from jaxcompat._history.records import Behaviour, Record, Rewrite, names_in

_CROSS = '''
def _cross(a, b, axis=-1):
    """A vector of two elements lies in the plane z = 0."""
    a, b = (jax.numpy.moveaxis(v, axis, -1) for v in (a, b))
    if a.shape[-1] == b.shape[-1] == 2:
        return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    a, b = (jax.numpy.insert(v, 2, 0, -1) if v.shape[-1] == 2 else v for v in (a, b))
    return jax.numpy.moveaxis(jax.numpy.cross(a, b), -1, axis)
'''

_LIST_FOR_ARRAY = re.compile(
    r"(atleast_\dd|norm|det|inv|cholesky)\(\[|\w*stack\(\[(\[|.*, \[[^\[\]]*\]\]\)$)"
)

CHANGES: list[Record] = [
    Behaviour(
        "arguments.lists",
        "0.10.0",
        kind="refused",
        old="Some functions take lists for arrays",
        advice="jnp.asarray",
        functions=(
            *names_in("jax.numpy", "atleast_1d atleast_2d atleast_3d hstack vstack dstack column_stack"),
            *names_in("jax.numpy", "argwhere average broadcast_arrays broadcast_to gradient nonzero roots"),
            *names_in("jax.numpy", "take take_along_axis trim_zeros unique poly polyadd polysub polyval"),
            *names_in("jax.numpy.linalg", "cholesky det eig eigh eigvals eigvalsh inv matrix_rank norm qr"),
            *names_in("jax.numpy.linalg", "matrix_power multi_dot slogdet solve svd tensorinv tensorsolve"),
            *names_in("jax.numpy", "copy einsum tril_indices_from triu_indices_from"),
            *names_in("jax", "lax.conv_general_dilated_patches lax.linalg.tridiagonal scipy.special.hyp1f1"),
            *names_in("jax.numpy.fft", "fftshift ifftshift"),
            *names_in("jax.scipy", "linalg.det linalg.solve special.expit special.expn special.logit"),
            *names_in("jax.scipy.stats.logistic", "cdf isf ppf"),
            *names_in("jax", "nn.sigmoid random.poisson"),
        ),
        probe="(jnp.hstack([x, [1.0]]), jnp.atleast_1d([1]), jnp.linalg.norm([3.0, 4.0]))",
        parameters="a",
        shown_by=lambda given: bool(
            _LIST_FOR_ARRAY.match(given["function"].rpartition(".")[2] + "(" + given["a"] + ")")
        ),
        rewrite=(
            Rewrite(
                "{function}([jax.numpy.asarray(part) for part in {a}], {rest})",
                when=lambda given: given["function"].endswith("stack"),
            ),
            Rewrite(
                "{function}(jax.numpy.asarray({a}), {rest})",
                when=lambda given: "1" not in given and "b" not in given,
            ),
        ),
    ),
    Behaviour(
        "arguments.none_is_nan",
        "0.6.0",
        kind="refused",
        old="jnp.array turns None into NaN",
        advice="float('nan')",
        functions=("jax.numpy.array", "jax.numpy.asarray"),
        needs_date=True,
        probe="jnp.array([1.0, None], 'float32')",
        parameters="object",
        shown_by=lambda given: bool(re.fullmatch(r"\[([-\d., \[\]]*None)+[-\d., \[\]]*\]", given["object"])),
    ),
    Behaviour(
        "arguments.array_as_dtype",
        "0.8.0",
        kind="refused",
        old="An array can stand for its dtype",
        advice="x.dtype",
        probe="jnp.zeros(2, dtype=x)",
    ),
    Behaviour(
        "arguments.numbers_as_mask",
        "0.8.0",
        kind="refused",
        old="A reduction takes numbers for where=",
        advice="a boolean mask",
        functions=(
            "jax.numpy.sum",
            "jax.numpy.prod",
            "jax.numpy.max",
            "jax.numpy.min",
            "jax.numpy.amax",
            "jax.numpy.amin",
            "jax.numpy.all",
            "jax.numpy.any",
            "jax.numpy.mean",
            "jax.numpy.var",
            "jax.numpy.std",
            "jax.numpy.nansum",
            "jax.numpy.nanprod",
            "jax.numpy.nanmax",
            "jax.numpy.nanmin",
            "jax.numpy.nanmean",
            "jax.numpy.nanvar",
            "jax.numpy.nanstd",
            *names_in("jax", "nn.softmax nn.log_softmax nn.standardize nn.logsumexp scipy.special.logsumexp"),
        ),
        probe="jnp.sum(x, where=jnp.array([1, 0, 1]))",
        rewrite=Rewrite("{function}({rest}, where=jax.numpy.asarray({where}, bool))"),
    ),
    Behaviour(
        "arguments.nonzero_of_scalars",
        "0.4.27",
        kind="refused",
        old="nonzero takes a scalar",
        advice="jnp.atleast_1d",
        functions=("jax.numpy.nonzero", "jax.numpy.where"),
        probe="jnp.nonzero(jnp.array(2))",
        parameters="a",
        rewrite=Rewrite("{function}(jax.numpy.atleast_1d({a}), {rest})", when=lambda given: "1" not in given),
    ),
    Behaviour(
        "arguments.by_position",
        "0.11.0",
        kind="refused",
        old="Many functions take their options by position",
        advice="keywords",
        functions=signatures.functions(lambda order: len(order.parameters) > order.places),
        probe="(jnp.array(x, None, False), jax.lax.dot(x, x, jax.lax.Precision.HIGHEST))",
    ),
    Behaviour(
        "arguments.updates_by_position",
        "0.4.14",
        kind="refused",
        old="The methods of x.at[] take their options by position",
        advice="keywords",
        probe="(x.at[1].add(5.0, True, True), x.at[9].get(False, False, 'fill', 7.0))",
    ),
    Behaviour(
        "arguments.float_indices",
        "0.3.7",
        kind="refused",
        old="take_along_axis takes floats as indices",
        advice="indices.astype(int)",
        functions=("jax.numpy.take_along_axis",),
        needs_date=True,
        probe="jnp.take_along_axis(x, jnp.array([2.0, 0.0, 1.7]), axis=0)",
        parameters="arr, indices",
        rewrite=Rewrite("{function}({arr}, {indices}.astype(int), {rest})"),
    ),
    Behaviour(
        "arguments.solve_for_vectors",
        "0.5.0",
        kind="refused",
        old="solve takes a batch of vectors",
        advice="solve(a, b[..., None])[..., 0]",
        functions=("jax.numpy.linalg.solve", "jax.scipy.linalg.solve"),
        probe="jnp.linalg.solve(jnp.stack([jnp.diag(x)] * 2), jnp.ones((2, 3)))",
    ),
    Behaviour(
        "arguments.layout_with_sharding",
        "0.7.0",
        kind="refused",
        old="Layout pairs a device's layout with a sharding",
        advice="jax.experimental.layout.Format",
        functions=("jax.experimental.layout.Layout",),
        probe="jax.device_put(x, layout.Layout(None, x.sharding))",
    ),
    Behaviour(
        "arguments.any_permutation",
        "0.11.1",
        kind="refused",
        old="ppermute takes its pairs from an array or any other iterable",
        advice="a list of pairs",
        functions=("jax.lax.ppermute",),
        probe="""
            pairs = (np.array([[0, 1], [1, 2], [2, 0]]), zip(range(3), [2, 0, 1]))
            [jax.vmap(lambda v: jax.lax.ppermute(v, "i", perm=each), axis_name="i")(x) for each in pairs]
        """,
        parameters="x, axis_name, perm",
        rewrite=Rewrite("{function}({x}, {axis_name}, list({perm}))"),
    ),
    Behaviour(
        "arguments.cross_in_a_plane",
        "0.12.0",
        kind="refused",
        old="cross takes vectors of two elements",
        advice="a third element of 0",
        functions=("jax.numpy.cross",),
        probe="(jnp.cross(x[:2], x[1:]), jnp.cross(x, x[1:]), "
        "jnp.cross(jnp.eye(2), x[1:] + jnp.eye(2), axis=0))",
        parameters="a, b",
        rewrite=Rewrite(
            "_cross({rest})", helper=_CROSS, when=lambda given: given.keys() <= {"a", "b", "axis"}
        ),
    ),
]
