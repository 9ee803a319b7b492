"""The migration linter behind `jaxcompat lint`. It imports neither JAX nor the code that it reads.

The work goes one way, and so do the imports: `sources` reads the files, `facts` says what the code does,
`rules` judge the facts, `fixes` edit the text, and `output` prints. `runner` calls them in turn.
"""
