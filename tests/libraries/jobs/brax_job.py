"""Throw a batch of balls at the ground, differentiate a throw, and step a wrapped environment."""

import brax
import jax
import jax.numpy as jnp
from brax import envs

config = brax.Config(dt=0.05, substeps=4, friction=0.6, elasticity=0.5)
ground = config.bodies.add(name="ground", mass=1)
ground.frozen.all = True
ground.colliders.add().plane.SetInParent()
ball = config.bodies.add(name="ball", mass=1)
capsule = ball.colliders.add().capsule
capsule.radius, capsule.length = 0.5, 1
config.gravity.z = -9.8
system = brax.System(config)
start = brax.QP.zero(shape=(2,)).replace(pos=jnp.array([[0, 0, 0], [0, 0, 0.7]]))


def height(v):
    qp = start.replace(vel=jnp.stack([jnp.zeros(3), v]))
    end, _ = jax.lax.scan(lambda qp, _: (system.step(qp, jnp.zeros(0))[0], None), qp, None, length=6)
    return end.pos[1, 2]


throws = jax.random.normal(jax.random.PRNGKey(0), (4, 3))
heights, slopes = jax.jit(jax.vmap(lambda v: jax.jvp(height, (v,), (jnp.ones(3),))))(throws)

env = envs.create("fast", episode_length=20, batch_size=4)
state, step = jax.jit(env.reset)(jax.random.PRNGKey(0)), jax.jit(env.step)
for _ in range(5):
    state = step(state, throws[:, :1])
print("RESULT", *map(float, [heights.sum(), slopes.sum(), state.obs.sum()]))
