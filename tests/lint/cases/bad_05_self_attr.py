import copy

import jax.numpy as jnp


class Tally:
    def __init__(self, bins):
        self.prior = jnp.ones(bins)
        self.counts = copy.deepcopy(self.prior)  # JC102

    def add(self, slot):
        self.counts[slot] += 1


tally = Tally(3)
tally.add(2)
assert tally.counts.tolist() == [1, 1, 2]
