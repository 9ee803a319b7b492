"""What `jax.core` has lost."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.core import AbstractValue, ShapedArray, Trace

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, DType

_core = find("jax._src:core")
_Compiling: type = find("jax._src.interpreters.partial_eval:DynamicJaxprTrace")

Shape = Sequence[int]


def raise_to_shaped(aval: AbstractValue, weak_type: bool | None = None) -> AbstractValue:
    return (
        aval.update(weak_type=weak_type) if weak_type is not None and isinstance(aval, ShapedArray) else aval
    )


class _Concrete(type):
    def __call__(cls, dtype: DType, val: object, weak_type: bool | None = None) -> AbstractValue:
        return raise_to_shaped(_core.shaped_abstractify(jnp.asarray(val, dtype)), weak_type)


class ConcreteArray(metaclass=_Concrete):
    """No abstract value carries its value now, so none is an instance. Making one gives its type alone."""


def _traces(trace: Trace) -> list[Trace]:
    """From the outermost to `trace`."""
    stack: list[Trace] = _core.unsafe_get_trace_stack(trace)
    return stack


def level(trace: Trace) -> int:
    """Libraries compared this to catch state that crosses jit or scan. vmap and grad left it alone."""
    return sum(isinstance(each, _Compiling) for each in _traces(trace))


def cur_sublevel() -> int:
    return level(_core.trace_ctx.trace)


class _Transformation(NamedTuple):
    level: int
    trace_type: type


class _TraceState:
    """Stands for `thread_local_state`, its `trace_state` and that one's `trace_stack`."""

    trace_state = trace_stack = property(lambda self: self)

    @property
    def stack(self) -> list[_Transformation]:
        return [
            _Transformation(depth, type(trace)) for depth, trace in enumerate(_traces(_core.trace_ctx.trace))
        ]

    @property
    def dynamic(self) -> _Transformation:
        compiling = [each for each in self.stack if issubclass(each.trace_type, _Compiling)]
        return compiling[-1] if compiling else self.stack[0]

    @property
    def axis_env(self) -> list[_AxisFrame]:
        return [axis_frame(name) for name in _core.get_axis_env().axis_sizes]


thread_local_state = _TraceState()


class _AxisFrame(NamedTuple):
    name: Hashable
    size: int


def axis_frame(axis_name: Hashable) -> _AxisFrame:
    return _AxisFrame(axis_name, _core.get_axis_env().axis_size(axis_name))


def extend_axis_env(axis_name: Hashable, size: int, tag: object) -> AbstractContextManager[None]:
    extended: AbstractContextManager[None] = _core.extend_axis_env_nd([(axis_name, size)])
    return extended


class Unit:
    """JAX no longer makes units, so only a library's own use of `unit` meets one."""

    def __repr__(self) -> str:
        return "*"


class AbstractUnit(AbstractValue):
    pass


class _UnitVar(Unit):
    aval = AbstractUnit()


# An empty node passes through every transformation, as a unit did.
jax.tree_util.register_pytree_node(Unit, lambda _: ((), None), lambda *_: unit)
unit: Unit = Unit()
unitvar, abstract_unit = _UnitVar(), _UnitVar.aval


class NamedShape(tuple[int, ...]):
    """Only xmap gave a shape named axes."""

    def __new__(cls, *args: int) -> NamedShape:
        return super().__new__(cls, args)

    positional = property(tuple)
    rank = property(len)
    named_rank, names, named_items = 0, (), ()

    @property
    def total(self) -> int:
        return math.prod(self)


def as_named_shape(shape: int | Sequence[int]) -> NamedShape:
    return NamedShape(shape) if isinstance(shape, int) else NamedShape(*shape)


def named_shape(aval: object) -> dict[str, int]:
    return {}


def map_primitive(primitive: object) -> bool:
    """pmap was the last primitive that mapped."""
    return False


def is_opaque_dtype(dtype: DType) -> bool:
    return jnp.issubdtype(dtype, jax.dtypes.extended)


def has_opaque_dtype(x: Array) -> bool:
    return is_opaque_dtype(_core.shaped_abstractify(x).dtype)


def non_negative_dim(d: int) -> int:
    size: int = jax.core.max_dim(d, 0)
    return size


def symbolic_equal_shape(s1: Shape, s2: Shape) -> bool:
    return bool(_core.definitely_equal_shape(s1, s2))
