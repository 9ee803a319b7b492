"""host_callback and its successors."""

from jaxcompat._history.records import Record, Removal, SplitModule

CHANGES: list[Record] = [
    Removal(("jax.experimental.host_callback.id_tap",), "jax.debug.callback", adapter="host_callback"),
    Removal(("jax.experimental.host_callback.id_print",), "jax.debug.print", adapter="host_callback"),
    Removal(
        ("jax.experimental.host_callback.call",), "jax.experimental.io_callback", adapter="host_callback"
    ),
    Removal(("jax.experimental.host_callback.barrier_wait",), "jax.effects_barrier", adapter="host_callback"),
    Removal(
        ("jax.experimental.host_callback.stop_outfeed_receiver",),
        "jax.effects_barrier",
        adapter="host_callback.barrier_wait",
    ),
    Removal(("jax.lax.infeed", "jax.lax.outfeed"), "jax.experimental.io_callback"),
    SplitModule(("jax.experimental.host_callback",), "jax.debug.callback or jax.experimental.io_callback"),
]
