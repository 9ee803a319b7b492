"""jax.numpy, jax.scipy, jax.lax and jax.nn."""

from jaxcompat._history.records import Record, Removal, Rename, Rewrite, names_in

CHANGES: list[Record] = [
    Rename(("jax.numpy.trapz",), "jax.numpy.trapezoid"),
    Rename(
        ("jax.numpy.fix",),
        "jax.numpy.trunc",
        parameters="x, out",
        rewrite=(
            Rewrite("jax.numpy.trunc({x} / 1)", written_before=(0, 4, 31)),
            Rewrite("jax.numpy.trunc({x})"),
        ),
    ),
    Rename(
        ("jax.lax.zeros_like_array",),
        "jax.numpy.zeros_like",
        parameters="x",
        rewrite=Rewrite("jax.numpy.zeros_like({x})"),
    ),
    Rename(("jax.scipy.linalg.tril",), "jax.numpy.tril"),
    Rename(("jax.scipy.linalg.triu",), "jax.numpy.triu"),
    Rename(("jax.lax.linalg.qdwh(is_symmetric=)",), "is_hermitian"),
    Rename(("jax.scipy.linalg.polar(maxiter=)",), "max_iterations"),
    Rename(("jax.numpy.clip(a=)",), "0", parameters="a, a_min=None, a_max=None"),
    Rename(("jax.numpy.clip(a_min=)",), "min", parameters="a, a_min=None, a_max=None"),
    Rename(("jax.numpy.clip(a_max=)",), "max", parameters="a, a_min=None, a_max=None"),
    Rename(("jax.numpy.reshape(newshape=)",), "shape", parameters="a, newshape"),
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
        rewrite=Rewrite("allow_extended_dtype={value}", since=(0, 4, 14)),
    ),
    Removal(("jax.numpy.NINF",), "-jnp.inf", adapter="numpy", rewrite=Rewrite("-jax.numpy.inf", form="name")),
    Removal(("jax.numpy.NZERO",), "-0.0", adapter="numpy", rewrite=Rewrite("-0.0", form="name")),
    Removal(("jax.numpy.PZERO",), "0.0", adapter="numpy", rewrite=Rewrite("0.0", form="name")),
    Removal(
        ("jax.numpy.in1d",),
        "jnp.isin(a, b).ravel()",
        adapter="numpy",
        parameters="ar1, ar2",
        rewrite=Rewrite("jax.numpy.isin({ar1}, {ar2}, {rest}).ravel()"),
    ),
    Removal(
        names_in("jax._src.numpy.util", "_wraps implements"),
        "a docstring of your own",
        adapter="numpy.documented_as",
    ),
    Removal(
        ("jax.numpy.msort",),
        "jnp.sort(a, axis=0)",
        adapter="numpy",
        parameters="a",
        rewrite=Rewrite("jax.numpy.sort({a}, axis=0)"),
    ),
    Removal(
        ("jax.numpy.issubsctype", "jax.dtypes.issubsctype"),
        "jnp.issubdtype(x.dtype, kind)",
        adapter="numpy",
        parameters="arg1, arg2",
        rewrite=Rewrite("jax.numpy.issubdtype(jax.numpy.result_type({arg1}), {arg2})", is_exact=False),
    ),
    Removal(
        ("jax.numpy.clip(out=)",),
        "the call without it",
        adapter="keywords.unset",
        rewrite=Rewrite("", when=lambda given: given["value"] == "None"),
    ),
    Removal(
        ("jax.numpy.sort(kind=)", "jax.numpy.argsort(kind=)"),
        "stable=",
        adapter="keywords.sort_kind",
        rewrite=Rewrite(""),
    ),
    Removal(
        ("jax.nn.softmax(initial=)", "jax.nn.log_softmax(initial=)"),
        "the call without it",
        adapter="keywords.initial",
        rewrite=Rewrite("", since=(0, 4, 27)),
    ),
    Removal(
        ("jax.scipy.linalg.solve(sym_pos=)",),
        "assume_a='pos'",
        adapter="keywords.sym_pos",
        rewrite=(
            Rewrite("", when=lambda given: given["value"] == "False"),
            Rewrite('assume_a="pos"', since=(0, 3, 15), when=lambda given: given["value"] == "True"),
            Rewrite('assume_a="pos" if {value} else "gen"', since=(0, 3, 15)),
        ),
    ),
    Removal(("jax.scipy.linalg.polar_unitary",), "jax.scipy.linalg.polar(a)[0]", adapter="scipy"),
    Removal(("jax.scipy.special.sph_harm",), "sph_harm_y(n, m, phi, theta)", adapter="scipy"),
    Removal(
        ("jax.lax.tie_in",),
        "its second argument",
        adapter="lax",
        parameters="x, y",
        rewrite=Rewrite("{y}", ignores=("x",)),
    ),
]
