"""XLA's builder and operations for translation rules, as functions of `lax` on traced arrays."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn

import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxcompat._jax.types import Array, DType
from jaxcompat.legacy._gone import GoneError

Operation = Callable[..., object]


def _refuse(name: str, *args: object, **kwargs: object) -> NoReturn:
    raise GoneError(
        f"A translation rule uses {name}. JAX no longer builds programs with XlaBuilder, and jaxcompat "
        "cannot restore this part of it. Register the rule with jax.interpreters.mlir.register_lowering, "
        "or use jax.ffi for a custom call."
    )


class _Shape(NamedTuple):
    operand: Array

    def dimensions(self) -> tuple[int, ...]:
        return tuple(self.operand.shape)

    def rank(self) -> int:
        return len(self.operand.shape)

    def numpy_dtype(self) -> DType:
        return self.operand.dtype

    def element_type(self) -> DType:
        return self.operand.dtype


class Builder:
    get_shape = GetShape = staticmethod(_Shape)

    def __getattr__(self, name: str) -> Operation:
        return functools.partial(_refuse, f"XlaBuilder.{name}")


def _binary(operation: Operation, x: Array, y: Array, broadcast_dimensions: Sequence[int] = ()) -> object:
    shape = max(np.shape(x), np.shape(y), key=len)
    if broadcast_dimensions:
        new = [axis for axis in range(len(shape)) if axis not in broadcast_dimensions]
        x, y = (each if np.ndim(each) == len(shape) else lax.expand_dims(each, new) for each in (x, y))
    return operation(*jnp.broadcast_arrays(x, y))


def _in_lax(name: str) -> Operation:
    operation: Operation = getattr(lax, re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower())
    return operation


_AS_IN_LAX = """Abs Broadcast BroadcastInDim Ceil Clamp Conj Cos Digamma Erf Erfc ErfInv Exp Expm1 Floor Imag
    IsFinite Lgamma Log Log1p Neg Real Rev Rsqrt Select Sign Sin Slice Sqrt Tanh Transpose"""
_BINARY = """Add Atan2 Complex Div Eq Ge Gt Le Lt Max Min Mul Ne Pow Rem ShiftLeft ShiftRightArithmetic
    ShiftRightLogical Sub"""
_OPERATIONS: dict[str, Operation] = {
    **{name: _in_lax(name) for name in _AS_IN_LAX.split()},
    **{name: functools.partial(_binary, _in_lax(name)) for name in _BINARY.split()},
    **{name: functools.partial(_binary, _in_lax(f"Bitwise{name}")) for name in ("And", "Or", "Xor")},
    "Not": lax.bitwise_not,
    "Dot": lambda x, y: lax.dot(x, y),
    "Constant": lambda builder, value: jnp.asarray(value),
    "ConstantLiteral": lambda builder, value: jnp.asarray(value),
    "ConcatInDim": lambda builder, operands, dimension: lax.concatenate(operands, dimension),
    "Reshape": lambda x, *sizes: lax.reshape(x, *sizes[::-1]),
    "Tuple": lambda builder, operands: tuple(operands),
    "GetTupleElement": lambda operands, index: operands[index],
}


class _Operations:
    def __getattr__(self, name: str) -> Operation:
        if name.startswith("_"):
            raise AttributeError(name)
        return _OPERATIONS.get(name) or functools.partial(_refuse, f"xla_client.ops.{name}")


ops = _Operations()
