"""A second XLA CPU client that JAX and jaxcompat take for a GPU or TPU, and that is the default backend.

It exercises moves between clients, and every branch that depends on the platform's name. It has no streams,
tiles or device memory, so it proves nothing about hardware.
"""

import jax
from jax._src import xla_bridge
from jax._src.lib import xla_client


def start(choice):
    """`choice` is a platform and a number of devices, as in "gpu:4"."""
    platform, devices = choice.split(":")
    xla_bridge.backends()
    client = xla_client.make_cpu_client(num_devices=int(devices))
    xla_bridge._backends["cuda" if platform == "gpu" else platform] = client
    xla_bridge._default_backend = client
    xla_client.Device.platform = property(lambda device: platform if device.client is client else "cpu")
    jax.default_backend = lambda: platform
