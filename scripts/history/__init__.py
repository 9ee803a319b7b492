"""Write jaxcompat's catalogue of JAX's names by comparing its releases. Run `nox -s history`."""
