"""Transformations and the other names at the top of JAX."""

from jaxcompat._history.records import Behaviour, Record, Removal, Rename, Rewrite

_SHARDED_PUT = '''
def _device_put_sharded(shards, devices):
    """Stacks the trees along a new leading axis, with one row on each device."""
    mesh = jax.sharding.Mesh(numpy.array(devices), ("devices",))
    spec = jax.sharding.PartitionSpec("devices")
    sharding = jax.sharding.NamedSharding(mesh, spec)

    def stack(*leaves):
        rows = [jax.device_put(*pair)[None] for pair in zip(leaves, devices)]
        shape = (len(leaves), *rows[0].shape[1:])
        return jax.make_array_from_single_device_arrays(shape, sharding, rows)

    return jax.tree_util.tree_map(stack, *shards)
'''

_COMPUTATION = """
def _xla_computation(fun, static_argnums=()):
    jitted = jax.jit(fun, static_argnums=static_argnums, keep_unused=True)
    return lambda *args, **kw: jitted.lower(*args, **kw).compiler_ir("hlo")
"""

_DROP = (
    Rewrite("", when=lambda given: given["value"] in ("None", "False", "{}", "frozenset()")),
    # A variable nearly always hands on the default. Any other value now fails loudly, or never mattered.
    Rewrite(
        "",
        is_exact=False,
        when=lambda given: given["value"].replace(".", "").isidentifier() and given["value"] != "True",
    ),
)

_REPLICATED_PUT = '''
def _device_put_replicated(x, devices):
    """Gives each leaf a new leading axis, with one copy on each device."""
    mesh = jax.sharding.Mesh(numpy.array(devices), ("devices",))
    everywhere = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec())
    repeat = jax.pmap(lambda tree, _: tree, in_axes=(None, 0), devices=devices)
    return repeat(jax.device_put(x, everywhere), numpy.arange(len(devices)))
'''

