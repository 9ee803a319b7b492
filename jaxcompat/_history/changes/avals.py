"""Abstract values, and the structures that describe an array."""

from jaxcompat._history.records import Behaviour, Record

CHANGES: list[Record] = [
    Behaviour(
        "avals.subclasses",
        "0.10.0",
        kind="refused",
        old="A subclass of ShapedArray can have its own __init__",
        advice="a subclass of jax.core.AbstractValue",
        probe="""
            class Vector(jax.core.ShapedArray):
                def __init__(self, length):
                    super().__init__((length,), x.dtype)
                    self.length = length
            [Vector(2).shape, Vector(2).length, Vector(2) == Vector(2), Vector(2) == Vector(3)]
        """,
    ),
    Behaviour(
        "avals.named_shapes",
        "0.4.31",
        kind="refused",
        old="A ShapeDtypeStruct keeps its named_shape",
        advice="a class of your own for such data",
        probe="jax.ShapeDtypeStruct((), x.dtype, {'batch': 2}).named_shape['batch']",
    ),
]
