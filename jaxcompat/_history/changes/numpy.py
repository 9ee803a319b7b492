"""jax.numpy, jax.scipy, jax.lax and jax.nn."""

from jaxcompat._history.records import Record, Removal, Rename

CHANGES: list[Record] = [
    Rename(("jax.numpy.trapz",), "jax.numpy.trapezoid"),
    Rename(("jax.numpy.fix",), "jax.numpy.trunc"),
    Rename(("jax.lax.zeros_like_array",), "jax.numpy.zeros_like"),
    Rename(("jax.scipy.linalg.tril",), "jax.numpy.tril"),
    Rename(("jax.scipy.linalg.triu",), "jax.numpy.triu"),
    Rename(("jax.scipy.linalg.polar(maxiter=)",), "max_iterations"),
    Rename(("jax.numpy.clip(a=)",), "0"),
    Rename(("jax.numpy.clip(a_min=)",), "min"),
    Rename(("jax.numpy.clip(a_max=)",), "max"),
    Rename(("jax.numpy.reshape(newshape=)",), "shape"),
    Rename(("jax.numpy.where(condition=)",), "0"),
    Rename(("jax.numpy.where(x=)",), "1"),
    Rename(("jax.numpy.where(y=)",), "2"),
    Rename(
        (
            "jax.numpy.percentile(interpolation=)",
            "jax.numpy.quantile(interpolation=)",
            "jax.numpy.nanpercentile(interpolation=)",
            "jax.numpy.nanquantile(interpolation=)",
        ),
        "method",
    ),
    Rename(("jax.lax.with_sharding_constraint(axis_resources=)",), "shardings"),
    Rename(
        (
            "jax.lax.broadcast(sharding=)",
            "jax.lax.broadcast_in_dim(sharding=)",
            "jax.lax.broadcasted_iota(sharding=)",
            "jax.lax.reshape(sharding=)",
        ),
        "out_sharding",
    ),
    Removal(
        ("jax.dtypes.canonicalize_dtype(allow_opaque_dtype=)",),
        "allow_extended_dtype=",
        adapter="keywords.allow_opaque_dtype",
    ),
    Removal(("jax.numpy.NINF",), "-jnp.inf", adapter="numpy"),
    Removal(("jax.numpy.NZERO",), "-0.0", adapter="numpy"),
    Removal(("jax.numpy.PZERO",), "0.0", adapter="numpy"),
    Removal(("jax.numpy.in1d",), "jnp.isin(a, b).ravel()", adapter="numpy"),
    Removal(("jax._src.numpy.util._wraps",), "a docstring of your own", adapter="numpy.documented_as"),
    Removal(("jax.numpy.msort",), "jnp.sort(a, axis=0)", adapter="numpy"),
    Removal(
        ("jax.numpy.issubsctype", "jax.dtypes.issubsctype"), "jnp.issubdtype(x.dtype, kind)", adapter="numpy"
    ),
    Removal(("jax.numpy.clip(out=)",), "the call without it", adapter="keywords.unset"),
    Removal(("jax.numpy.sort(kind=)", "jax.numpy.argsort(kind=)"), "stable=", adapter="keywords.sort_kind"),
    Removal(
        ("jax.nn.softmax(initial=)", "jax.nn.log_softmax(initial=)"),
        "the call without it",
        adapter="keywords.initial",
    ),
    Removal(("jax.scipy.linalg.solve(sym_pos=)",), "assume_a='pos'", adapter="keywords.sym_pos"),
    Removal(("jax.scipy.linalg.polar_unitary",), "jax.scipy.linalg.polar(a)[0]", adapter="scipy"),
    Removal(("jax.scipy.special.sph_harm",), "sph_harm_y(n, m, phi, theta)", adapter="scipy"),
    Removal(("jax.lax.tie_in",), "its second argument", adapter="lax"),
]
