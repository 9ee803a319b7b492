"""What JAX used to do differently. Each entry has an adapter in legacy/behaviours/, and a probe.

A probe is an expression. scripts/record_behaviours.py runs it on real releases, and the tests hold that
`as_of` gives what those gave.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from jaxcompat._history import versions
from jaxcompat._history.versions import Version

# "loud": it raises today, so the drop-in always restores it.
# "silent": it gives another result today, so only `as_of` restores it.
# "dated": silent, but it changes no number and makes old code fail further on. The drop-in restores it for
# packages that have shown their age by using removed names.
Kind = Literal["loud", "silent", "dated"]


class Behaviour(NamedTuple):
    # "topic.function": also where its adapter is.
    id: str
    changed: Version
    kind: Kind
    # What happened before that release.
    old: str
    # What to write today. Only for loud ones.
    advice: str
    probe: str


def _loud(id: str, changed: str, old: str, advice: str, probe: str) -> Behaviour:
    return Behaviour(id, versions.of(changed), "loud", old, advice, probe)


def _silent(id: str, changed: str, old: str, probe: str, kind: Kind = "silent") -> Behaviour:
    return Behaviour(id, versions.of(changed), kind, old, "", probe)


_TABLE = [
    _loud(
        "arrays.compare_with_containers",
        "0.3.15",
        "An array is unequal to a tuple, list, dict or set",
        "isinstance first",
        "(x == (), [] != x)",
    ),
    _loud("arrays.truth_of_empty", "0.4.24", "An empty array is false", "x.size > 0", "bool(x[:0])"),
    _loud(
        "arrays.scalar_of_one_element",
        "0.4.25",
        "float() and int() take any array of one element",
        "x.item()",
        "(float(x[1:2]), int(x[2:].reshape(1, 1)))",
    ),
    _loud(
        "arrays.hash_of_tracers",
        "0.4.36",
        "A tracer can be hashed",
        "id(x)",
        "jax.jit(lambda v: {v: 2}[v] * v)(x)",
    ),
    _loud(
        "arrays.dlpack_capsules",
        "0.7.2",
        "from_dlpack takes a capsule",
        "the array itself",
        "jax.dlpack.from_dlpack(jax.dlpack.to_dlpack(x))",
    ),
    _loud(
        "arguments.lists",
        "0.10.0",
        "Some functions take lists for arrays",
        "jnp.asarray",
        "(jnp.hstack([x, [1.0]]), jnp.atleast_1d([1]), jnp.linalg.norm([3.0, 4.0]))",
    ),
    _loud(
        "arguments.none_is_nan",
        "0.6.0",
        "jnp.array turns None into NaN",
        "float('nan')",
        "jnp.array([1.0, None], 'float32')",
    ),
    _loud(
        "arguments.array_as_dtype",
        "0.8.0",
        "An array can stand for its dtype",
        "x.dtype",
        "jnp.zeros(2, dtype=x)",
    ),
    _loud(
        "arguments.numbers_as_mask",
        "0.8.0",
        "A reduction takes numbers for where=",
        "a boolean mask",
        "jnp.sum(x, where=jnp.array([1, 0, 1]))",
    ),
    _loud(
        "arguments.nonzero_of_scalars",
        "0.4.27",
        "nonzero takes a scalar",
        "jnp.atleast_1d",
        "jnp.nonzero(jnp.array(2))",
    ),
    _loud(
        "arguments.by_position",
        "0.11.0",
        "jit, jnp.array, jnp.sort and lax.dot take their options by position",
        "keywords",
        "(jnp.array(x, None, False), jax.lax.dot(x, x, jax.lax.Precision.HIGHEST))",
    ),
    _loud(
        "arguments.updates_by_position",
        "0.4.14",
        "The methods of x.at[] take their options by position",
        "keywords",
        "(x.at[1].add(5.0, True, True), x.at[9].get(False, False, 'fill', 7.0))",
    ),
    _loud(
        "arguments.float_indices",
        "0.3.7",
        "take_along_axis takes floats as indices",
        "indices.astype(int)",
        "jnp.take_along_axis(x, jnp.array([2.0, 0.0, 1.7]), axis=0)",
    ),
    _loud(
        "primitives.jax_ad",
        "0.4.14",
        "jax.ad holds the rules of differentiation",
        "jax.interpreters.ad",
        "jax.lax.sin_p in jax.ad.primitive_jvps",
    ),
    _loud(
        "arguments.solve_for_vectors",
        "0.5.0",
        "solve takes a batch of vectors",
        "solve(a, b[..., None])[..., 0]",
        "jnp.linalg.solve(jnp.stack([jnp.diag(x)] * 2), jnp.ones((2, 3)))",
    ),
    _loud(
        "arguments.layout_with_sharding",
        "0.7.0",
        "Layout pairs a device's layout with a sharding",
        "jax.experimental.layout.Format",
        "jax.device_put(x, layout.Layout(None, x.sharding))",
    ),
    _loud(
        "primitives.variables",
        "0.6.2",
        "gensym takes jaxprs and a suffix",
        "gensym()",
        "gensym([], '_a')(jax.core.ShapedArray((2,), x.dtype)).aval.shape",
    ),
    _loud(
        "arguments.cross_in_a_plane",
        "0.12.0",
        "cross takes vectors of two elements",
        "a third element of 0",
        "(jnp.cross(x[:2], x[1:]), jnp.cross(x, x[1:]))",
    ),
    _loud(
        "trees.none_as_prefix",
        "0.4.34",
        "None is a prefix of any tree",
        "is_leaf=lambda x: x is None",
        "jax.tree_util.tree_map(max, [None, 1], [2, 3])",
    ),
    _loud(
        "transformations.unknown_static_arguments",
        "0.4.27",
        "jit ignores static arguments that the function lacks",
        "only the function's own parameters",
        "jax.jit(lambda v, n: v * n, static_argnames=('n', 'm'))(x, n=2)",
    ),
    _loud(
        "transformations.integer_tangents",
        "0.4.34",
        "A custom_jvp rule takes and gives integers as the tangents of integers",
        "float0 tangents",
        "jax.jvp(counted, (x,), (x,))[1][0]",
    ),
    _loud(
        "transformations.vmap_of_callbacks",
        "0.6.0",
        "vmap calls a pure_callback once for each element",
        "vmap_method='sequential'",
        "jax.vmap(lambda v: jax.pure_callback(np.negative, v, v))(x)",
    ),
    _loud(
        "primitives.unhashable_parameters",
        "0.7.0",
        "A primitive's parameters need no hash",
        "hashable parameters",
        "jax.jit(lambda v: scaled.bind(v, factors=[2.0]))(x)",
    ),
    _loud(
        "primitives.wrap_init_alone",
        "0.5.1",
        "The private wrap_init needs no debug_info",
        "jax.extend.linear_util.wrap_init",
        "linear_util.wrap_init(abs).call_wrapped(-1)",
    ),
    _loud(
        "primitives.bind_params_pair",
        "0.9.2",
        "get_bind_params gives functions and parameters",
        "its one result",
        "interpreted(jax.make_jaxpr(lambda v: jnp.sin(counted(v)[0]))(x), x)",
    ),
    _loud(
        "primitives.ordered_variables",
        "0.6.0",
        "A jaxpr's variables can be sorted, as the keys of a tree are",
        "a list",
        "jax.tree_util.tree_leaves(dict.fromkeys(jax.make_jaxpr(jnp.add)(x, x).jaxpr.invars, 1))",
    ),
    _loud(
        "pmap.committed_inputs",
        "0.8.0",
        "pmap moves inputs that are on other devices",
        "jax.device_put with a NamedSharding first",
        "jax.pmap(jnp.negative)(jax.device_put(x[:2], jax.devices()[1]))",
    ),
    _silent(
        "random.streams",
        "0.5.0",
        "Threefry is not partitionable, so every seeded stream differs",
        "(jax.random.split(key), jax.random.normal(key, (3,)), jax.random.permutation(key, 5))",
    ),
    _silent("random.student_t", "0.4.5", "t draws twice from one key", "jax.random.t(key, 5.0, (3,))"),
    _silent(
        "random.narrow_floats",
        "0.4.7",
        "bfloat16 samples use 16 random bits",
        "(jax.random.uniform(key, (4,), jnp.bfloat16), jax.random.normal(key, (4,), jnp.bfloat16))",
    ),
    _silent(
        "random.small_gamma",
        "0.4.14",
        "gamma, beta and dirichlet give other samples for shapes below 1",
        "(jax.random.gamma(key, x / 25), jax.random.beta(key, 0.5, x), jax.random.dirichlet(key, x / 40))",
    ),
    _silent(
        "random.narrow_integers",
        "0.7.2",
        "randint draws 8 or 16 bits for integers of that width",
        "[jax.random.randint(key, (6,), low, high, kind) for low, high, kind in "
        "[(-5, 90, 'int8'), (0, 256, 'uint8'), (3, 1000, 'int16')]]",
    ),
    _silent(
        "random.large_poisson",
        "0.12.1",
        "poisson keeps its last accepted sample for rates from 10",
        "jax.random.poisson(key, jnp.arange(16.0) * 4)",
    ),
    _silent("copies.method", "0.3.5", "x.copy() gives a NumPy array", "type(x.copy()) is np.ndarray"),
    _silent(
        "copies.protocols",
        "0.3.14",
        "copy.copy, copy.deepcopy and pickle give NumPy arrays",
        "[type(y) is np.ndarray for y in (copy.copy(x), copy.deepcopy(x), pickle.loads(pickle.dumps(x)))]",
    ),
    _silent(
        "numerics.take_clamps",
        "0.3.8",
        "take and take_along_axis clamp indices that are out of bounds",
        "(jnp.take(x, outside), x.take(outside), jnp.take_along_axis(x, outside, 0), "
        "jax.jit(lambda v: v.take(outside))(x))",
    ),
    _silent(
        "numerics.relu6_gradient",
        "0.4.6",
        "The gradient of relu6 is 0.5 at 0 and at 6",
        "[jax.grad(jax.nn.relu6)(6.0), jax.grad(jax.nn.hard_sigmoid)(-3.0), "
        "jax.grad(jax.nn.hard_swish)(3.0)]",
    ),
    _silent(
        "numerics.masked_log_softmax",
        "0.4.12",
        "softmax and log_softmax do not overwrite masked elements",
        "[f(x / 10, where=x > 10, initial=0.0) for f in (jax.nn.softmax, jax.nn.log_softmax)]",
    ),
    _silent(
        "numerics.complex_sign",
        "0.4.24",
        "The sign of a complex number is that of its real part",
        "jnp.sign(jnp.array([3 + 4j, -2j, 0]))",
    ),
    _silent(
        "numerics.flat_inverse",
        "0.4.24",
        "The inverse that unique returns is flat",
        "jnp.unique(jnp.eye(2), return_inverse=True)",
    ),
    _silent(
        "numerics.rounding_gives_floats",
        "0.4.31",
        "floor, ceil and trunc turn integers into floats",
        "[f(jnp.arange(2)) for f in (jnp.floor, jnp.ceil, jnp.trunc)]",
    ),
    _silent(
        "numerics.isscalar",
        "0.4.35",
        "An array without axes is not a scalar",
        "(jnp.isscalar(x[0]), jnp.isscalar(1))",
    ),
    _silent(
        "numerics.toeplitz_ravels",
        "0.4.36",
        "toeplitz flattens its arguments",
        "jax.scipy.linalg.toeplitz(jnp.eye(2))",
    ),
    _silent(
        "numerics.solve_prefers_vectors",
        "0.5.0",
        "solve takes a matrix for a batch of vectors if it has one axis less",
        "jnp.linalg.solve(jnp.stack([jnp.diag(x)] * 3), jnp.ones((3, 3)))",
    ),
    _silent(
        "numerics.empty_is_zero",
        "0.11.0",
        "empty and empty_like give zeros",
        "[(x + 1) * 0 + f for f in (jnp.empty(3), jnp.empty_like(x))]",
    ),
    _silent(
        "transformations.numpy_in_callbacks",
        "0.4.27",
        "Callbacks get NumPy arrays",
        "jax.jit(lambda v: jax.pure_callback(lambda a: np.float32(type(a) is np.ndarray), v[0], v))(x)",
    ),
    _silent(
        "transformations.cost_analysis_list",
        "0.4.38",
        "cost_analysis gives a list of one dict",
        "type(jax.jit(jnp.sin).lower(x).compile().cost_analysis()) is list",
    ),
    _silent(
        "transformations.strong_shapes",
        "0.4.33",
        "eval_shape leaves out weak types",
        "jax.eval_shape(lambda: 1.0) == jax.ShapeDtypeStruct((), 'float32')",
        "dated",
    ),
    _silent(
        "transformations.auto_meshes",
        "0.9.0",
        "make_mesh gives Auto axes",
        "'Explicit' in str(getattr(jax.make_mesh((1,), ('a',)), 'axis_types', ''))",
        "dated",
    ),
]
BEHAVIOURS = {behaviour.id: behaviour for behaviour in _TABLE}
