"""The test case class and the helpers that `jax.test_util` used to export. They need absl-py, as they did."""

from __future__ import annotations

import functools
import os
import unittest
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar, TypeVar, Union

import jax
import jax.numpy as jnp
import numpy as np
from absl.testing import absltest, parameterized

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import ArrayLike, DType

Item = TypeVar("Item")
Tolerance = Union[float, Mapping[object, float], None]
_tolerance: Callable[[DType, Tolerance], float] = find("jax._src.public_test_util:tolerance")

JaxTestLoader = absltest.TestLoader


def device_under_test() -> str:
    return jax.default_backend()


def if_device_under_test(device_type: str | Sequence[str], if_true: Item, if_false: Item) -> Item:
    return if_true if device_under_test() in np.ravel(device_type) else if_false


def skip_on_devices(*disabled_devices: str) -> Callable[[Callable[..., Item]], Callable[..., Item]]:
    def decorate(test: Callable[..., Item]) -> Callable[..., Item]:
        @functools.wraps(test)
        def run(*args: object, **kwargs: object) -> Item:
            if device_under_test() in disabled_devices:
                raise unittest.SkipTest(f"Not supported on {device_under_test()}.")
            return test(*args, **kwargs)

        return run

    return decorate


def cases_from_list(xs: Iterable[Item]) -> list[Item]:
    """The same sample that JAX took."""
    cases, wanted = list(xs), int(os.environ.get("JAX_NUM_GENERATED_CASES", "10"))
    return [cases[index] for index in np.random.RandomState(42).permutation(len(cases))[:wanted]]


def format_shape_dtype_string(shape: int | Sequence[int], dtype: DType) -> str:
    sizes = f"{shape}," if isinstance(shape, int) else ",".join(map(str, shape))
    return f"{np.dtype(dtype).name}[{sizes}]"


def format_test_name_suffix(opname: str, shapes: Iterable[Sequence[int]], dtypes: Iterable[DType]) -> str:
    return "_".join([opname.capitalize(), *map(format_shape_dtype_string, shapes, dtypes)])


def with_config(**options: object) -> Callable[[type[JaxTestCase]], type[JaxTestCase]]:
    def decorate(case: type[JaxTestCase]) -> type[JaxTestCase]:
        case._default_config = {**case._default_config, **options}
        return case

    return decorate


def _dtype(value: object) -> DType:
    return jnp.result_type(value) if type(value) in (int, float, complex) else np.asarray(value).dtype


class JaxTestCase(parameterized.TestCase):
    _default_config: ClassVar[dict[str, object]] = {}

    def setUp(self) -> None:
        super().setUp()
        for name, value in self._default_config.items():
            self.addCleanup(jax.config.update, name, getattr(jax.config, name))
            jax.config.update(name, value)
        self._rng = np.random.RandomState(zlib.adler32(self._testMethodName.encode()))

    def rng(self) -> np.random.RandomState:
        return self._rng

    def assertDtypesMatch(self, x: object, y: object, *, canonicalize_dtypes: bool = True) -> None:
        normal = jax.dtypes.canonicalize_dtype if canonicalize_dtypes else np.dtype
        self.assertEqual(normal(_dtype(x)), normal(_dtype(y)))

    def assertArraysEqual(
        self, x: ArrayLike, y: ArrayLike, *, check_dtypes: bool = True, err_msg: str = ""
    ) -> None:
        np.testing.assert_array_equal(x, y, err_msg=err_msg)
        if check_dtypes:
            self.assertDtypesMatch(x, y)

    def assertArraysAllClose(
        self,
        x: ArrayLike,
        y: ArrayLike,
        *,
        check_dtypes: bool = True,
        atol: Tolerance = None,
        rtol: Tolerance = None,
        err_msg: str = "",
    ) -> None:
        self.assertEqual(np.shape(x), np.shape(y))
        absolute, relative = (
            max(_tolerance(_dtype(side), asked) for side in (x, y)) for asked in (atol, rtol)
        )
        # NumPy cannot compare bfloat16 by itself.
        first, second = (np.asarray(side, "float32" if _dtype(side).kind == "V" else None) for side in (x, y))
        np.testing.assert_allclose(first, second, atol=absolute, rtol=relative, err_msg=err_msg)
        if check_dtypes:
            self.assertDtypesMatch(x, y)

    def assertAllClose(
        self,
        x: object,
        y: object,
        *,
        check_dtypes: bool = True,
        atol: Tolerance = None,
        rtol: Tolerance = None,
        canonicalize_dtypes: bool = True,
        err_msg: str = "",
    ) -> None:
        for first, second in self._pairs(x, y):
            if check_dtypes:
                self.assertDtypesMatch(first, second, canonicalize_dtypes=canonicalize_dtypes)
            self.assertArraysAllClose(
                first, second, check_dtypes=False, atol=atol, rtol=rtol, err_msg=err_msg
            )

    def _pairs(self, x: object, y: object) -> Iterable[tuple[ArrayLike, ArrayLike]]:
        """The arrays and numbers of two nests, side by side. All else must be equal."""
        if isinstance(x, Mapping) and isinstance(y, Mapping):
            self.assertEqual(set(x), set(y))
            for key in x:
                yield from self._pairs(x[key], y[key])
        elif isinstance(x, (list, tuple)) and isinstance(y, (list, tuple)):
            self.assertEqual(len(x), len(y))
            for pair in zip(x, y):
                yield from self._pairs(*pair)
        elif isinstance(x, _NUMBERS) and isinstance(y, _NUMBERS):
            yield x, y
        elif isinstance(x, _NUMBERS) or isinstance(y, _NUMBERS):
            self.fail(f"A {type(x).__name__} cannot be compared with a {type(y).__name__}.")
        else:
            self.assertEqual(x, y)

    def assertMultiLineStrippedEqual(self, expected: str, what: str) -> None:
        first, second = (
            [line.strip() for line in text.splitlines() if line.strip()] for text in (expected, what)
        )
        self.assertEqual(first, second)

    def _CompileAndCheck(
        self,
        fun: Callable[..., object],
        args_maker: Callable[[], Sequence[object]],
        *,
        check_dtypes: bool = True,
        rtol: Tolerance = None,
        atol: Tolerance = None,
        check_cache_misses: bool = True,
    ) -> None:
        args = args_maker()
        self.assertAllClose(fun(*args), jax.jit(fun)(*args), check_dtypes=check_dtypes, atol=atol, rtol=rtol)

    def _CheckAgainstNumpy(
        self,
        numpy_reference_op: Callable[..., object],
        lax_op: Callable[..., object],
        args_maker: Callable[[], Sequence[object]],
        check_dtypes: bool = True,
        tol: Tolerance = None,
        atol: Tolerance = None,
        rtol: Tolerance = None,
        canonicalize_dtypes: bool = True,
    ) -> None:
        args = args_maker()
        self.assertAllClose(
            numpy_reference_op(*args),
            lax_op(*args),
            check_dtypes=check_dtypes,
            atol=atol or tol,
            rtol=rtol or tol,
            canonicalize_dtypes=canonicalize_dtypes,
        )


_NUMBERS = (jax.Array, np.ndarray, np.number, np.bool_, int, float, complex)
