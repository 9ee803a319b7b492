"""The values that the calls are made with, drawn by Hypothesis from a seed.

Shapes are fixed, so that one compilation serves every draw.
"""

import hypothesis
import numpy as np
from hypothesis import strategies
from hypothesis.extra.numpy import arrays

INF, NAN = float("inf"), float("nan")
# Each variable's shape and range.
RANGES = {
    **dict.fromkeys(("x", "y"), ((16,), -4, 4)),
    **dict.fromkeys(("u", "w"), ((16,), 0.125, 6)),  # positive
    "p": ((16,), 0, 1),  # probabilities
    "v": ((4,), 0.5, 4),
    **dict.fromkeys(("m", "n", "s"), ((4, 4), -3, 3)),  # `s` is made symmetric and positive definite
    "t": ((2, 3, 4), -3, 3),
    "image": ((1, 2, 4, 4), -3, 3),
    "kernel": ((3, 2, 2, 2), -3, 3),
}
# These take the place of a draw's first elements. Rules for gradients and domains differ at such points.
EDGES = {
    "x": [0, 0, 1, -1, 0, 2, -2, 0.5, -0.5, 3, 6, -3, 1, 2.5],
    "y": [0, 1, 0, -1, -2, 2, 0.5, 0, -0.5, -1, 4, 0, 1, 2],
    "u": [1, 2, 0.5, 3],
    "w": [1, 0.5, 2, 1],
    "p": [0, 1, 0.5, 0.25, 0.75, 0.125, 0, 1, 0.5, 0.5, 0.5, 0.5, 1],
}
EXTREMES = {
    "x": [INF, -INF, NAN, -0.0, INF, -INF, 0, 1, 100, -100, 1e20, 1e-20, INF, 0],
    "y": [INF, -INF, 1, 0.0, -INF, 2, INF, NAN, 1e-20, 3, 1e20, 1e-20, NAN, NAN],
}


def drawn(seed):
    """Three sets of values for every variable: "float32" with edges, "extremes", and "drawn" as it came."""
    draws = []
    variables = {
        # Multiples of 1/64 reach every dtype's rounding rules without testing a library's last bits.
        name: arrays(int, shape, elements=strategies.integers(int(low * 64), int(high * 64)), unique=True)
        for name, (shape, low, high) in RANGES.items()
    }

    @hypothesis.seed(seed)
    @hypothesis.settings(max_examples=12, database=None, suppress_health_check=list(hypothesis.HealthCheck))
    @hypothesis.given(strategies.fixed_dictionaries(variables))
    def draw(values):
        draws.append({name: value / 64 for name, value in values.items()})

    draw()
    # Hypothesis starts with its simplest examples, whose matrices are nearly singular.
    first, second = sorted(draws, key=lambda values: -min(map(abs, map(np.linalg.det, _matrices(values)))))[
        :2
    ]
    return {"float32": _plain(first, EDGES), "extremes": _plain(first, EXTREMES), "drawn": _plain(second, {})}


def _matrices(values):
    return values["m"], values["n"], values["s"]


def _plain(values, starts):
    values = {**values, "s": values["s"] @ values["s"].T + np.diag([2, 4, 8, 16])}
    lists = {name: value.tolist() for name, value in values.items()}
    return {
        **lists,
        **{name: [*map(float, start), *lists[name][len(start) :]] for name, start in starts.items()},
    }
