"""Make the calls on this interpreter's JAX, of any release, and describe what they give.

    python -m scripts.differential.worker JOB.json

It needs only JAX and NumPy, so that old environments can run it.
"""

import functools
import gc
import json
import signal
import sys
import warnings

import jax
import jax.numpy as jnp
import numpy as np

from scripts.differential import cases

SECONDS_FOR_A_CASE = 60


class Wrapped:
    """Not an array, but convertible to one."""

    def __init__(self, array):
        self.array = array

    def __jax_array__(self):
        return self.array


def converted(values, inputs, place):
    """The values of a call's variable number `place`, passed in the way that `inputs` names."""
    array = np.array(values)
    if inputs == "mixed":
        inputs = "int32" if place else "bfloat16"
    if inputs in ("float", "int"):
        return values[-3] if inputs == "float" else 2 + place
    if inputs in ("numpy", "list"):
        return array if inputs == "numpy" else values
    if inputs in ("int32", "uint8", "bool"):
        array = np.ceil(array if inputs == "int32" else abs(array))
    elif inputs == "complex64":
        array = array + 0.5j * np.flip(array)
    dtype = getattr(jnp, {"bool": "bool_"}.get(inputs, inputs), jnp.float64)
    result = jax.device_put(array.astype(jax.dtypes.canonicalize_dtype(dtype)))
    return Wrapped(result) if inputs == "wrapped" else result


def with_generator(name, function):
    """`function` of a key of another generator than the default one."""
    with jax.default_prng_impl(name):
        return function(jax.random.PRNGKey(7))


def valley(point):
    """A function with several minima, in curved valleys that make a line search work."""
    return ((point[::2] ** 2 + point[1::2] - 11) ** 2 + (point[::2] + point[1::2] ** 2 - 7) ** 2).sum()


def three_steps(optimizer, start):
    init, update, get = optimizer
    state = init(start)
    for step in range(3):
        state = update(step, jnp.sin(get(state)), state)
    return get(state)


def through(layer, inputs):
    """The initial parameters of a stax layer, and what it makes of the inputs."""
    key = jax.random.PRNGKey(7)
    _, parameters = layer[0](key, inputs.shape)
    return parameters, layer[1](parameters, inputs, rng=key)


def namespace(source):
    """The module of calls, with the inputs that never vary."""
    module = {
        "__name__": "__main__",
        "index": jnp.asarray(np.array([2, 0, -1, 1], "int32")),
        "counts": jnp.asarray(np.arange(16, dtype="int32") * 3 % 7),
        "mask": jnp.asarray(np.arange(16) % 3 > 0),
        "key": jnp.asarray(np.array([0, 42], "uint32")),
        **{each.__name__: each for each in (with_generator, valley, three_steps, through)},
        # The sign of an eigenvector or a singular vector is arbitrary.
        "unsigned": functools.partial(jax.tree_util.tree_map, abs),
    }
    exec(compile(source, "calls.py", "exec"), module)
    return module


def described(value):
    """A result as JSON: containers with their types, and arrays with dtype, weak type, shape and values."""
    if isinstance(value, (tuple, list)):
        return {"type": "list" if isinstance(value, list) else "tuple", "items": [*map(described, value)]}
    if isinstance(value, (bool, int, float, complex)) and not isinstance(value, np.generic):
        return {"type": type(value).__name__, "values": _numbers(value)}
    if isinstance(value, (np.ndarray, np.generic)) and type(value).__module__ == "numpy":
        return {
            "type": "numpy",
            "dtype": value.dtype.name,
            "shape": [*value.shape],
            "values": _numbers(value),
        }
    if not hasattr(value, "aval"):
        return {"type": str(value) if value is None or isinstance(value, np.dtype) else type(value).__name__}
    aval = value.aval
    facts = {"type": "array", "dtype": str(aval.dtype), "weak": aval.weak_type, "shape": [*aval.shape]}
    return facts if isinstance(value, jax.core.Tracer) else {**facts, "values": _numbers(value)}


def _numbers(value):
    array = np.asarray(value).ravel()
    if array.dtype.kind in "biu":
        return array.tolist()
    numbers = (
        array.astype("complex128").view("float64") if array.dtype.kind == "c" else array.astype("float64")
    )
    return [float(f"{number:.7g}") for number in numbers]


@functools.lru_cache(maxsize=8)
def _transformed(function, mode):
    def weighted_sum(*args):
        leaves = [leaf for leaf in jax.tree_util.tree_leaves(function(*args)) if leaf.dtype.kind in "fc"]
        weights = [np.linspace(1, 2, leaf.size, dtype="float32").reshape(leaf.shape) for leaf in leaves]
        return functools.reduce(jnp.add, [(leaf.real * each).sum() for leaf, each in zip(leaves, weights)])

    if mode == "grad":
        return jax.jit(jax.grad(weighted_sum, tuple(range(function.__code__.co_argcount))))
    if mode == "pmap":
        return jax.pmap(function)
    return jax.jit(jax.vmap(function) if mode == "vmap" else function)


def outcome(function, case, draws):
    def values(draw):
        return [draws[draw][name] for name in cases.variables(case.call)]

    given = values(case.inputs if case.inputs in draws else "float32")
    if case.mode in ("vmap", "pmap"):
        given = list(zip(given, values("drawn")))
    args = [converted(each, case.inputs, place) for place, each in enumerate(given)]
    try:
        if case.mode == "trace":
            return _traced(function, args, case.inputs)
        return described((function if case.mode == "eager" else _transformed(function, case.mode))(*args))
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}".splitlines()[0][:200]}


def _traced(function, args, inputs):
    found = []

    def run(*tracers):
        if inputs == "weak":
            tracers = [jax.lax.broadcast(1.0, tracer.shape) for tracer in tracers]
        found.append(described(function(*tracers)))

    jax.make_jaxpr(run)(*args)
    return _without_values(found[0])


def _without_values(facts):
    """Whether a constant is computed while tracing, or later, has changed and makes no difference."""
    if "items" in facts:
        return {**facts, "items": [*map(_without_values, facts["items"])]}
    return {key: value for key, value in facts.items() if key != "values" or facts["type"] != "array"}


def main(job):
    warnings.simplefilter("ignore")
    gc.set_threshold(100_000)  # Most of what a worker allocates stays in JAX's caches.
    if job["as_of"]:
        import jaxcompat.legacy

        jaxcompat.legacy.install(as_of=job["as_of"])
    module = namespace(job["source"])
    with open(job["results"], "a", buffering=1) as results:
        for number, *case in job["cases"]:
            # This line stands if the call hangs or crashes, and the next worker goes on from there.
            print(json.dumps([case, {"error": "The process ended."}]), file=results)
            signal.alarm(SECONDS_FOR_A_CASE)
            found = outcome(module[f"call_{number}"], cases.Case(*case), job["draws"])
            print(json.dumps([case, found]), file=results)


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        main(json.load(file))
