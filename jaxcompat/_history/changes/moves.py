"""Names that now lead to something private or wider, and have a better spelling for a fix."""

from jaxcompat._history.records import Move, Record, Rewrite, Subclass

_SAFE_ZIP = """
def _safe_zip(*iterables):
    return list(zip(*iterables, strict=True))
"""
_SAFE_MAP = """
def _safe_map(f, *iterables):
    return [f(*args) for args in list(zip(*iterables, strict=True))]
"""
_UNZIP2 = """
def _unzip2(xys):
    pairs = list(xys)
    return tuple(x for x, _ in pairs), tuple(y for _, y in pairs)
"""
_SPLIT_LIST = """
def _split_list(args, ns):
    args, ends = list(args), list(itertools.accumulate(ns))
    return [args[start:end] for start, end in zip([0, *ends], [*ends, None])]
"""
_NUMPY_MODULES = {
    "arraypad": "pad",
    "arraysetops": "ediff1d intersect1d isin setdiff1d setxor1d union1d unique",
    "function_base": "angle append average cov delete diff digitize flip gradient insert interp iterable "
    "median meshgrid percentile piecewise place quantile rot90 select sinc vectorize",
    "histograms": "histogram histogram_bin_edges histogramdd",
    "index_tricks": "c_ diag_indices fill_diagonal index_exp ix_ mgrid ndenumerate ndindex ogrid r_ s_",
    "nanfunctions": "nanargmax nanargmin nanmax nanmean nanmedian nanmin nanstd nansum nanvar",
    "polynomial": "poly poly1d polyder polyfit polyint polyval roots",
    "shape_base": "apply_along_axis array_split column_stack dstack expand_dims kron split "
    "take_along_axis tile",
    "twodim_base": "diag eye fliplr flipud tri tril tril_indices triu triu_indices vander",
    "type_check": "imag iscomplex iscomplexobj isreal isrealobj nan_to_num real",
}
_EXTENSIONS = ("jax.lib.xla_extension", "jaxlib.xla_extension")

CHANGES: list[Record] = [
    Move(
        ("jax.util.safe_zip",), "zip with strict=True", rewrite=Rewrite("_safe_zip({rest})", helper=_SAFE_ZIP)
    ),
    Move(
        ("jax.util.safe_map",), "zip with strict=True", rewrite=Rewrite("_safe_map({rest})", helper=_SAFE_MAP)
    ),
    Move(("jax.util.unzip2",), "zip(*pairs)", rewrite=Rewrite("_unzip2({rest})", helper=_UNZIP2)),
    Move(("jax.util.split_list",), "slices", rewrite=Rewrite("_split_list({rest})", helper=_SPLIT_LIST)),
    Move(
        ("jax.config.x64_enabled",),
        "jax.config.jax_enable_x64",
        rewrite=Rewrite("jax.config.jax_enable_x64", form="name"),
    ),
    Move(
        ("jax.interpreters.pxla.multi_host_supported_collectives",),
        "nothing: JAX no longer asks which collectives are in it",
        rewrite=Rewrite("set()", is_exact=False, form="name"),
    ),
    Move(
        tuple(f"{module}.{name}" for module in _EXTENSIONS for name in ("CompiledFunction", "PjitFunction")),
        "the type of a jitted function",
        rewrite=Rewrite("type(jax.jit(lambda: None))", form="name"),
    ),
    Move(("imp.new_module",), "types.ModuleType", rewrite=Rewrite("types.ModuleType", form="name")),
    Move(("imp.reload",), "importlib.reload", module="importlib"),
    Move(("pipes.quote",), "shlex.quote", module="shlex"),
    *(
        Move(
            tuple(f"numpy.lib.{module}.{name}" for name in names.split()), "the name in numpy", module="numpy"
        )
        for module, names in _NUMPY_MODULES.items()
    ),
    *(
        Move(
            tuple(f"{module}.{platform.title()}Device" for module in _EXTENSIONS),
            f'device.platform == "{platform}"',
            subclass=Subclass("jax.Device", Rewrite(f'{{x}}.platform == "{platform}"')),
        )
        for platform in ("cpu", "gpu", "tpu")
    ),
]
