"""The migration linter behind `jaxcompat lint`. It imports neither JAX nor the code that it reads.

The work goes one way, and so do the imports: `sources` reads the files, `facts` and `inference` say what the
code does, `fixes` has the means to edit it, each module in `rules` uses those to find and fix one kind of
problem, and `output` prints. `runner` calls them in turn.

A change to JAX needs only a record in `_history/changes/`. A new kind of check needs a module in `rules/`, a
test, and `python -m scripts.manual`.
"""
