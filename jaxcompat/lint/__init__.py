"""The migration linter behind `jaxcompat lint`. It imports neither JAX nor the code that it reads.

`runner` drives it. `files/` reads and writes sources, `analysis/` follows values from each copy to its
uses, `rules/` judges what it saw, and `fixes/` edits the text.
"""
