"""Search a bandit with both MuZero policies."""

import jax
import jax.numpy as jnp
import mctx


def recurrent(params, key, action, state):
    zeros = jnp.zeros(2)
    return mctx.RecurrentFnOutput(
        reward=(action == 1) * 1.0, discount=zeros, prior_logits=jnp.zeros((2, 3)), value=zeros
    ), state


root = mctx.RootFnOutput(prior_logits=jnp.zeros((2, 3)), value=jnp.zeros(2), embedding=jnp.zeros(2))
for policy in (mctx.muzero_policy, mctx.gumbel_muzero_policy):
    found = policy((), jax.random.PRNGKey(0), root, recurrent, num_simulations=24)
    assert found.action_weights.argmax(1).tolist() == [1, 1]
