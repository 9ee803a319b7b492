"""rlax 0.0.4: Q-learning errors and lambda returns against NumPy, and an epsilon-greedy policy."""

import jax
import numpy as np
import rlax

rs = np.random.RandomState(0)
q0, q1 = rs.randn(2, 6, 3).astype("float32")
action, reward, discount = rs.randint(3, size=6), rs.randn(6).astype("float32"), np.full(6, 0.9, "float32")
error = jax.jit(jax.vmap(rlax.q_learning))(q0, action, reward, discount, q1)
np.testing.assert_allclose(error, reward + discount * q1.max(1) - q0[range(6), action], atol=1e-5)
value, tail, want = q1[:, 0], q1[-1, 0], []
for t in reversed(range(6)):
    tail = reward[t] + discount[t] * (0.2 * value[t] + 0.8 * tail)
    want.insert(0, tail)
np.testing.assert_allclose(jax.jit(rlax.lambda_returns)(reward, discount, value, 0.8), want, atol=1e-5)
picks = jax.vmap(lambda k: rlax.epsilon_greedy(0.3).sample(k, q0[0]))(
    jax.random.split(jax.random.PRNGKey(0), 500)
)
share = float(np.mean(np.asarray(picks) == q0[0].argmax()))
assert 0.72 < share < 0.88, share
print("RESULT", share)