CHANGES: list[Record] = [
    Rename(("jax.stages.OutInfo",), "jax.ShapeDtypeStruct"),
    Rename(("jax.profiler.TraceContext",), "jax.profiler.TraceAnnotation"),
    Rename(("jax.profiler.StepTraceContext",), "jax.profiler.StepTraceAnnotation"),
    Rename(("jax.profiler.trace_function",), "jax.profiler.annotate_function"),
    Rename(("jax.jit(fun=)",), "0"),
    Rename(("jax.jit(in_axis_resources=)",), "in_shardings"),
    Rename(("jax.jit(out_axis_resources=)",), "out_shardings"),
    Removal(
        ("jax.device_put_replicated",),
        "jax.device_put with a NamedSharding",
        adapter="api",
        rewrite=Rewrite("_device_put_replicated({rest})", helper=_REPLICATED_PUT, is_exact=False),
    ),
    Removal(
        ("jax.device_put_sharded",),
        "jax.device_put with a NamedSharding",
        adapter="api",
        rewrite=Rewrite("_device_put_sharded({rest})", helper=_SHARDED_PUT, is_exact=False),
    ),
    Removal(
        ("jax.xla_computation",),
        "jax.jit(f).lower(*args).compiler_ir('hlo')",
        adapter="api",
        parameters="fun, static_argnums=()",
        rewrite=Rewrite(
            "_xla_computation({rest})",
            helper=_COMPUTATION,
            when=lambda given: given.keys() <= {"fun", "static_argnums"},
            is_exact=False,
        ),
    ),
    Removal(
        ("jax.spmd_mode",),
        "the block without it",
        adapter="api",
        parameters="new_val",
        rewrite=Rewrite(
            "contextlib.nullcontext()",
            ignores=("new_val",),
            since=(0, 6, 0),
            when=lambda given: given["used_as"] == "with",
        ),
    ),
    Removal(
        ("jax.experimental.disable_x64",),
        "jax.enable_x64(True) or jax.enable_x64(False)",
        adapter="api",
        rewrite=Rewrite("jax.enable_x64(False)"),
    ),
    Removal(
        ("jax.experimental.enable_x64",),
        "jax.enable_x64(True) or jax.enable_x64(False)",
        adapter="api",
        parameters="new_val=True",
        rewrite=Rewrite("jax.enable_x64({new_val})"),
    ),
    Removal(
        ("jax.checkpoint(concrete=)", "jax.remat(concrete=)"),
        "static_argnums=",
        adapter="keywords.concrete",
        rewrite=_DROP,
    ),
    Removal(
        ("jax.ShapeDtypeStruct(named_shape=)",),
        "the call without it",
        adapter="core.named_shape_keyword",
        rewrite=Rewrite("", since=(0, 4, 31)),
    ),
    Removal(
        ("jax.pmap(global_arg_shapes=)", "jax.jit(abstracted_axes=)", "jax.make_jaxpr(abstracted_axes=)"),
        "the call without it",
        adapter="keywords.unset",
        rewrite=_DROP,
    ),
    Removal(
        ("jax.ffi.ffi_call(vectorized=)", "jax.pure_callback(vectorized=)"),
        "vmap_method=",
        adapter="keywords.vectorized",
        rewrite=(
            Rewrite(
                'vmap_method="sequential"', since=(0, 4, 34), when=lambda given: given["value"] == "False"
            ),
            Rewrite(
                'vmap_method="legacy_vectorized"',
                since=(0, 4, 34),
                when=lambda given: given["value"] == "True",
            ),
            Rewrite('vmap_method="legacy_vectorized" if {value} else "sequential"', since=(0, 4, 34)),
        ),
    ),
    Removal(
        (
            "jax.test_util.JaxTestCase",
            "jax.test_util.JaxTestLoader",
            "jax.test_util.cases_from_list",
            "jax.test_util.device_under_test",
            "jax.test_util.skip_on_devices",
            "jax.test_util.if_device_under_test",
            "jax.test_util.format_shape_dtype_string",
            "jax.test_util.format_test_name_suffix",
            "jax.test_util.with_config",
        ),
        "absl.testing and numpy.testing",
        adapter="test_util",
    ),
    Removal(
        ("jax.ShapeDtypeStruct.named_shape",),
        "an empty dict",
        adapter="core",
        rewrite=Rewrite("{}", form="name", is_exact=False),
    ),
    Removal(("jax.experimental.attrs",), "jax.new_ref"),
    Removal(("jax.invertible",), "jax.checkpoint to save memory", adapter="api"),
    Removal(("jax.mask",), "padding with jnp.where"),
    Removal(("jax.shapecheck",), "jax.eval_shape"),
    Behaviour(
        "transformations.unknown_static_arguments",
        "0.4.27",
        kind="refused",
        old="jit ignores static arguments that the function lacks",
        advice="only the function's own parameters",
        functions=("jax.jit", "jax.experimental.pjit.pjit"),
        probe="jax.jit(lambda v, n: v * n, static_argnames=('n', 'm'))(x, n=2)",
    ),
    Behaviour(
        "transformations.vmap_of_callbacks",
        "0.6.0",
        kind="refused",
        old="vmap calls a pure_callback once for each element",
        advice="vmap_method='sequential'",
        functions=("jax.pure_callback",),
        probe="jax.vmap(lambda v: jax.pure_callback(np.negative, v, v))(x)",
        rewrite=Rewrite('{function}({rest}, vmap_method="sequential")', since=(0, 4, 34)),
        shown_by=lambda given: not {"vmap_method", "vectorized"} & given.keys() and "vmap" in given["under"],
    ),
    Behaviour(
        "transformations.numpy_in_callbacks",
        "0.4.27",
        kind="silent",
        old="Callbacks get NumPy arrays",
        advice="np.asarray in the callback",
        functions=("jax.pure_callback", "jax.debug.callback", "jax.experimental.io_callback"),
        probe="jax.jit(lambda v: jax.pure_callback(lambda a: np.float32(type(a) is np.ndarray), v[0], v))(x)",
    ),
    Behaviour(
        "transformations.cost_analysis_list",
        "0.4.38",
        kind="silent",
        old="cost_analysis gives a list of one dict",
        advice="the dict itself",
        probe="type(jax.jit(jnp.sin).lower(x).compile().cost_analysis()) is list",
        rewrite=Rewrite("[{call}]", when=lambda given: given["function"].endswith("cost_analysis")),
    ),
    Behaviour(
        "transformations.strong_shapes",
        "0.4.33",
        kind="silent",
        old="eval_shape leaves out weak types",
        advice="shape and dtype in comparisons",
        functions=("jax.eval_shape",),
        probe="jax.eval_shape(lambda: 1.0) == jax.ShapeDtypeStruct((), 'float32')",
    ),
    Behaviour(
        "transformations.auto_meshes",
        "0.9.0",
        kind="silent",
        old="make_mesh gives Auto axes",
        advice="axis_types= with AxisType.Auto",
        functions=("jax.make_mesh",),
        probe="'Explicit' in str(getattr(jax.make_mesh((1,), ('a',)), 'axis_types', ''))",
        parameters="axis_shapes, axis_names",
        shown_by=lambda given: "axis_types" not in given and "2" not in given,
        rewrite=Rewrite(
            "{function}({axis_shapes}, {axis_names}, {rest}, "
            "axis_types=(jax.sharding.AxisType.Auto,) * len({axis_names}))"
        ),
    ),
    Behaviour(
        "transformations.no_donation_on_cpu",
        "0.3.24",
        kind="refused",
        old="On CPU, a donated argument can still be used",
        advice="the call without donate_argnums, or a copy of the argument",
        functions=("jax.jit",),
        probe="""
            donated = x + 1
            jax.jit(lambda v: -v, donate_argnums=0)(donated) + donated
        """,
        needs_date=True,
    ),
    Behaviour(
        "transformations.block_spec_order",
        "0.4.31",
        kind="refused",
        old="Pallas's BlockSpec takes the index map first",
        advice="BlockSpec(block_shape, index_map)",
        functions=("jax.experimental.pallas.BlockSpec",),
        probe="""
            from jax.experimental import pallas
            def negate(source, target):
                target[...] = -source[...]
            spec = pallas.BlockSpec(lambda i: (i,), (1,))
            pallas.pallas_call(negate, x, grid=(3,), in_specs=[spec], out_specs=spec, interpret=True)(x)
        """,
        parameters="index_map, block_shape",
        rewrite=Rewrite("{function}({block_shape}, {index_map}, {rest})"),
        shown_by=lambda given: given["index_map"].startswith("lambda") and "block_shape" in given,
    ),
    Behaviour(
        "transformations.vectorized_callbacks",
        "0.6.0",
        kind="refused",
        old="pure_callback takes vectorized= for itself, and does not pass it to the callback",
        advice="vmap_method=",
        functions=("jax.pure_callback",),
        probe="jax.vmap(lambda v: jax.pure_callback(lambda a: a - a.mean(), v, v, vectorized=True))(x)",
    ),
    Behaviour(
        "transformations.nan_checks_stay_on",
        "0.8.0",
        kind="silent",
        old="jax_debug_nans still checks every call after a block that turned it off, as JAX's own code has",
        advice="the whole program inside jax.debug_nans(True)",
        follows_program=True,
        probe="""
            import concurrent.futures
            def is_caught():
                with jax.debug_nans(False):
                    divide = jax.jit(lambda v: 0.0 / v)
                divide(np.ones(1))
                try:
                    divide(np.zeros(1))
                except FloatingPointError:
                    return True
                return False
            jax.config.update("jax_debug_nans", True)
            try:
                with concurrent.futures.ThreadPoolExecutor() as pool:
                    caught = pool.submit(is_caught).result()
            finally:
                jax.config.update("jax_debug_nans", False)
            caught
        """,
    ),
    Behaviour(
        "transformations.loose_vmap_rules",
        "0.3.5",
        kind="refused",
        old="The rule of a custom_vmap may return its one result in a list",
        advice="results of the function's own structure",
        needs_date=True,
        probe="""
            from jax.custom_batching import custom_vmap
            negative = custom_vmap(lambda v: -v)
            negative.def_vmap(lambda size, batched, v: ([v * 2], batched))
            jax.vmap(negative)(x)
        """,
    ),
    Behaviour(
        "transformations.mhlo_dialect",
        "0.4.33",
        kind="refused",
        old="A lowered function can be shown in the dialect mhlo, for which StableHLO now stands",
        advice="dialect='stablehlo'",
        probe="'hlo.sine' in str(jax.jit(jnp.sin).lower(x).compiler_ir(dialect='mhlo'))",
    ),
    Behaviour(
        "transformations.compiled_modules",
        "0.4.14",
        kind="refused",
        old="A compiled function has compiler_ir",
        advice="as_text()",
        probe="'sine' in jax.jit(jnp.sin).lower(x).compile().compiler_ir()[0].to_string()",
    ),
    Behaviour(
        "transformations.vectorize_promotes_ranks",
        "0.4.31",
        kind="refused",
        old="vectorize broadcasts arguments of different ranks, whatever jax_numpy_rank_promotion says",
        advice="arguments of one rank",
        functions=("jax.numpy.vectorize",),
        needs_date=True,
        probe="""
            with jax.numpy_rank_promotion("raise"):
                sums = jnp.vectorize(jnp.add)(x, x[:, None])
            sums
        """,
    ),
    Behaviour(
        "transformations.donation_vector",
        "0.4.27",
        kind="refused",
        old="donation_vector takes the arguments themselves",
        advice="the structure of the arguments",
        functions=("jax.api_util.donation_vector",),
        probe="import jax.api_util; jax.api_util.donation_vector((1,), (x, [x, x]), {})",
    ),
]
