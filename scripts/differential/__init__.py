"""Compare JAX's numerical functions on real old releases and under the compatibility layer.

Run `nox -s differential`.
"""
