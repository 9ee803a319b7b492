"""Put a JAX function behind a server that speaks NumPy, such as PyTriton."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping

# Importing JAX applies a pending `install()`, which must not find jaxcompat's modules half imported.
import jax  # noqa: F401
import numpy as np

from jaxcompat._arrays.leaves import Leaves
from jaxcompat._arrays.to_device import place
from jaxcompat._arrays.to_host import host_values
from jaxcompat._base.errors import listing
from jaxcompat._jax import dtypes
from jaxcompat._jax.types import HostArray

__all__ = ["endpoint"]
_UNBATCHED = "If this endpoint does not answer sample by sample, use endpoint(fn, batched=False)."


def endpoint(
    fn: Callable[..., Mapping[str, object]], batched: bool = True
) -> Callable[..., dict[str, HostArray]]:
    """Wrap `fn(**arrays) -> dict of arrays` so that it takes and returns NumPy arrays.

    Args:
        fn: Gets the inputs by name, on the default device, and returns a dict of arrays, numbers or text.
        batched: Whether every input and output must have the batch's size as its leading dimension.

    Returns:
        A function whose outputs are independent C-contiguous ndarrays. A scalar gets the shape (1,),
        bfloat16 and other narrow dtypes are widened, and text is encoded as UTF-8. It raises ValueError
        for a wrong batch dimension, and TypeError for an output that is no array.

    Raises:
        TypeError: `fn` cannot be called.

    Example:
        >>> import numpy as np
        >>> from jaxcompat.serving import endpoint
        >>> endpoint(lambda x: {"y": 2 * x})(x=np.ones(2))
        {'y': array([2., 2.], dtype=float32)}
    """
    if not callable(fn):
        raise TypeError(f"endpoint takes a function, not a {type(fn).__name__}.")

    # A jitted function's __dict__ is not ours to copy.
    @functools.wraps(fn, updated=())
    def serve(**inputs: object) -> dict[str, HostArray]:
        size = _batch_size(inputs) if batched else None
        outputs = fn(**place(Leaves(inputs, "inputs"), None))
        if not isinstance(outputs, Mapping):
            raise TypeError(f"An endpoint must return a dict of arrays, not a {type(outputs).__name__}.")
        fetched = host_values(Leaves(dict(outputs), "outputs"), writable=True)
        return {name: _reply(name, fetched[name], size) for name in outputs}

    return serve


def _batch_size(inputs: dict[str, object]) -> int:
    shapes = {name: value.shape for name, value in inputs.items() if hasattr(value, "shape")}
    sizes = {shape[:1] for shape in shapes.values()}
    if len(sizes) != 1 or () in sizes:
        # One input of each size is enough to show the fault.
        examples = {shape[:1]: f"{name} has shape {shape}" for name, shape in shapes.items()}
        shown = listing(list(examples.values())) or "none is an array"
        raise ValueError(f"The inputs share no leading batch dimension: {shown}. {_UNBATCHED}")
    return int(sizes.pop()[0])


def _reply(name: str, value: object, batch_size: int | None) -> HostArray:
    if np.ma.is_masked(value):
        raise TypeError(
            f"outputs[{name!r}] is a masked array, and a reply has no masks. Call .filled() on it."
        )
    array = np.asarray(value)
    if array.dtype.kind in "SU" and not isinstance(value, np.ndarray):
        # NumPy's own text dtypes drop trailing zero bytes, and turn the numbers in a list into text.
        array = np.asarray(value, object)
    if array.dtype.hasobject and not all(isinstance(item, (bytes, str)) for item in array.flat):
        raise TypeError(
            f"outputs[{name!r}] is not an array, a number or text, but a {type(value).__name__}. Flatten it."
        )
    if batch_size is not None and array.shape[:1] != (batch_size,):
        raise ValueError(
            f"outputs[{name!r}] has shape {array.shape}, but the batch has {batch_size} samples. {_UNBATCHED}"
        )
    if array.dtype.kind == "U":
        array = np.char.encode(array, "utf-8")
    elif array.dtype.hasobject:
        encoded = [item.encode() if isinstance(item, str) else item for item in array.flat]
        array = np.array(encoded, object).reshape(array.shape)
    return np.ascontiguousarray(array, dtypes.widened(array.dtype))
