"""What the linter knows of JAX, NumPy and the libraries around them."""

from __future__ import annotations

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


JAX_LIBRARIES = _words(
    "jax jaxlib flax haiku optax chex equinox numpyro distrax rlax objax jraph jaxopt jaxtyping blackjax"
    " diffrax brax jax_md jaxcompat trax netket neural_tangents scico"
)
HOST_LIBRARIES = _words(
    "gym gymnasium dm_env dm_control mujoco mujoco_py pybullet pygame matplotlib pylab seaborn plotly bokeh"
    " pandas polars pyarrow xarray arviz scipy sklearn skimage statsmodels PIL cv2 imageio mediapy h5py zarr"
    " netCDF4 soundfile librosa torch tensorflow numba networkx wandb tensorboardX cma xgboost lightgbm faiss"
    " json yaml csv sqlite3 struct ctypes hashlib zlib base64 mpi4py statistics"
)
# Never read as the project's own, even when their source is at hand.
OUTSIDE = HOST_LIBRARIES | _words(
    "jax jaxlib numpy copy pickle cloudpickle dill joblib functools types typing collections random"
    " dataclasses itertools os sys math re time importlib"
)
BUILTINS = _words(
    "list tuple set frozenset dict sorted reversed iter next zip enumerate map filter sum abs min max range"
    " float int bool complex str bytes bytearray len hash isinstance type memoryview object hasattr getattr"
    " super vars print repr property staticmethod classmethod"
)

# Types
JAX_TYPE = re.compile(
    r"jax\.(numpy\.ndarray|typing\.Array|(.*\.)?(Array|ArrayImpl|\w*DeviceArray\w*|\w*KeyArray))"
    r"|jaxlib\..*(Array|ArrayImpl)|(chex|jaxtyping)\.(Array|ArrayDevice|PRNGKey|PRNGKeyArray)"
)
NUMPY_TYPES = _words(
    "numpy.ndarray numpy.generic numpy.number numpy.integer numpy.floating numpy.float32 numpy.float64"
    " numpy.int32 numpy.int64 numpy.bool_ numpy.typing.NDArray"
)
CONTAINER_TYPES = {
    **dict.fromkeys(_words("dict mapping mutablemapping ordereddict defaultdict frozendict counter"), "dict"),
    **dict.fromkeys(_words("list sequence mutablesequence iterable iterator deque"), "list"),
    **dict.fromkeys(("set", "frozenset"), "set"),
    "tuple": "tuple",
}
WIDE_DTYPES = _words(
    "builtins.float builtins.complex builtins.object numpy.float64 numpy.double numpy.float numpy.float_"
    " numpy.complex128 numpy.longdouble numpy.int64 numpy.uint64 jax.numpy.float64 builtins.str"
    " builtins.int int"
    " float float64 double f8 <f8 d complex complex128 int64 uint64 i8 object"
)

