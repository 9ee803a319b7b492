"""Old programs get the decompositions of SciPy's LAPACK, as every JAX before 0.12.2 gave them."""

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
import pytest
import scipy.linalg

import jaxcompat
from tests.legacy.support import RUNNING
from tests.support import CPUS

pytestmark = pytest.mark.skipif(RUNNING < (0, 12, 2), reason="this JAX still uses SciPy's LAPACK")


@pytest.fixture(autouse=True)
def old_program():
    with jaxcompat.legacy.install(as_of="0.4.30"), jax.default_device(CPUS[0]):
        yield


def matrices(dtype="float32", shape=(2, 30, 30)):
    real, imaginary = np.random.default_rng(0).normal(size=(2, *shape))
    return (real + 1j * imaginary if dtype.startswith("complex") else real).astype(dtype)


def assert_as_scipy(got, decompose, batch):
    wanted = list(zip(*map(decompose, batch)))
    assert len(got) == len(wanted)
    for part, wanted_part in zip(got, wanted):
        np.testing.assert_allclose(part, np.stack(wanted_part), atol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (jnp.linalg.eig, scipy.linalg.eig),
        (lambda a: [jnp.linalg.eigvals(a)], lambda a: [scipy.linalg.eigvals(a)]),
        (jax.lax.linalg.eig, lambda a: scipy.linalg.eig(a, left=True)),
        (jax.lax.linalg.schur, scipy.linalg.schur),
        (lambda a: jax.lax.linalg.schur(a, compute_schur_vectors=False), lambda a: scipy.linalg.schur(a)[:1]),
    ],
    ids=["eig", "eigvals", "left vectors", "schur", "schur form"],
)
def test_signs_and_order_are_those_of_scipy(ours, theirs, dtype):
    with jax.enable_x64(dtype in ("float64", "complex128")):
        assert_as_scipy(ours(matrices(dtype)), theirs, matrices(dtype))


def on_mesh(function, axis_type):
    mesh = jax.make_mesh((2,), ("batch",), (axis_type,), devices=CPUS[:2])
    return lambda batch: jax.jit(function)(jax.device_put(batch, jax.NamedSharding(mesh, jax.P("batch"))))


@pytest.mark.parametrize(
    "transform",
    [
        jax.vmap,
        lambda f: jax.pmap(f, devices=CPUS[:2]),
        lambda f: lambda batch: jax.lax.map(f, batch),
        lambda f: jax.jit(lambda batch: jax.tree.map(lambda *each: jnp.stack(each), *map(f, batch))),
        lambda f: on_mesh(f, jax.sharding.AxisType.Auto),
        lambda f: on_mesh(f, jax.sharding.AxisType.Explicit),
    ],
    ids=["vmap", "pmap", "loop", "twice in one jit", "sharded", "explicitly sharded"],
)
def test_under_transformations(transform):
    assert_as_scipy(transform(jnp.linalg.eig)(matrices()), scipy.linalg.eig, matrices())


def test_the_sum_of_eigenvalues_has_the_gradient_of_the_trace():
    gradient = jax.grad(lambda a: jnp.linalg.eigvals(a).sum().real)(matrices(shape=(5, 5)))
    np.testing.assert_allclose(gradient, np.eye(5), atol=1e-4)


@pytest.mark.parametrize("decompose", [jax.lax.linalg.eig, jax.lax.linalg.schur])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_matrix_that_is_not_finite_spoils_only_its_own_results(decompose, bad):
    batch = matrices()
    batch[0, 1, 2] = bad
    for result in decompose(batch):
        assert np.isnan(result[0]).all()
        assert np.isfinite(result[1]).all()


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0)])
def test_empty_input(shape):
    assert [each.shape for each in jnp.linalg.eig(matrices(shape=shape))] == [shape[:-1], shape]
    assert [each.shape for each in jax.lax.linalg.schur(matrices(shape=shape))] == [shape, shape]


def test_what_jax_refuses_is_still_refused():
    with pytest.raises(NotImplementedError, match="sort"):
        jax.lax.linalg.schur(matrices(), sort_eig_vals=True)


def exported(function):
    return jax.export.export(jax.jit(function), platforms=["cpu"])(matrices()).call


def partly_manual(function):
    mesh = jax.make_mesh((2, 1), ("batch", "other"), (jax.sharding.AxisType.Auto,) * 2, devices=CPUS[:2])
    spec = jax.P("batch")
    return jax.jit(jax.shard_map(function, mesh=mesh, in_specs=spec, out_specs=spec, axis_names={"batch"}))


@pytest.mark.parametrize("transform", [exported, partly_manual])
def test_where_jax_cannot_call_python_the_decomposition_is_valid(transform):
    values, vectors = map(np.asarray, transform(jnp.linalg.eig)(matrices()))
    np.testing.assert_allclose(matrices() @ vectors, vectors * values[:, None], atol=1e-4)
