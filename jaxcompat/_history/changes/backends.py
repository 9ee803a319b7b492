"""The methods of XLA's clients and devices."""

from jaxcompat._history.records import Behaviour, Record

CHANGES: list[Record] = [
    Behaviour(
        "backends.compile_without_devices",
        "0.6.1",
        kind="refused",
        old="A backend compiles a computation for its first devices, and gives one that can be run",
        advice="jax.jit(f).lower(x).compile()",
        probe="""
            text = str(jax.jit(jnp.cumsum).lower(x).compiler_ir())
            compiled = jax.devices()[0].client.compile(text)
            (compiled.execute([jax.device_put(x, jax.devices()[0])]), len(compiled.hlo_modules()))
        """,
    ),
    Behaviour(
        "backends.buffer_from_pyval",
        "0.10.0",
        kind="refused",
        old="A backend's buffer_from_pyval puts a NumPy array on a device",
        advice="jax.device_put",
        probe="jax.devices()[0].client.buffer_from_pyval(np.arange(3, dtype='float32'))",
    ),
    Behaviour(
        "backends.live_buffers",
        "0.4.1",
        kind="silent",
        old="A device's live_buffers lists its arrays, and is not empty",
        advice="jax.live_arrays()",
        probe="""
            kept = jax.device_put(np.ones((7, 13)), jax.devices()[1])
            [kept.shape in [each.shape for each in device.live_buffers()] for device in jax.devices()[:2]]
        """,
    ),
]
