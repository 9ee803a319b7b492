"""What `jax.core` has lost."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, NoReturn, cast

import jax
import jax.numpy as jnp
from jax.core import AbstractValue, ShapedArray, Trace

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, ArrayLike, DType
from jaxcompat.legacy._gone import GoneError
from jaxcompat.legacy.behaviours.named_axes import ShapeWithNames

_core = find("jax._src:core")
_Compiling: type = find("jax._src.interpreters.partial_eval:DynamicJaxprTrace")

Shape = Sequence[int]


def raise_to_shaped(aval: AbstractValue, weak_type: bool | None = None) -> AbstractValue:
    return (
        aval.update(weak_type=weak_type) if weak_type is not None and isinstance(aval, ShapedArray) else aval
    )


def make_shaped_array(x: ArrayLike) -> ShapedArray:
    return ShapedArray(jnp.shape(x), jnp.result_type(x))


class _Concrete(type):
    def __call__(cls, dtype: DType, val: object, weak_type: bool | None = None) -> AbstractValue:
        return raise_to_shaped(_core.shaped_abstractify(jnp.asarray(val, dtype)), weak_type)


class ConcreteArray(metaclass=_Concrete):
    """No abstract value carries its value now, so none is an instance. Making one gives its type alone."""


# `raise_to_shaped` leaves a library's own abstract values as they are, which is all that their entries asked.
raise_to_shaped_mappings: dict[type, object] = {}


def _traces(trace: Trace) -> list[Trace]:
    """From the outermost to `trace`."""
    stack: list[Trace] = _core.unsafe_get_trace_stack(trace)
    return stack


def level(trace: Trace) -> int:
    """Libraries compared this to catch state that crosses jit or scan. vmap and grad left it alone."""
    return sum(isinstance(each, _Compiling) for each in _traces(trace))


class Sublevel(int):
    """How many functions are being traced to jaxprs. It was a number, and later had one as `level`."""

    level = property(int)


def cur_sublevel() -> Sublevel:
    return Sublevel(level(_core.trace_ctx.trace))


def new_sublevel() -> AbstractContextManager[None]:
    """Only a function that is being traced to a jaxpr counts as a sublevel here."""
    return nullcontext()


class _Transformation(NamedTuple):
    level: int
    trace_type: type

    @property
    def jaxpr_stack(self) -> NoReturn:
        raise GoneError(
            "The jaxpr_stack of a trace is gone, and jaxcompat cannot restore it: the jaxpr that is being "
            "built can no longer be edited. Pass the values as arguments of the traced function."
        )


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
    def __new__(cls, *args: int, **named: int) -> NamedShape:
        return cast(NamedShape, ShapeWithNames(args, named)) if named else super().__new__(cls, args)

    positional = property(tuple)
    rank = property(len)
    named_rank, names, named_items = 0, (), ()

    @property
    def total(self) -> int:
        return math.prod(self)


def as_named_shape(shape: int | Sequence[int]) -> NamedShape:
    if isinstance(shape, (NamedShape, ShapeWithNames)):
        return shape
    return NamedShape(shape) if isinstance(shape, int) else NamedShape(*shape)


def named_shape(aval: object) -> dict[str, int]:
    return {}


def named_shape_keyword(value: object) -> dict[str, object]:
    """The sizes of named axes are no part of a type now: `lax.axis_size` gives them."""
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


def lattice_join(x: ShapedArray | None, y: ShapedArray | None) -> AbstractValue | None:
    if x is None or y is None:
        return y if x is None else x
    if (x.shape, x.dtype) != (y.shape, y.dtype):
        raise TypeError(f"{x} and {y} have no type in common.")
    return raise_to_shaped(x, x.weak_type and y.weak_type)


def check_valid_jaxtype(x: object) -> None:
    if not _core.valid_jaxtype(x):
        raise TypeError(f"Value {x!r} of type {type(x)} is not a valid JAX type")


def traverse_jaxpr_params(f: Callable[[object], object], params: Mapping[str, object]) -> dict[str, object]:
    return {
        name: f(getattr(jaxpr, "_open", None) or getattr(jaxpr, "jaxpr", jaxpr))
        for name, value in params.items()
        for jaxpr in (value if isinstance(value, (tuple, list)) else [value])
        if hasattr(jaxpr, "eqns")
    }


class AxisPrimitive(_core.Primitive):  # type: ignore[misc, name-defined]
    """Every primitive now meets each enclosing `vmap`, whether or not its operands are batched."""


def is_unspecified(sharding: object) -> bool:
    return sharding is find("jax._src.sharding_impls:UNSPECIFIED")
