"""Value inference: which expressions hold a JAX array, and what becomes of each copy of one.

`evaluator.Evaluator` is the entry point, and `copies.sites` uses it to describe each copy. This folder is
frozen: it is as precise as source alone is worth, and a trace settles what it cannot.
"""
