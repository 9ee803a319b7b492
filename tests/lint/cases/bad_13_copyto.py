import copy

import jax.numpy
import numpy

state = jax.numpy.zeros(3)
staging = copy.deepcopy(state)  # JC102
numpy.copyto(staging, [4.0, 5.0, 6.0])
assert staging.tolist() == [4, 5, 6]
