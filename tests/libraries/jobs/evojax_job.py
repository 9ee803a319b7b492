"""PGPE on cart-pole swing-up, with rollouts under pmap on two CPU devices."""

import os

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"
import jax.numpy as jnp
from evojax import ObsNormalizer, SimManager
from evojax.algo import PGPE
from evojax.policy import MLPPolicy
from evojax.task.cartpole import CartPoleSwingUp

train, test = (
    CartPoleSwingUp(max_steps=20, test=False, harder=True),
    CartPoleSwingUp(max_steps=20, test=True, harder=True),
)
policy = MLPPolicy(input_dim=train.obs_shape[0], hidden_dims=[8], output_dim=train.act_shape[0])
solver = PGPE(pop_size=8, param_size=policy.num_params, optimizer="adam", center_learning_rate=0.05, seed=0)
sim = SimManager(
    n_repeats=2,
    test_n_repeats=1,
    pop_size=8,
    n_evaluations=4,
    policy_net=policy,
    train_vec_task=train,
    valid_vec_task=test,
    seed=0,
    obs_normalizer=ObsNormalizer(obs_shape=train.obs_shape),
)
out = []
for _ in range(3):
    scores, _ = sim.eval_params(solver.ask(), test=False)
    solver.tell(scores)
    out.append(scores.mean())
scores, _ = sim.eval_params(solver.best_params, test=True)
print("RESULT", *map(float, [*out, scores.mean(), jnp.abs(solver.best_params).sum()]))
