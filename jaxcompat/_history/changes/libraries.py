"""What Python, NumPy and SciPy have removed. Today's JAX forces their new releases on old code."""

from jaxcompat._history.records import Record, Removal, Rename, Rewrite, names_in

_ARGSPEC = """
def _getargspec(func):
    fields = ("args", "varargs", "keywords", "defaults")
    spec = collections.namedtuple("ArgSpec", fields)
    return spec(*inspect.getfullargspec(func)[:4])
"""
_SIMPS = """
def _simps(y, x=None, dx=1.0, axis=-1):
    # With an even number of samples, the mean of two rules that each have a trapezoid at one end.
    y = numpy.moveaxis(y, axis, -1)
    x = numpy.arange(y.shape[-1]) * dx if x is None else numpy.asarray(x)
    x = numpy.moveaxis(x, axis, -1) if x.ndim > 1 else x
    if y.shape[-1] % 2:
        return scipy.integrate.simpson(y, x=x)
    inner = [scipy.integrate.simpson(y[..., part], x=x[..., part]) for part in (slice(-1), slice(1, None))]
    ends = [scipy.integrate.trapezoid(y[..., part], x[..., part]) for part in (slice(-2, None), slice(2))]
    return (sum(inner) + sum(ends)) / 2
"""

CHANGES: list[Record] = [
    Rename(("numpy.bool",), "builtins.bool", is_back=True),
    Rename(("numpy.int",), "builtins.int"),
    Rename(("numpy.long",), "builtins.int", is_back=True),
    Rename(("numpy.float",), "builtins.float"),
    Rename(("numpy.complex",), "builtins.complex"),
    Rename(("numpy.object",), "builtins.object"),
    Rename(("numpy.str", "numpy.unicode"), "builtins.str"),
    Rename(("numpy.float_",), "numpy.float64"),
    Rename(("numpy.complex_", "numpy.cfloat"), "numpy.complex128"),
    Rename(("numpy.string_", "numpy.bytes0"), "numpy.bytes_"),
    Rename(("numpy.unicode_", "numpy.str0"), "numpy.str_"),
    Rename(("numpy.bool8",), "numpy.bool_"),
    Rename(("numpy.int0",), "numpy.intp"),
    Rename(("numpy.uint0",), "numpy.uintp"),
    Rename(("numpy.object0",), "numpy.object_"),
    Rename(("numpy.void0",), "numpy.void"),
    Rename(("numpy.longfloat",), "numpy.longdouble"),
    Rename(("numpy.singlecomplex",), "numpy.complex64"),
    Rename(("numpy.longcomplex", "numpy.clongfloat"), "numpy.clongdouble"),
    Rename(("numpy.NaN", "numpy.NAN"), "numpy.nan"),
    Rename(("numpy.Inf", "numpy.Infinity", "numpy.infty", "numpy.PINF"), "numpy.inf"),
    Rename(("numpy.product",), "numpy.prod"),
    Rename(("numpy.cumproduct",), "numpy.cumprod"),
    Rename(("numpy.alltrue",), "numpy.all"),
    Rename(("numpy.sometrue",), "numpy.any"),
    Rename(("numpy.round_",), "numpy.round"),
    Rename(("numpy.trapz",), "numpy.trapezoid"),
    Rename(("numpy.row_stack",), "numpy.vstack"),
    Rename(("numpy.mat",), "numpy.asmatrix"),
    Rename(("numpy.typeDict",), "numpy.sctypeDict"),
    Rename(("numpy.fix",), "numpy.trunc"),
    Rename(("numpy.AxisError",), "numpy.exceptions.AxisError"),
    Rename(("numpy.ComplexWarning",), "numpy.exceptions.ComplexWarning"),
    Rename(("numpy.ModuleDeprecationWarning",), "numpy.exceptions.ModuleDeprecationWarning"),
    Rename(("numpy.RankWarning",), "numpy.exceptions.RankWarning"),
    Rename(("numpy.TooHardError",), "numpy.exceptions.TooHardError"),
    Rename(("numpy.VisibleDeprecationWarning",), "numpy.exceptions.VisibleDeprecationWarning"),
    Removal(("numpy.math",), "import math", adapter="libraries", rewrite=Rewrite("math", form="name")),
    Removal(
        ("numpy.warnings",), "import warnings", adapter="libraries", rewrite=Rewrite("warnings", form="name")
    ),
    Removal(("numpy.NINF",), "-np.inf", adapter="libraries", rewrite=Rewrite("-numpy.inf", form="name")),
    Removal(("numpy.NZERO",), "-0.0", adapter="libraries", rewrite=Rewrite("-0.0", form="name")),
    Removal(("numpy.PZERO",), "0.0", adapter="libraries", rewrite=Rewrite("0.0", form="name")),
    Removal(
        ("numpy.alen",),
        "len",
        adapter="libraries",
        parameters="a",
        rewrite=Rewrite("len(numpy.atleast_1d({a}))"),
    ),
    Removal(
        ("numpy.asscalar",), "a.item()", adapter="libraries", parameters="a", rewrite=Rewrite("{a}.item()")
    ),
    Removal(
        ("numpy.asfarray",),
        "np.asarray(a, float)",
        adapter="libraries",
        parameters="a",
        rewrite=Rewrite("numpy.asarray({a}, dtype=float)"),
    ),
    Removal(
        ("numpy.in1d",),
        "np.isin(a, b).ravel()",
        adapter="libraries",
        parameters="ar1, ar2",
        rewrite=Rewrite("numpy.isin({ar1}, {ar2}, {rest}).ravel()"),
    ),
    Removal(
        ("numpy.msort",),
        "np.sort(a, axis=0)",
        adapter="libraries",
        parameters="a",
        rewrite=Rewrite("numpy.sort({a}, axis=0)"),
    ),
    Removal(
        ("numpy.issubsctype",),
        "np.issubdtype",
        adapter="libraries",
        parameters="arg1, arg2",
        rewrite=Rewrite("numpy.issubdtype(numpy.result_type({arg1}), {arg2})", is_exact=False),
    ),
    Removal(("numpy.issctype",), "np.issubdtype", adapter="libraries"),
    Removal(("numpy.issubclass_",), "issubclass", adapter="libraries"),
    Removal(("numpy.obj2sctype",), "np.dtype(x).type", adapter="libraries"),
    Removal(("numpy.find_common_type",), "np.result_type", adapter="libraries"),
    Removal(("numpy.sctypes",), "the types themselves", adapter="libraries"),
    Removal(("numpy.cast",), "np.asarray(a, dtype)", adapter="libraries"),
    Rename(("scipy.integrate.trapz",), "scipy.integrate.trapezoid"),
    Removal(
        ("scipy.integrate.cumtrapz",),
        "scipy.integrate.cumulative_trapezoid",
        adapter="scipy_library",
        parameters="y, x, dx, axis, initial",
        rewrite=Rewrite(
            "scipy.integrate.cumulative_trapezoid({rest})",
            when=lambda given: given.get("initial", "0") == "0",
        ),
    ),
    Removal(
        ("scipy.integrate.simps",),
        "scipy.integrate.simpson, which treats an even number of samples in another way",
        adapter="scipy_library",
        parameters="y, x=None, dx=1.0, axis=-1",
        rewrite=Rewrite("_simps({rest})", helper=_SIMPS, when=lambda given: not {"even", "4"} & given.keys()),
    ),
    Removal(
        names_in("scipy.misc", "derivative central_diff_weights"),
        "jax.grad, or scipy.differentiate.derivative",
        adapter="scipy_library",
    ),
    Removal(("scipy.special.sph_harm",), "sph_harm_y(n, m, phi, theta)", adapter="scipy_library"),
    Rename(("scipy.special.btdtr",), "scipy.special.betainc"),
    Rename(("scipy.special.btdtri",), "scipy.special.betaincinv"),
    Removal(("scipy.stats.binom_test",), "scipy.stats.binomtest(k, n, p).pvalue", adapter="scipy_library"),
    Removal(
        ("scipy.stats.median_absolute_deviation",),
        "median_abs_deviation(x, scale='normal')",
        adapter="scipy_library",
    ),
    Removal(("scipy.stats.itemfreq",), "np.unique(a, return_counts=True)", adapter="scipy_library"),
    Rename(("scipy.stats.gilbrat",), "scipy.stats.gibrat"),
    Rename(("scipy.stats.trapz",), "scipy.stats.trapezoid"),
    Rename(("scipy.spatial.distance.matching",), "scipy.spatial.distance.hamming"),
    Rename(("scipy.signal.general_gaussian",), "scipy.signal.windows.general_gaussian"),
    Rename(("numpy.byte_bounds",), "numpy.lib.array_utils.byte_bounds"),
    Rename(("numpy.compare_chararrays",), "numpy.char.compare_chararrays"),
    Rename(("numpy.DataSource",), "numpy.lib.npyio.DataSource"),
    Rename(("numpy.format_parser",), "numpy.rec.format_parser"),
    Rename(("numpy.safe_eval",), "ast.literal_eval"),
    Rename(("numpy.lib.pad",), "numpy.pad"),
    Rename(("numpy.lib.stride_tricks.broadcast_to",), "numpy.broadcast_to"),
    Rename(("numpy.lib.stride_tricks.broadcast_arrays",), "numpy.broadcast_arrays"),
    Removal(
        (
            *names_in(
                "numpy.lib",
                "arraypad arraysetops function_base histograms index_tricks nanfunctions polynomial "
                "shape_base twodim_base type_check ufunclike utils",
            ),
            *names_in("numpy", "linalg.linalg fft.helper dual"),
        ),
        "the same names from numpy, numpy.linalg or numpy.fft",
        adapter="library_modules",
    ),
    Removal(("numpy.compat",), "Python's own str and int", adapter="library_modules"),
    Removal(("imp",), "importlib, or types.ModuleType for new_module", adapter="library_modules"),
    Removal(("pipes",), "shlex.quote", adapter="library_modules"),
    Removal(
        ("distutils", *names_in("distutils", "spawn util version")),
        "packaging.version or shutil.which",
        adapter="library_modules",
    ),
    Rename(("configparser.SafeConfigParser",), "configparser.ConfigParser"),
    Rename(("fractions.gcd",), "math.gcd", is_exact=False),
    Rename(("scipy.linalg.tri",), "numpy.tri"),
    Rename(("scipy.linalg.tril",), "numpy.tril"),
    Rename(("scipy.linalg.triu",), "numpy.triu"),
    Rename(("scipy.linalg.kron",), "numpy.kron"),
    Rename(("scipy.linalg.pinv2",), "scipy.linalg.pinv"),
    Rename(("scipy.signal.barthann",), "scipy.signal.windows.barthann"),
    Rename(("scipy.signal.bartlett",), "scipy.signal.windows.bartlett"),
    Rename(("scipy.signal.blackman",), "scipy.signal.windows.blackman"),
    Rename(("scipy.signal.blackmanharris",), "scipy.signal.windows.blackmanharris"),
    Rename(("scipy.signal.bohman",), "scipy.signal.windows.bohman"),
    Rename(("scipy.signal.boxcar",), "scipy.signal.windows.boxcar"),
    Rename(("scipy.signal.chebwin",), "scipy.signal.windows.chebwin"),
    Rename(("scipy.signal.cosine",), "scipy.signal.windows.cosine"),
    Rename(("scipy.signal.exponential",), "scipy.signal.windows.exponential"),
    Rename(("scipy.signal.flattop",), "scipy.signal.windows.flattop"),
    Rename(("scipy.signal.gaussian",), "scipy.signal.windows.gaussian"),
    Rename(("scipy.signal.hamming",), "scipy.signal.windows.hamming"),
    Rename(("scipy.signal.hann", "scipy.signal.hanning"), "scipy.signal.windows.hann"),
    Rename(("scipy.signal.kaiser",), "scipy.signal.windows.kaiser"),
    Rename(("scipy.signal.nuttall",), "scipy.signal.windows.nuttall"),
    Rename(("scipy.signal.parzen",), "scipy.signal.windows.parzen"),
    Rename(("scipy.signal.triang",), "scipy.signal.windows.triang"),
    Rename(("scipy.signal.tukey",), "scipy.signal.windows.tukey"),
    Rename(("collections.Awaitable",), "collections.abc.Awaitable"),
    Rename(("collections.Callable",), "collections.abc.Callable"),
    Rename(("collections.Collection",), "collections.abc.Collection"),
    Rename(("collections.Container",), "collections.abc.Container"),
    Rename(("collections.Generator",), "collections.abc.Generator"),
    Rename(("collections.Hashable",), "collections.abc.Hashable"),
    Rename(("collections.ItemsView",), "collections.abc.ItemsView"),
    Rename(("collections.Iterable",), "collections.abc.Iterable"),
    Rename(("collections.Iterator",), "collections.abc.Iterator"),
    Rename(("collections.KeysView",), "collections.abc.KeysView"),
    Rename(("collections.Mapping",), "collections.abc.Mapping"),
    Rename(("collections.MutableMapping",), "collections.abc.MutableMapping"),
    Rename(("collections.MutableSequence",), "collections.abc.MutableSequence"),
    Rename(("collections.MutableSet",), "collections.abc.MutableSet"),
    Rename(("collections.Reversible",), "collections.abc.Reversible"),
    Rename(("collections.Sequence",), "collections.abc.Sequence"),
    Rename(("collections.Set",), "collections.abc.Set"),
    Rename(("collections.Sized",), "collections.abc.Sized"),
    Rename(("collections.ValuesView",), "collections.abc.ValuesView"),
    Removal(
        ("inspect.getargspec",),
        "inspect.getfullargspec",
        adapter="libraries",
        rewrite=Rewrite("_getargspec({rest})", helper=_ARGSPEC),
    ),
    Removal(("inspect.ArgSpec",), "inspect.FullArgSpec", adapter="libraries"),
]
