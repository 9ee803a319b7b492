- id: jaxcompat
  name: jaxcompat lint
  description: Find code that relies on how old JAX copied, or on names that it has removed
  entry: jaxcompat lint --force-exclude
  language: python
  types_or: [python, jupyter]
  # One process, so that values are followed across the changed files.
  require_serial: true
