"""Uses of removed names, and what real old releases gave for them.

To record what the running JAX and NumPy still have: python -m tests.lint.rewrite_examples
"""

import ast
import json
import warnings
from pathlib import Path

import jax
import numpy as np

RECORDED = Path(__file__).with_name("rewrite_examples.json")
SETUP = """\
import functools
import inspect

import jax
import jax.numpy as jnp
import numpy as np

x, m, devices = jnp.array([3.0, -1.5, 2.0]), jnp.arange(4).reshape(2, 2), jax.devices()[:1]
key, seen = jnp.array([0, 7], "uint32"), []


def note(value, *more, **named):
    seen.append((type(value).__name__, np.asarray(value).tolist(), more, sorted(named)))


"""
# Each is written with the old names of all its parameters, in their order. `forms` varies the call.
CALLS = [
    *(f"jax.ops.index_{verb}(x=np.ones(3), idx=1, y=5)" for verb in ("update", "add", "mul", "min", "max")),
    "jax.ops.index_add(x=x, idx=jax.ops.index[1:], y=2, indices_are_sorted=True, unique_indices=True)",
    "jax.numpy.fix(x=m)",
    "jax.numpy.fix(x=x - 0.25)",
    "jax.numpy.msort(a=-m)",
    "jax.numpy.in1d(ar1=m, ar2=x, assume_unique=False, invert=True)",
    "jax.numpy.trapz(y=x, x=None, dx=2.0)",
    "jax.numpy.product(a=x, axis=0)",
    "jax.numpy.cumproduct(a=m, axis=1)",
    "jax.numpy.alltrue(a=m, axis=1)",
    "jax.numpy.sometrue(a=m, axis=1)",
    "jax.numpy.round_(a=x, decimals=0)",
    "jax.numpy.row_stack(tup=[x, x])",
    "jax.numpy.issubsctype(arg1=np.float32, arg2=np.floating)",
    "jax.numpy.clip(a=x, a_min=0, a_max=2)",
    "jax.numpy.reshape(a=m, newshape=(4,))",
    "jax.numpy.where(condition=x > 0, x=x, y=0)",
    "jax.lax.zeros_like_array(x=m)",
    "jax.lax.tie_in(x=m, y=x)",
    "jax.scipy.linalg.tril(m=m, k=-1)",
    "jax.scipy.linalg.triu(m=m, k=1)",
    "jax.tree_map(f=abs, tree=[-1, {'a': -2}])",
    "jax.tree_util.tree_multimap(f=abs, tree=[-1])",
    "jax.tree_leaves(tree=[1, (2, None)])",
    "jax.tree_unflatten(treedef=jax.tree_structure([0, 0]), leaves=[1, 2])",
    "jax.device_put_replicated(x={'w': x, 'n': 1}, devices=devices)",
    "jax.device_put_sharded(shards=[(x, 0.5)], devices=devices)",
    "jax.random.threefry2x32_key(seed=3)",
    "jax.core.non_negative_dim(d=-2)",
    "jax.core.symbolic_equal_shape(s1=(2, 3), s2=(2, 3))",
    "jax.core.is_opaque_dtype(dtype=x.dtype)",
    "jax.core.has_opaque_dtype(x=x)",
    "jax.util.unzip2(xys=[(1, 2), (3, 4)])",
    "jax.util.split_list(args=range(6), ns=[1, 2])",
    "np.msort(a=np.array([[2, 1], [0, 3]]))",
    "np.asfarray(a=[1, 2])",
    "np.in1d(ar1=np.eye(2), ar2=[1])",
    "np.product(a=[2, 3])",
]
# Each ends in the expression whose value is compared.
PROGRAMS = [
    "x.block_host_until_ready()\nx.to_py(), x.tile(2), x.split(3), x.broadcast((2,))",
    "x.device() == devices[0], x.device_buffer.shape, len(x.device_buffers)",
    # These two changed before they went. The first name in each keeps it to the older releases.
    "jnp.msort\njnp.fix(m)",
    "jax.tree_util.tree_multimap\njax.jit(lambda v: isinstance(v, jnp.DeviceArray))(x)",
    "jnp.NINF**2, -jnp.NINF, 1 - jnp.NZERO, jnp.PZERO",
    "np.NINF, np.float(1) / np.Inf, np.int('2'), np.math.floor(1.5), np.bool8(1)",
    "jax.util.safe_map(max, [1, 4], [3, 2]), jax.util.safe_zip('ab', [1, 2])",
    "inspect.getargspec(note).keywords",
    "sorted(jax.random.shuffle(key, x).tolist())",
    "stream = iter([1, 0])\njax.ops.index_update(x, y=next(stream), idx=next(stream))",
    "stream = iter([1, 2])\njax.lax.tie_in(next(stream), next(stream))",
    "[isinstance(v, jnp.DeviceArray) for v in (x, 1)], jax.jit(lambda v: isinstance(v, jnp.DeviceArray))(x)",
    "from jax.interpreters.batching import BatchTracer\n"
    "[t(lambda v: v + isinstance(v, BatchTracer))(x) for t in (jax.jit, jax.vmap)]",
    "from jaxlib import xla_extension as xe\n[isinstance(devices[0], kind) for kind in (xe.Device, int)]",
    "kinds = jax.interpreters.xla.xe.PjitFunction, jax.interpreters.xla.xe.PmapFunction\n"
    "[isinstance(f, kinds) for f in (jax.jit(abs), jax.pmap(abs), note)]",
    "with jax.spmd_mode('allow_all'):\n    y = x + 1\n\n    if x.size:\n        y *= 2\ny",
    "from jax.experimental import enable_x64\nwith enable_x64():\n    y = jnp.ones(1)\ny, jnp.ones(1)",
    "import jax.experimental\n@jax.experimental.enable_x64()\n"
    "def f():\n    return jnp.ones(1)\nf(), jnp.ones(1)",
    "import jax.experimental\nlater = jax.experimental.enable_x64()\n"
    "y = jnp.ones(1)\nwith later:\n    pass\ny",
    *(
        "mesh = jax.sharding.Mesh(np.array(devices), ('a',))\n"
        f"def f():\n    return jax.sharding.get_abstract_mesh().axis_names\n{use}\ny, f()"
        for use in (
            "y = jax.sharding.use_mesh(mesh)(f)()",
            "with jax.sharding.use_mesh(mesh):\n    y = f()",
            "later = jax.sharding.use_mesh(mesh)\ny = f()\nwith later:\n    y += f()",
        )
    ),
    *(
        f"from jax.experimental import host_callback as hcb\n{use}\nhcb.barrier_wait()\ny, seen"
        for use in (
            "y = jax.jit(lambda v: hcb.id_tap(note, 2, result=hcb.id_tap(note, v @ v, result=v)))(x)",
            "y = hcb.id_tap(arg=x, tap_func=note, tap_with_device=True)",
            "y = jax.pmap(lambda v: hcb.id_tap(note, v))(x[None])",
            "y = hcb.call(note, x)",
            "y = jax.jit(lambda v: hcb.call(np.negative, v, result_shape=v))(x)",
        )
    ),
    "level = lambda *_: jax.core.find_top_trace(()).level\n"
    "[t(lambda v: v + (level() > outer))(x) for outer in [level()] for t in (jax.jit, jax.vmap)]",
    "concrete = False\njax.grad(jax.remat(jnp.sum, concrete=concrete, prevent_cse=True))(x)",
    "jax.vmap(lambda v: jax.pure_callback(np.negative, v, v, vectorized=x.size > 0))(x)",
    "jax.scipy.linalg.solve(jnp.eye(3) * 2, x, sym_pos=True), jnp.sort(x, kind='stable')",
    "jax.nn.softmax(0 * x, where=x > 0, initial=0.0)",
    "from jax.interpreters import xla\np = jax.core.Primitive('p')\np.def_abstract_eval(lambda v: v)\n"
    "xla.translations[p] = xla.lower_fun(lambda v: v + 1, multiple_results=False)\njax.jit(p.bind)(x)",
    "import jax.dlpack\njax.dlpack.from_dlpack(jax.dlpack.to_dlpack(x))",
    "'sine' in jax.xla_computation(jnp.sin)(x).as_hlo_text()",
    "[getattr(jnp, name)(m) for name in ('sum', 'product')]",
]


