- id: jaxcompat
  name: jaxcompat lint
  description: Find what keeps old code from running on stock JAX as it did
  entry: jaxcompat lint --force-exclude
  language: python
  types_or: [python, jupyter]
  # One process, so that values are followed across the changed files.
  require_serial: true
