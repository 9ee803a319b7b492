"""Code whose source does not show that it handles arrays, so only a trace can tell."""

import copy
import pickle

import jax


def use(value, kept, data):
    print(value in kept)
    print(value.split(2))
    print(value.to_py())
    print(set(value.copy()))
    copy.deepcopy(value)[0] = 1
    return pickle.loads(data)


array = jax.numpy.ones(2)
globals()["use"](array, [()], pickle.dumps(array))