def forms(example):
    """The example, and for a call, each other way to write it."""
    if example in PROGRAMS:
        return [example]
    call = ast.parse(example).body[0].value
    function, values = ast.unparse(call.func), [ast.unparse(each.value) for each in call.keywords]
    named = list(map(ast.unparse, call.keywords))
    module, _, name = function.replace("np.", "numpy.").rpartition(".")
    return [
        f"{function}({', '.join(values)})",
        f"{function}({', '.join(named)})",
        f"{function}({', '.join(named[::-1])})",
        f"{function}({', '.join([values[0], *named[1:]])})",
        f"{function}(*[{', '.join(values)}])",
        f"functools.partial({function}, {values[0]})({', '.join(values[1:])})",
        f"from {module} import {name} as old\nold({', '.join(values)})",
    ]


def program(form):
    *statements, last = form.split("\n")
    return SETUP + "\n".join([*statements, f"result = {last}\n"])


def outcome(code):
    """The result of a program, with the dtypes of its arrays, as JSON keeps it."""

    def plain(leaf):
        return [str(leaf.dtype), np.asarray(leaf).tolist()] if hasattr(leaf, "dtype") else leaf

    variables = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(code, variables)
    return json.loads(json.dumps(jax.tree_util.tree_map(plain, variables["result"]), default=list))


if __name__ == "__main__":
    recorded = json.loads(RECORDED.read_text()) if RECORDED.exists() else {}
    for example in [each for each in (*CALLS, *PROGRAMS) if each not in recorded]:
        try:
            recorded[example] = [jax.__version__, outcome(program(example))]
        except Exception as error:  # this release lacks it
            print(f"{example!r:.60}: {error!r:.80}")
    rows = (
        f"{json.dumps(each)}: {json.dumps(recorded[each])}"
        for each in (*CALLS, *PROGRAMS)
        if each in recorded
    )
    RECORDED.write_text("{\n" + ",\n".join(rows) + "\n}\n")