# JAX
ARRAY_MODULES = tuple(f"jax.{name}." for name in _words("numpy lax random nn scipy image ops"))
# Libraries' own stand-ins for those, which may have another backend.
LIBRARY_WRAPPERS = ("trax.fastmath.numpy.", "trax.fastmath.random.", "scico.numpy.")
ARRAY_FUNCTIONS = _words(
    "jax.device_put jax.device_put_replicated jax.device_put_sharded jax.dlpack.from_dlpack"
)
NOT_ARRAYS = _words(
    "shape ndim size dtype finfo iinfo issubdtype result_type promote_types isscalar can_cast iterable"
    " broadcast_shapes save savez set_printoptions array_str array_repr key_impl iscomplexobj isrealobj"
)
SEVERAL_ARRAYS = _words(
    "split array_split hsplit vsplit meshgrid nonzero broadcast_arrays histogram svd eig eigh qr slogdet"
    " lstsq top_k divmod modf frexp unravel_index tril_indices triu_indices unstack"
)
RESULT_FIELDS = {
    "svd": ("U", "S", "Vh"),
    "qr": ("Q", "R"),
    "slogdet": ("sign", "logabsdet"),
    **dict.fromkeys(("eig", "eigh"), ("eigenvalues", "eigenvectors")),
}
TRANSFORMS = _words(
    "jit pjit vmap pmap grad value_and_grad jacfwd jacrev jacobian hessian checkpoint remat shard_map"
    " custom_vjp custom_jvp named_call vectorize filter_jit filter_vmap filter_grad filter_value_and_grad"
)
CONTROL_FLOW = _words(
    "scan cond while_loop fori_loop switch map associative_scan vjp jvp eval_shape make_jaxpr"
)
TREE_MAPS = _words("tree_map tree_multimap nested_map map_structure")
# The names under which projects offer their own wrapper of a JAX module.
WRAPPED_MODULES = {
    "numpy": "numpy",
    "jnp": "numpy",
    "np": "numpy",
    "random": "random",
    "lax": "lax",
    "nn": "nn",
}
DEVICE_ATTRIBUTES = _words(
    "at block_until_ready devices device sharding delete is_deleted addressable_shards addressable_data"
    " committed weak_type unsafe_buffer_pointer is_fully_replicated copy_to_host_async"
)

# Arrays of either kind
VIEW_MEMBERS = _words("T mT real imag reshape ravel squeeze transpose swapaxes view")
COMPUTING_METHODS = _words(
    "astype flatten copy sum mean std var min max prod cumsum cumprod clip round dot argmax argmin argsort"
    " take repeat conj any all trace ptp compress diagonal block_until_ready"
)
SCALAR_MEMBERS = _words("shape ndim size dtype nbytes itemsize item tobytes")
IN_PLACE_METHODS = _words("sort fill put itemset resize partition setflags setfield")
NUMPY_ONLY_MEMBERS = _words(
    "strides flags ctypes data base flat tofile tostring dump dumps byteswap newbyteorder getfield"
    " __array_interface__"
)
CONTAINER_METHODS = _words(
    "items keys values get pop popitem setdefault update append appendleft extend insert remove add discard"
    " clear reverse union index count"
)

# NumPy
HOST_VIEWS = _words(
    "numpy.asarray numpy.asanyarray numpy.ascontiguousarray numpy.from_dlpack"
    " jax.device_get jaxcompat.to_host"
)
NUMPY_VIEWS = _words(
    "reshape ravel squeeze transpose swapaxes moveaxis expand_dims atleast_1d atleast_2d atleast_3d flip"
    " fliplr flipud"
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
TORCH_SHARERS = _words(
    "torch.from_numpy torch.as_tensor torch.asarray torch.from_dlpack torch.utils.dlpack.from_dlpack"
)
PICKLERS = _words("pickle cloudpickle dill _pickle joblib")

# What names say, where nothing else does
PLOTTING_METHODS = _words(
    "plot imshow scatter hist bar errorbar contour contourf pcolormesh fill_between quiver matshow semilogy"
    " semilogx loglog plot_surface set_data set_xdata set_ydata set_offsets"
    " add_scalar add_image add_histogram"
)
HOST_VALUE_NAME = re.compile(r"(?:^|_)(?:numpy|np|onp|nd|ndarray|host)(?:_|$)")
HOST_FUNCTION_NAME = re.compile(
    r"(?:^|_)(?:numpy|np|onp|ndarray|host|cpu)(?:_|$)|^__array__$"
    # An agent's action goes to an environment, and a rendered frame to a screen.
    r"|^_?(?:policy|act|(?:select|get|choose|sample|compute)_actions?|render)$"
)
CONTAINER_NAME = re.compile(
    r"(?:^|_)(?:kw|kwargs|kwds|args|dict|map|mapping|config|cfg|options|opts|env|environ|params\d?|state|meta"
    r"|metadata|msg|trace|tr|list|set|names|keys|rngs|scope|logs|metrics|df|obj|self|model|defaults|context"
    r"|tolerance|info|attrs|headers)_*$",
    re.IGNORECASE,
)
