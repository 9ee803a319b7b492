"""pmap, shard_map and xmap."""

from jaxcompat._history.records import (
    Behaviour,
    Record,
    Removal,
    Rewrite,
    SettledOption,
    SplitModule,
    names_in,
)

_SHARD_MAP = "jax.experimental.shard_map"
_MAPS = ("jax.experimental.maps", "jax._src.maps")
_WITH_MESH = """
    from jax.experimental.shard_map import shard_map
    from jax.sharding import Mesh, PartitionSpec as P
    mesh = Mesh(np.array(jax.devices()[:2])[:, None], ("d", "e"))
"""
_ROWS = "jax.pmap(jnp.negative)(jnp.stack([x, 2 * x]))"


def _in(modules: tuple[str, ...], *names: str) -> tuple[str, ...]:
    return tuple(f"{module}.{name}" for module in modules for name in names)


CHANGES: list[Record] = [
    SplitModule(("jax.experimental.maps",), "jax.shard_map or jax.vmap"),
    Removal(_in(_MAPS, "xmap"), "jax.shard_map, or jax.vmap with axis_name=", adapter="maps"),
    Removal(_in(_MAPS, "SerialLoop", "serial_loop"), "jax.lax.map with batch_size=", adapter="maps"),
    Removal(
        ("jax.experimental.maps.mesh",),
        "jax.sharding.Mesh",
        adapter="maps",
        rewrite=Rewrite("jax.sharding.Mesh({rest})", is_exact=False),
    ),
    Removal(("jax.experimental.maps.ResourceEnv",), "jax.set_mesh", adapter="maps"),
    Removal(
        ("jax.soft_pmap", "jax.experimental.maps.soft_pmap"), "jax.shard_map of jax.vmap", adapter="maps"
    ),
    Removal(("jax.lax.pdot", "jax.lax.xeinsum"), "jax.lax.psum of the product", adapter="maps"),
    SettledOption(
        (
            "experimental_xmap_ensure_fixed_sharding",
            "experimental_xmap_spmd_lowering",
            "experimental_xmap_spmd_lowering_manual",
        ),
        False,
    ),
    Removal(("jax.experimental.global_device_array",), "jax.Array"),
    Removal(("jax.interpreters.sharded_jit",), "jax.jit with shardings"),
    Removal(("jax.interpreters.pxla.xla_pmap_p",), "jax.shard_map"),
    Removal(
        ("jax.interpreters.pxla.make_sharded_device_array",),
        "jax.make_array_from_single_device_arrays",
        adapter="array",
    ),
    Removal(
        _in(
            ("jax._src.config",),
            "eager_pmap",
            "jax_array",
            "pmap_shmap_merge",
            "parallel_functions_output_gda",
        ),
        "the block without it",
        adapter="options",
    ),
    Removal(
        _in(("jax._src.maps",), "SPMD_LOWERING", "SPMD_LOWERING_MANUAL"),
        "the block without it",
        adapter="options",
    ),
    Removal(_in((_SHARD_MAP,), "pbroadcast"), "jax.lax.pcast with to='varying'", adapter="shard_map"),
    Removal(
        _in(
            (_SHARD_MAP,),
            *("register_standard", "register_standard_check", "register_standard_rewrite"),
            *("register_norewrite", "register_standard_collective", "register_reduction_collective"),
        ),
        "check_vma=False",
        adapter="shard_map.register_standard",
    ),
    Removal(
        _in((_SHARD_MAP,), "register_rule", "register_check", "register_rewrite"),
        "check_vma=False",
        adapter="shard_map.register_rule",
    ),
    Behaviour(
        "shard_map.no_varying_types",
        "0.6.0",
        kind="silent",
        old="In shard_map a gradient is each device's own, and a loop may start from a constant",
        advice="check_rep=False",
        functions=(f"{_SHARD_MAP}.shard_map",),
        parameters="f, mesh, in_specs, out_specs, check_rep",
        rewrite=Rewrite(
            "{function}({f}, {mesh}, {in_specs}, {out_specs}, check_rep=False)",
            is_exact=False,
            when=lambda given: given.keys() <= {"f", "mesh", "in_specs", "out_specs", "check_rep"},
            ignores=("check_rep",),
        ),
        probe=_WITH_MESH
        + """
    step = lambda w, v: jax.lax.pmean(jax.grad(lambda w: (w * v).sum())(w), "d")
    jax.jit(shard_map(step, mesh, (P(), P("d")), P()))(x[0], x[:2])
    """,
    ),
    Behaviour(
        "shard_map.auto_axes",
        "0.8.0",
        kind="refused",
        old="shard_map leaves the axes in auto= to the compiler, or to a shard_map within",
        advice="axis_names= of jax.shard_map",
        functions=(f"{_SHARD_MAP}.shard_map",),
        probe=_WITH_MESH
        + """
    total = shard_map(lambda v: jax.lax.psum(v, "d"), mesh, P("d"), P(), False, frozenset("e"))
    jax.jit(total)(x[:2])
    """,
    ),
    Behaviour(
        "pmap.committed_inputs",
        "0.8.0",
        kind="refused",
        old="pmap moves inputs that are on other devices",
        advice="jax.device_put with a NamedSharding first",
        functions=("jax.pmap",),
        probe="jax.pmap(jnp.negative)(jax.device_put(x[:2], jax.devices()[1]))",
    ),
    Behaviour(
        "pmap.compiles_once",
        "0.8.0",
        kind="silent",
        old="pmap does not trace and compile again for inputs that come from other devices",
        advice="jax.device_put with a NamedSharding for the first call's inputs",
        probe="""
            traces = []
            step = jax.pmap(lambda v: traces.append(v) or -v, devices=jax.devices()[:2])
            step(step(x[:2]))
            len(traces)
        """,
    ),
    Behaviour(
        "pmap.nested",
        "0.8.0",
        kind="refused",
        old="pmap can be nested, and any object can name its axis",
        advice="jax.shard_map over a mesh with all the axes, or jax.vmap within",
        functions=("jax.pmap",),
        probe="jax.pmap(jax.pmap(lambda v: jax.lax.psum(v, ('i', 'j')), 'i'), 'j')(x[None, :2])",
    ),
    Behaviour(
        "pmap.strong_results",
        "0.3.5",
        kind="silent",
        old="A float that pmap returns is never weakly typed, and so widens 16-bit arrays",
        advice="astype on the result",
        functions=("jax.pmap",),
        probe="jax.pmap(lambda v: 1.0, devices=jax.devices()[:2])(x[:2]) * x[:2].astype('bfloat16')",
    ),
    Behaviour(
        "pmap.no_donation_on_cpu",
        "0.3.24",
        kind="refused",
        old="On CPU, an argument that was donated to pmap or pjit can still be used",
        advice="the call without donate_argnums, or a copy of the argument",
        functions=("jax.pmap", "jax.experimental.pjit.pjit"),
        needs_date=True,
        probe=f"""
            donated = {_ROWS}
            jax.pmap(jnp.negative, donate_argnums=0, devices=jax.devices()[:2])(donated) + donated
        """,
    ),
    Behaviour(
        "pmap.results_move",
        "0.8.0",
        kind="refused",
        old="A result of pmap moves to the devices of the arrays that it meets",
        advice="jax.device_put first",
        probe=f"{_ROWS} + jax.device_put(x, jax.devices()[1])",
    ),
    Behaviour(
        "pmap.rows",
        "0.8.0",
        kind="silent",
        old="A row of pmap's result is on its own device, from which it is free to move",
        advice="x.addressable_data(i)[0]",
        probe=f"sorted(device.id for device in {_ROWS}[1].devices())",
    ),
    Behaviour(
        "pmap.shards_lack_the_axis",
        "0.4.34",
        kind="silent",
        old="The shards of pmap's result lack the mapped axis",
        advice="[0] of each shard's data",
        probe=f"{_ROWS}.addressable_data(0).shape == (3,)",
    ),
    Behaviour(
        "pmap.devices_of_the_sharding",
        "0.8.0",
        kind="refused",
        needs_date=True,
        old="The sharding of pmap's result has devices",
        advice="its mesh.devices",
        probe=f"[device.id for device in {_ROWS}.sharding.devices]",
    ),
    Behaviour(
        "named_axes.in_einsum",
        "0.4.22",
        kind="refused",
        old="einsum takes named axes in braces",
        advice="jax.lax.psum of the product",
        functions=("jax.numpy.einsum",),
        needs_date=True,
        probe="jax.vmap(lambda v: jnp.einsum('{i},{i}->', v, v), axis_name='i')(x)",
    ),
    Behaviour(
        "named_axes.in_samplers",
        "0.4.31",
        kind="refused",
        old="A sampler draws other numbers along each named axis of its shape",
        advice="jax.random.fold_in(key, jax.lax.axis_index(name))",
        functions=names_in("jax.random", "uniform normal truncated_normal bernoulli"),
        needs_date=True,
        probe="""
            def draw(_):
                shape = jax.core.NamedShape(2, i=3)
                return (jax.random.uniform(key, shape), jax.random.normal(key=key, shape=shape),
                        jax.random.truncated_normal(key, -1, 1, shape), jax.random.bernoulli(key, 0.5, shape))
            jax.vmap(draw, axis_name="i")(x)
        """,
    ),
]
