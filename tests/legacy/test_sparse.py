"""The functions of sparse matrices, where they worked on buffers."""

import jax.numpy as jnp
import numpy as np

from tests.legacy.releases import written_for

DENSE = np.array([[0, 2, 0], [3, 0, 4]], "float32")
VECTOR = np.array([1, 10, 100], "float32")


@written_for("0.2.28")
def test_coo_and_bcoo_on_buffers():
    from jax.experimental import sparse

    buffers = sparse.coo_fromdense(DENSE, nse=3)
    assert sparse.coo_matvec(*buffers, VECTOR, shape=(2, 3)).tolist() == [20, 403]
    data, indices = sparse.bcoo_fromdense(DENSE)
    info = sparse.bcoo.BCOOInfo((2, 3))
    assert np.array_equal(sparse.bcoo_todense(data, indices, spinfo=info), DENSE)
    axes = (((1,), (0,)), ((), ()))
    product = sparse.bcoo_dot_general(data, indices, VECTOR, dimension_numbers=axes, lhs_spinfo=info)
    assert product.tolist() == [20, 403]


@written_for("0.3.17")
def test_csr_on_buffers_beside_whole_matrices():
    from jax.experimental import sparse

    buffers = sparse.csr_fromdense(DENSE, nse=3)
    assert sparse.csr_matvec(*buffers, VECTOR, shape=(2, 3)).tolist() == [20, 403]
    matrix = sparse.bcoo_fromdense(DENSE)
    assert sparse.bcoo_extract(matrix.indices, jnp.negative(DENSE)).tolist() == [-2, -3, -4]
    assert (sparse.CSR.fromdense(DENSE) @ VECTOR).tolist() == (matrix @ VECTOR).tolist() == [20, 403]


@written_for("0.2.28")
def test_sparsify_works_beside_the_functions_on_buffers():
    from jax.experimental import sparse

    summed = sparse.sparsify(lambda matrix: matrix.T.sum(0))(sparse.BCOO.fromdense(DENSE))
    assert summed.todense().tolist() == [2, 7]
