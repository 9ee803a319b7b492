"""Facts that no comparison of JAX's Python source shows: jaxlib's names, and attributes of classes.

The rows have the columns of generated/names.tsv. Few of jaxlib's old releases can still be had, so its
versions are those in which JAX itself stopped using a name, or in which the name was first seen to be gone.
"""

from __future__ import annotations

_EXTENSIONS = ("jaxlib.xla_extension", "jax.lib.xla_extension")
_CLIENTS = ("jaxlib.xla_client", "jax.lib.xla_client")


def _rows(owners: tuple[str, ...], names: str, kind: str, releases: str, today: str = "") -> list[list[str]]:
    return [[f"{owner}.{name}", kind, releases, today, today] for owner in owners for name in names.split()]


_XMAP = "0.2.21-0.4.31"
# Options that were defined outside jax.config's own module.
OPTIONS = {
    f"experimental_xmap_{name}": _XMAP
    for name in ("ensure_fixed_sharding", "spmd_lowering", "spmd_lowering_manual")
}

_ARRAY = ("jax.Array",)
_ROWS = [
    ["jaxlib.xla_extension", "module", "0.2.8-0.6.1", "jaxlib._jax", ""],
    *_rows(_EXTENSIONS, "DeviceArray DeviceArrayBase Buffer PyLocalBuffer", "class", "0.2.8-0.4.9"),
    *_rows(_CLIENTS, "DeviceArrayBase Buffer", "class", "0.2.8-0.4.9"),
    *_rows(_EXTENSIONS, "CpuDevice GpuDevice TpuDevice", "class", "0.2.8-0.3.15", "jax.Device"),
    *_rows(_EXTENSIONS, "CompiledFunction", "class", "0.2.8-0.4.9", "jaxlib._jax.PjitFunction"),
    *_rows(_EXTENSIONS[:1], "PjitFunction", "class", "0.4.2-0.6.1", "jaxlib._jax.PjitFunction"),
    *_rows(_EXTENSIONS[:1], "PmapFunction", "class", "0.2.8-0.6.1"),
    *_rows(_EXTENSIONS[:1], "ArrayImpl", "class", "0.3.19-0.6.1"),
    *_rows(_EXTENSIONS[:1], "Device", "class", "0.2.8-0.6.1", "jax.Device"),
    *_rows(_EXTENSIONS[:1], "PyTreeDef", "class", "0.2.8-0.6.1", "jax.tree_util.PyTreeDef"),
    *_rows(_EXTENSIONS[1:], "PyTreeDef", "class", "0.2.8-0.4.33", "jax.tree_util.PyTreeDef"),
    *_rows(_EXTENSIONS[:1], "XlaRuntimeError", "class", "0.3.5-0.6.1", "jax.errors.JaxRuntimeError"),
    *_rows(_ARRAY, "to_py copy_to_device", "function", "0.2.8-0.4.9"),
    *_rows(_ARRAY, "tile", "function", "0.2.8-0.3.17"),
    *_rows(_ARRAY, "split broadcast broadcast_in_dim", "function", "0.2.8-0.4.14"),
    *_rows(_ARRAY, "block_host_until_ready", "function", "0.2.8-0.4.1"),
    # The method. Today's property of that name came in 0.4.31.
    *_rows(_ARRAY, "device", "function", "0.2.8-0.4.27"),
    *_rows(_ARRAY, "device_buffer device_buffers", "value", "0.2.8-0.4.27"),
    *_rows(_ARRAY, "unsafe_raw_array", "function", "0.2.22-0.4.24"),
    *_rows(("jax.core.Trace",), "level", "value", "0.2.8-0.4.36"),
    *_rows(("jax.core.Primitive",), "map_primitive", "value", "0.2.8-0.9.2"),
    *_rows(("jax.core.ShapedArray", "jax.ShapeDtypeStruct"), "named_shape", "value", "0.2.10-0.4.31"),
    *_rows(("jaxlib.xla_client.Client",), "get_default_device_assignment", "function", "0.2.8-0.4.14"),
    *_rows(("jax.prng",), "PRNGKeyArray", "class", "0.2.20-0.4.24"),
    *_rows(("jax.config",), "omnistaging_enabled", "value", "0.2.8-0.3.15"),
    *_rows(("jax.config",), "FLAGS", "value", "0.2.8-0.4.25"),
    *_rows(("jax.config",), " ".join(OPTIONS), "value", _XMAP),
]
NAMES = {row[0]: row for row in _ROWS}

# One module of jaxlib was reached under several names, and its members are listed under any of them.
OTHER_NAMES = {
    **dict.fromkeys(("jaxlib._jax", "jaxlib.xla_client._xla", *_EXTENSIONS), _EXTENSIONS),
    **dict.fromkeys(_CLIENTS, _CLIENTS),
}

# Keywords that stayed in the signature, or in **kwargs, only to be refused. Columns of keywords.tsv.
KEYWORDS = [
    *([f"jax.{function}", "concrete", "0.2.8-0.3.17"] for function in ("checkpoint", "remat")),
    *([f"jax.numpy.{function}", "kind", "0.2.8-0.4.28"] for function in ("sort", "argsort")),
    *([f"jax.nn.{function}", "initial", "0.2.25-0.4.36"] for function in ("softmax", "log_softmax")),
    *(
        [f"jax.numpy.{function}", "interpolation", "0.2.8-0.8.0"]
        for function in ("quantile", "nanquantile", "percentile", "nanpercentile")
    ),
    ["jax.pmap", "global_arg_shapes", "0.2.8-0.4.8"],
    ["jax.pure_callback", "vectorized", "0.4.2-0.6.0"],
    ["jax.ffi.ffi_call", "vectorized", "0.5.0-0.6.0"],
]

# Names that still resolve as attributes, and the release from which `import` refuses them.
NO_LONGER_MODULES = {"jax.config": (0, 4, 29)}
