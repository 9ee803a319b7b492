import jax.numpy as jnp


class Sensor:
    device_buffer = (1, 2)

    def device(self):
        return "probe-a"

    def to_py(self):
        return list(self.device_buffer)


sensor = Sensor()
assert sensor.device() == "probe-a"
assert int(jnp.array(sensor.to_py()).sum()) == 3
