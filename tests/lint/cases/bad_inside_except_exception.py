"""A catch-all handler is no version guard: the error is swallowed and the work is lost."""

import jax

done, errors = [], []
try:
    done.append(jax.tree_map(abs, [-1]))  # JC301
except Exception as error:
    errors.append(error)
assert done == [[1]], errors
