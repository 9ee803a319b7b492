"""What the linter knows of the interfaces of JAX, NumPy and Python's containers."""

from __future__ import annotations

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Libraries
BUILT_ON_JAX = _words("jax jaxlib jaxtyping chex equinox flax haiku optax")
# These compute, draw or store on the host, so what they are handed is meant to be NumPy.
HOST_LIBRARIES = _words(
    "scipy pandas xarray polars pyarrow sklearn skimage statsmodels numba matplotlib pylab seaborn plotly PIL"
    " cv2 imageio h5py torch tensorflow gym gymnasium json csv struct ctypes hashlib"
)
PICKLERS = _words("pickle _pickle cloudpickle dill joblib")
COPIERS = _words("copy.copy copy.deepcopy")
UNPICKLERS = frozenset(f"{library}.{verb}" for library in PICKLERS for verb in ("load", "loads"))
TREE_VIEWERS = _words("jax.device_get jaxcompat.to_host")
VIEWERS = TREE_VIEWERS | _words("numpy.asarray numpy.asanyarray numpy.ascontiguousarray numpy.from_dlpack")
TORCH_SHARERS = _words(
    "torch.from_numpy torch.as_tensor torch.asarray torch.from_dlpack torch.utils.dlpack.from_dlpack"
)

# Types
JAX_TYPE = re.compile(
    r"jax\.numpy\.ndarray|jax(lib|typing)?\.(.*\.)?(Array|ArrayImpl|\w*DeviceArray\w*|\w*KeyArray)"
)
NUMPY_TYPE = re.compile(
    r"numpy\.(ndarray|generic|number|integer|floating|bool_|(u?int|float)\d+|typing\.NDArray)"
)
CONTAINER_FLAVORS = {
    **dict.fromkeys(_words("dict mapping mutablemapping ordereddict defaultdict counter"), "dict"),
    **dict.fromkeys(
        _words("list sorted reversed iter sequence mutablesequence iterable iterator deque"), "list"
    ),
    **dict.fromkeys(("set", "frozenset"), "set"),
    "tuple": "tuple",
}
DTYPES_OF_64_BITS = _words("float64 double complex128 longdouble int64 uint64 f8 <f8 i8")
# NumPy takes these to have 64 bits, and JAX 32.
PYTHON_DTYPES = _words("float int complex")

# JAX
ARRAY_MODULES = _words("numpy lax random nn scipy image ops")
GIVES_NO_ARRAY = _words(
    "shape ndim size dtype finfo iinfo issubdtype result_type promote_types isscalar can_cast iterable load"
    " broadcast_shapes save savez set_printoptions array_str array_repr key_impl iscomplexobj isrealobj"
    " initializers optimize frompyfunc"
)
GIVES_SEVERAL_ARRAYS = _words(
    "split array_split hsplit vsplit dsplit meshgrid nonzero broadcast_arrays histogram svd eig eigh qr"
    " slogdet lstsq top_k divmod modf frexp unravel_index tril_indices triu_indices unstack"
)
KEEPS_STRUCTURE = _words(
    "device_put device_put_replicated device_put_sharded block_until_ready stop_gradient psum pmean pmax pmin"
    " all_gather with_sharding_constraint optimization_barrier"
)
# Under these, every operation gives a tracer, even on a concrete array.
STAGING = _words(
    "jit pjit pmap shard_map checkpoint remat scan cond while_loop fori_loop switch map make_jaxpr"
)
GRADIENTS = _words("grad value_and_grad")
TRANSFORMS = GRADIENTS | _words(
    "jit pjit pmap shard_map checkpoint remat vmap vectorize jacfwd jacrev jacobian hessian custom_vjp"
    " custom_jvp"
)
# These trace the functions that they are handed.
TRACING_CALLS = _words(
    "scan cond while_loop fori_loop switch map associative_scan vjp jvp linearize eval_shape make_jaxpr"
)
TREE_MAPS = _words(
    "jax.tree.map jax.tree_util.tree_map jax.tree_map jax.tree_multimap jax.tree_util.tree_multimap"
)
JAX_ONLY_MEMBERS = _words(
    "at block_until_ready devices sharding delete is_deleted addressable_shards addressable_data committed"
    " weak_type unsafe_buffer_pointer is_fully_replicated copy_to_host_async aval"
)
# Which argument must be concrete, because it decides the shape of the result.
SHAPE_ARGUMENTS = {
    **dict.fromkeys(
        _words("zeros ones empty full eye identity arange nonzero flatnonzero argwhere unique"), 0
    ),
    **dict.fromkeys(_words("reshape broadcast_to tile repeat split pad normal uniform"), 1),
}

# Arrays of either kind
ARRAY_MAKERS = _words("jax.random.PRNGKey") | {
    f"{module}.{name}"
    for module in ("numpy", "jax.numpy")
    for name in _words("array asarray zeros ones full empty eye identity arange linspace")
}
VIEW_MEMBERS = _words("T mT real imag reshape ravel squeeze transpose swapaxes view flat")
COMPUTING_METHODS = _words(
    "astype flatten sum mean std var min max prod cumsum cumprod clip round dot argmax argmin argsort take"
    " repeat conj any all trace ptp compress diagonal block_until_ready"
)
SCALAR_MEMBERS = _words("shape ndim size dtype nbytes itemsize item tobytes")
IN_PLACE_METHODS = _words("fill put itemset resize partition setflags setfield")
NUMPY_ONLY_MEMBERS = _words(
    "strides flags ctypes base tofile tostring dump dumps byteswap newbyteorder getfield __array_interface__"
)
ADDING_METHODS = _words("append appendleft add insert extend update setdefault")
# These hash the items of their argument.
SET_METHODS = _words(
    "update union intersection difference symmetric_difference issubset issuperset isdisjoint"
    " intersection_update difference_update"
)
CONTAINER_METHODS = ADDING_METHODS | _words(
    "items keys values get pop popleft popitem remove discard clear reverse union index count"
)

# NumPy
NUMPY_VIEWS = _words(
    "reshape ravel squeeze transpose swapaxes moveaxis expand_dims atleast_1d atleast_2d atleast_3d flip"
)
FLOAT64_MAKERS = _words("zeros ones empty eye identity")
NUMPY_WRITERS = _words("copyto put place putmask put_along_axis fill_diagonal shuffle at")
NUMPY_COMPARISONS = _words("array_equal array_equiv allclose isclose shares_memory may_share_memory all any")
# Which positional argument is `out`.
OUT_POSITIONS = {
    **dict.fromkeys(_words("exp log sqrt abs negative square tanh sin cos floor ceil"), 1),
    **dict.fromkeys(_words("add subtract multiply divide true_divide maximum minimum power mod matmul"), 2),
    "clip": 3,
}
