"""host_callback and its successors."""

from jaxcompat._history.records import Behaviour, Record, Removal, Rewrite, SplitModule

_TAP = '''
def _id_tap(tap_func, arg, *, result=None):
    """Hands `arg` to the host. Calls keep their order, except under pmap."""

    def tap(value):
        tap_func(jax.device_get(value), ())

    axes = jax.sharding.get_abstract_mesh().manual_axes
    jax.debug.callback(tap, arg, ordered=not axes)
    return arg if result is None else result
'''

_TAP_WITH_DEVICE = '''
def _id_tap_with_device(tap_func, arg, *, result=None):
    """Hands `arg` to the host. Calls keep their order, except under pmap."""

    def tap(value, number):
        tap_func(jax.device_get(value), (), device=jax.devices()[number])

    axes = jax.sharding.get_abstract_mesh().manual_axes
    number = jax.lax.axis_index(axes) if axes else 0
    jax.debug.callback(tap, arg, number, ordered=not axes)
    return arg if result is None else result
'''

_PRINT = """
def _id_print(arg, *, result=None, **labels):
    def show(value):
        if labels:
            print(*(name + ": " + str(labels[name]) for name in sorted(labels)))
        print(jax.device_get(value))

    axes = jax.sharding.get_abstract_mesh().manual_axes
    jax.debug.callback(show, arg, ordered=not axes)
    return arg if result is None else result
"""

_CALL = """
def _call_host(callback_func, arg, *, result_shape=None):
    def call(value):
        result = callback_func(jax.device_get(value))
        return None if result_shape is None else result

    axes = jax.sharding.get_abstract_mesh().manual_axes
    shapes = jax.eval_shape(lambda shapes: shapes, result_shape)
    return jax.experimental.io_callback(call, shapes, arg, ordered=not axes)
"""

CHANGES: list[Record] = [
    Removal(
        ("jax.experimental.host_callback.id_tap",),
        "jax.debug.callback",
        adapter="host_callback",
        parameters="tap_func, arg",
        # Under vmap the old function was called once for the whole batch. Today's is called for each row.
        rewrite=(
            Rewrite(
                "_id_tap({rest})",
                is_exact=False,
                helper=_TAP,
                when=lambda given: (
                    given.keys() <= {"tap_func", "arg", "result"} and "vmap" not in given["under"]
                ),
            ),
            Rewrite(
                "_id_tap_with_device({rest})",
                is_exact=False,
                helper=_TAP_WITH_DEVICE,
                ignores=("tap_with_device",),
                when=lambda given: (
                    given["tap_with_device"] == "True"
                    and given.keys() <= {"tap_func", "arg", "result", "tap_with_device"}
                    and "vmap" not in given["under"]
                ),
            ),
        ),
    ),
    Removal(
        ("jax.experimental.host_callback.id_print",),
        "jax.debug.print",
        adapter="host_callback",
        parameters="arg",
        rewrite=Rewrite(
            "_id_print({rest})",
            is_exact=False,
            helper=_PRINT,
            when=lambda given: (
                not {"tap_with_device", "device_index", "output_stream", "threshold"} & given.keys()
            ),
        ),
    ),
    Removal(
        ("jax.experimental.host_callback.call",),
        "jax.experimental.io_callback",
        adapter="host_callback",
        parameters="callback_func, arg",
        rewrite=Rewrite(
            "_call_host({rest})",
            is_exact=False,
            helper=_CALL,
            when=lambda given: given.keys() <= {"callback_func", "arg", "result_shape"},
        ),
    ),
    Removal(
        ("jax.experimental.host_callback.barrier_wait",),
        "jax.effects_barrier",
        adapter="host_callback",
        parameters="logging_name",
        rewrite=Rewrite("jax.effects_barrier()", is_exact=False, ignores=("logging_name",)),
    ),
    Removal(
        ("jax.experimental.host_callback.stop_outfeed_receiver",),
        "jax.effects_barrier",
        adapter="host_callback.barrier_wait",
        parameters="logging_name",
        rewrite=Rewrite("jax.effects_barrier()", is_exact=False, ignores=("logging_name",)),
    ),
    Removal(("jax.lax.infeed", "jax.lax.outfeed"), "jax.experimental.io_callback"),
    SplitModule(("jax.experimental.host_callback",), "jax.debug.callback or jax.experimental.io_callback"),
    Removal(
        ("jax.experimental.host_callback.CallbackException", "jax.experimental.host_callback.CallbackFlavor"),
        "the code without it",
        adapter="host_callback",
    ),
    Removal(("jax.experimental.host_callback.outside_call_p",), "jax.experimental.io_callback"),
    Behaviour(
        "effects.sets",
        "0.4.5",
        kind="refused",
        old="core.ordered_effects and its like are sets of effects, and DebugEffect has members",
        advice="add_type and contains",
        needs_date=True,
        probe="""
            from jax._src import debugging
            effects = debugging.DebugEffect
            [each in jax.core.ordered_effects for each in (effects.PRINT, effects.ORDERED_PRINT)]
        """,
    ),
    Behaviour(
        "effects.lowering",
        "0.4.31",
        kind="refused",
        old="A lowering's token is a tuple, and emit_python_callback takes has_side_effect by position",
        advice="jax.experimental.io_callback",
        functions=("jax.interpreters.mlir.emit_python_callback",),
        needs_date=True,
        probe="""
            from jax.interpreters import mlir
            def lower(ctx, value):
                call = (lambda v: (-v,), None, [value], ctx.avals_in, ctx.avals_out, True)
                results, _, kept = mlir.emit_python_callback(ctx, *call)
                ctx.module_context.add_keepalive(kept)
                return results
            negative = core.Primitive("negative")
            negative.def_abstract_eval(lambda v: v)
            mlir.register_lowering(negative, lower)
            [jax.jit(negative.bind)(x), mlir.TokenSet({"effect": (7,)}).get("effect")]
        """,
    ),
]
