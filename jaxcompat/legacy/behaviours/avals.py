"""What `ShapedArray` and `ShapeDtypeStruct` used to allow."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Mapping
from typing import cast

import jax
from jax.core import AbstractValue, ShapedArray

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import DType, Shape
from jaxcompat.legacy import _callers
from jaxcompat.legacy._restorer import Restorer, gets
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords

_FIELDS = [name for name in getattr(ShapedArray, "__slots__", ()) if name != "__weakref__"]


class _Constructed(ShapedArray):
    """A `ShapedArray` that is filled by `__init__`. JAX's is interned, and ready before that is called."""

    __slots__ = ()
    __setattr__ = object.__setattr__

    def __new__(cls, *args: object, **kwargs: object) -> _Constructed:
        return object.__new__(cls)

    def __init__(
        self, shape: Shape, dtype: DType, weak_type: bool = False, named_shape: object = None, **rest: object
    ) -> None:
        plain = cast(Function, ShapedArray)(shape, dtype, weak_type, **rest)
        for name in _FIELDS:
            setattr(self, name, getattr(plain, name))

    def update(
        self,
        shape: Shape | None = None,
        dtype: DType | None = None,
        weak_type: bool | None = None,
        named_shape: object = None,
        **rest: object,
    ) -> object:
        return cast(Function, super().update)(shape, dtype, weak_type, **rest)

    def at_least_vspace(self) -> AbstractValue:
        return cast(Callable[[], AbstractValue], super().to_tangent_aval)()

    def to_tangent_aval(self) -> AbstractValue:
        """A subclass overrides the method under its old name."""
        return self.at_least_vspace()

    to_ct_aval = to_tangent_aval

    def _key(self) -> tuple[object, ...]:
        return type(self), self.shape, self.dtype, self.weak_type

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Constructed) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


def subclasses(restore: Restorer) -> None:
    def adapt(cls: type[ShapedArray], /, **keywords: object) -> None:
        super(ShapedArray, cls).__init_subclass__(**keywords)
        if ShapedArray in cls.__bases__ and gets(restore.change, _callers.asker(sys._getframe(1))):
            restore.report()
            cls.__bases__ = tuple(_Constructed if base is ShapedArray else base for base in cls.__bases__)

    if hasattr(ShapedArray, "_create"):
        restore.patches.set(ShapedArray, "__init_subclass__", classmethod(adapt))


def named_shapes(restore: Restorer) -> None:
    """Libraries kept data of their own there, since it went along with the shape."""
    plain = find("jax:ShapeDtypeStruct")

    def __init__(
        today: Function,
        self: jax.ShapeDtypeStruct,
        shape: Shape,
        dtype: DType,
        named_shape: Mapping[object, object],
        sharding: object = None,
    ) -> None:
        today(self, shape, dtype, sharding=sharding)
        # An instance has no room for another attribute, so a class of its own holds this one.
        members = {"__slots__": (), "named_shape": dict(named_shape)}
        object.__setattr__(self, "__class__", type(plain.__name__, (type(self),), members))

    def has_names(*args: object, **kwargs: object) -> object:
        return args[3] if args[3:] else kwargs.get("named_shape")

    def without_names(today: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        """A `ShapedArray` is shared by all values of its type, and so cannot keep them."""
        return functools.partial(today, *args[:4], **kwargs) if len(args) == 5 else None

    if restore.change.changed <= _callers.RUNNING:
        restore.replace_method(plain, "__init__", __init__, when=has_names)
        restore.retry_method(
            ShapedArray, "__new__" if "__new__" in vars(ShapedArray) else "__init__", without_names
        )
