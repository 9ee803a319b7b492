"""Decompositions whose signs and order depend on which LAPACK computes them.

jaxlib used to borrow SciPy's LAPACK, and now has its own. Old programs call back to SciPy's.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from jaxcompat._jax.probe import find
from jaxcompat.legacy._restorer import Restorer

if TYPE_CHECKING:
    from jax.interpreters.mlir import LoweringRuleContext

Matrix = NDArray[np.inexact]
Decompose = Callable[[Matrix], Sequence[Matrix]]


def _eig(compute_left_eigenvectors: bool, compute_right_eigenvectors: bool, **others: object) -> Decompose:
    import scipy.linalg

    left, right = compute_left_eigenvectors, compute_right_eigenvectors
    if left or right:
        return functools.partial(scipy.linalg.eig, left=left, right=right)
    return lambda matrix: [scipy.linalg.eigvals(matrix)]


def _schur(**params: object) -> Decompose:
    import scipy.linalg

    return lambda matrix: scipy.linalg.schur(matrix)


def _call_back(context: LoweringRuleContext, operand: object, decompose: Decompose) -> object:
    types = [(aval.shape, aval.dtype) for aval in context.avals_out]

    def for_each(matrices: Matrix) -> list[Matrix]:
        results = [np.full(shape, np.nan, dtype) for shape, dtype in types]
        for index in np.ndindex(matrices.shape[:-2]):
            # As in JAX, the results for a matrix that is not finite or does not converge are NaN.
            with contextlib.suppress(ValueError, np.linalg.LinAlgError):
                for result, part in zip(results, decompose(matrices[index])):
                    result[index] = part
        return results

    # Unlike jax.pure_callback, this hands over NumPy arrays, so no JAX code runs inside the computation.
    callback = find("jax._src:callback")
    sharding = callback._callback_op_sharding(context.module_context.axis_context, None, context.avals_out)
    arguments = (context, for_each, None, [operand], context.avals_in, context.avals_out)
    options = {"has_side_effect": False, "returns_token": False, "sharding": sharding}
    return callback.emit_python_callback(*arguments, **options)[0]


def from_scipy(restore: Restorer) -> None:
    """Functions such as `roots` and `sqrtm` reach these primitives inside traces that all packages share."""
    mlir, linalg = find("jax._src.interpreters:mlir"), find("jax._src.lax:linalg")

    def lower(
        today: Callable[..., object],
        choose: Callable[..., Decompose],
        context: LoweringRuleContext,
        operand: object,
        **params: object,
    ) -> object:
        # Today's rule refuses what JAX does not support. XLA drops its results if they are not used.
        results = today(context, operand, **params)
        # An exported program cannot call Python, nor can a `shard_map` over only some axes of its mesh.
        if not context.module_context.lowering_parameters.for_export:
            with contextlib.suppress(NotImplementedError):
                results = _call_back(context, operand, choose(**params))
                restore.report()
        return results

    for primitive, choose in ((linalg.eig_p, _eig), (linalg.schur_p, _schur)):
        today = mlir._platform_specific_lowerings["cpu"][primitive].rule
        mlir.register_lowering(primitive, functools.partial(lower, today, choose), "cpu")
        restore.patches.on_stop(functools.partial(mlir.register_lowering, primitive, today, "cpu"))
