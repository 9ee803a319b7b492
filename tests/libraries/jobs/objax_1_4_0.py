"""objax 1.4.0: train a small net under objax.Jit, save and reload its variables."""

import io

import numpy as np
import objax

rs = np.random.RandomState(0)
X = rs.randn(32, 4).astype("float32")
Y = np.tanh(X @ rs.randn(4, 1)).astype("float32")


def build():
    return objax.nn.Sequential([objax.nn.Linear(4, 16), objax.functional.relu, objax.nn.Linear(16, 1)])


net = build()
adam = objax.optimizer.Adam(net.vars())
gradient = objax.GradValues(lambda x, y: ((net(x) - y) ** 2).mean(), net.vars())


def step(x, y):
    grads, value = gradient(x, y)
    adam(0.02, grads)
    return value


step = objax.Jit(step, net.vars() + adam.vars())
losses = [float(step(X, Y)[0]) for _ in range(30)]
assert losses[-1] < losses[0] / 2, losses
file, other = io.BytesIO(), build()
objax.io.save_var_collection(file, net.vars())
file.seek(0)
objax.io.load_var_collection(file, other.vars())
np.testing.assert_array_equal(other(X), net(X))
print("RESULT", losses[0], losses[-1])
