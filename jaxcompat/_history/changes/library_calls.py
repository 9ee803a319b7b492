"""Calls that NumPy and SciPy used to take, or used to answer differently.

A silent change's release is the first JAX that came after it. A refusal's may be later, since a project
could keep its old NumPy for as long as JAX took it.
"""

import re

from jaxcompat._history.records import Behaviour, Record, Rewrite, names_in


def _numpy(version: str) -> str:
    return f"https://numpy.org/doc/stable/release/{version}.0-notes.html"


def _scipy(version: str) -> str:
    return f"https://docs.scipy.org/doc/scipy/release/{version}.0-notes.html"


CHANGES: list[Record] = [
    Behaviour(
        "libraries.numpy_keywords",
        "0.8.3",
        kind="refused",
        old="NumPy takes newshape=, interpolation=, normed= and other keywords",
        advice="a shape by position, method= or density=",
        functions=names_in(
            "numpy",
            "reshape percentile quantile nanpercentile nanquantile "
            "histogram histogram2d histogramdd corrcoef save",
        ),
        probe="(np.reshape(np.arange(4.0), newshape=(2, 2)), "
        "np.percentile([1, 2.0], 40, interpolation='lower'))",
        source=_numpy("2.4"),
        parameters="a",
        shown_by=lambda given: bool({"newshape", "interpolation", "normed"} & given.keys()),
        rewrite=(
            Rewrite("{function}({a}, {newshape}, {rest})", when=lambda given: "newshape" in given),
            Rewrite(
                "{function}({rest}, method={interpolation})", when=lambda given: "interpolation" in given
            ),
            Rewrite(
                "{function}({rest}, density={normed})", is_exact=False, when=lambda given: "normed" in given
            ),
        ),
    ),
    Behaviour(
        "libraries.scipy_keywords",
        "0.4.31",
        kind="refused",
        old="SciPy takes tol=, rcond=, sym_pos=, eigvals= and nyq=",
        advice="rtol=, assume_a=, subset_by_index= or fs=",
        functions=(
            *names_in("scipy.sparse.linalg", "bicg bicgstab cg cgs gcrotmk gmres lgmres minres qmr tfqmr"),
            *names_in("scipy.linalg", "eigh eigvalsh pinv pinvh solve solve_banded solve_triangular"),
            *names_in("scipy.signal", "firls firwin firwin2"),
        ),
        probe="""
            import scipy.linalg, scipy.sparse.linalg
            solution, _ = scipy.sparse.linalg.cg(np.eye(2), np.ones(2), tol=1e-3)
            solution, scipy.linalg.eigvalsh(np.diag([3.0, 1, 2]), eigvals=(1, 2))
        """,
        source=_scipy("1.14"),
        shown_by=lambda given: bool({"tol", "rcond", "sym_pos", "eigvals", "nyq"} & given.keys()),
        rewrite=(
            Rewrite("{function}({rest}, rtol={tol})", is_exact=False, when=lambda given: "tol" in given),
            Rewrite("{function}({rest}, rtol={rcond})", is_exact=False, when=lambda given: "rcond" in given),
            Rewrite("{function}({rest}, subset_by_index={eigvals})", when=lambda given: "eigvals" in given),
            Rewrite("{function}({rest}, fs=2 * {nyq})", when=lambda given: "nyq" in given),
            Rewrite(
                '{function}({rest}, assume_a="pos")',
                ignores=("sym_pos",),
                when=lambda given: given["sym_pos"] == "True",
            ),
        ),
    ),
    Behaviour(
        "libraries.error_estimates",
        "0.11.0",
        kind="refused",
        old="scipy.linalg.sqrtm takes disp=, and can give an estimate of its error",
        advice="the root alone",
        functions=("scipy.linalg.sqrtm",),
        probe="import scipy.linalg; scipy.linalg.sqrtm(np.diag([4.0, 9]), disp=False)",
        source=_scipy("1.16"),
    ),
    Behaviour(
        "libraries.array_copies_if_needed",
        "0.7.2",
        kind="refused",
        old="np.array(copy=False) copies if it must",
        advice="np.asarray",
        functions=("numpy.array",),
        probe="np.array([1.0, 2.0], copy=False)",
        source=_numpy("2.0"),
        rewrite=Rewrite(
            "numpy.asarray({rest})",
            ignores=("copy",),
            when=lambda given: given["copy"] == "False" and not {"ndmin", "subok"} & given.keys(),
        ),
        shown_by=lambda given: given["copy"] == "False" and given["0"].startswith("["),
    ),
    Behaviour(
        "libraries.lenient_arrays",
        "0.4.2",
        kind="refused",
        old="np.array takes rows of unequal length, and wraps integers that do not fit",
        advice="dtype=object, or astype",
        functions=names_in("numpy", "array asarray"),
        needs_date=True,
        probe="(np.array([[1], [2, 3]]).tolist(), np.asarray([-1, 300], 'uint8'))",
        source=_numpy("1.24"),
    ),
    Behaviour(
        "libraries.stacks_of_iterators",
        "0.4.13",
        kind="refused",
        old="NumPy stacks the arrays of a generator",
        advice="a list",
        functions=names_in("numpy", "stack hstack vstack dstack column_stack"),
        probe="np.stack(np.ones(2) * n for n in range(2))",
        source=_numpy("1.25"),
        parameters="arrays",
        rewrite=Rewrite("{function}(list({arrays}), {rest})"),
        shown_by=lambda given: (
            given["arrays"].startswith("map(")
            or bool(re.fullmatch(r"\([^\[\]]* for [^,]* in [^\[\],]*\)", given["arrays"]))
        ),
    ),
    Behaviour(
        "libraries.numpy_cross_in_a_plane",
        "0.11.0",
        kind="refused",
        old="np.cross takes vectors of two elements",
        advice="a third element of 0",
        functions=("numpy.cross",),
        probe="np.cross([1.0, 2.0], [3.0, 5.0])",
        source=_numpy("2.5"),
    ),
    Behaviour(
        "libraries.numpy_lists",
        "0.4.30",
        kind="silent",
        old="np.meshgrid, np.gradient and np.broadcast_arrays give lists",
        advice="list() around the call",
        functions=names_in("numpy", "meshgrid gradient broadcast_arrays"),
        probe="[type(each) is list for each in (np.meshgrid([1], [2]), np.gradient(np.eye(2)))]",
        source=_numpy("2.0"),
        rewrite=Rewrite("list({call})", when=lambda given: not given["function"].endswith("gradient")),
    ),
    Behaviour(
        "libraries.numpy_flat_inverse",
        "0.4.30",
        kind="silent",
        old="The inverse that np.unique returns is flat",
        advice="inverse.ravel()",
        functions=("numpy.unique",),
        probe="np.unique(np.eye(2), return_inverse=True)",
        source=_numpy("2.0"),
    ),
    Behaviour(
        "libraries.numpy_solve_for_vectors",
        "0.4.30",
        kind="silent",
        old="np.linalg.solve takes a matrix for a batch of vectors if it has one axis less",
        advice="solve(a, b[..., None])[..., 0]",
        functions=("numpy.linalg.solve",),
        probe="np.linalg.solve(np.stack([np.diag([2.0, 4.0])] * 2), np.ones((2, 2)))",
        source=_numpy("2.0"),
    ),
    Behaviour(
        "libraries.simpson_averages",
        "0.4.13",
        kind="silent",
        old="With an even number of samples, simpson averages two rules that each end in a trapezoid",
        advice="an odd number of samples, for which nothing has changed",
        functions=("scipy.integrate.simpson",),
        probe="import scipy.integrate; scipy.integrate.simpson(np.array([0.0, 1, 8, 27]))",
        source=_scipy("1.11"),
    ),
    Behaviour(
        "libraries.mode_keeps_its_axis",
        "0.4.13",
        kind="silent",
        old="scipy.stats.mode keeps the axis that it reduces",
        advice="keepdims=True",
        functions=("scipy.stats.mode",),
        probe="import scipy.stats; scipy.stats.mode(np.array([1.0, 2, 2]))[0]",
        source=_scipy("1.11"),
        shown_by=lambda given: "keepdims" not in given,
        rewrite=Rewrite("{function}({rest}, keepdims=True)"),
    ),
    Behaviour(
        "libraries.optimizers_use_float64",
        "0.4.24",
        kind="silent",
        old="SciPy's optimizers work in float64, even from a float32 start",
        advice="np.asarray(x0, float)",
        functions=names_in(
            "scipy.optimize",
            "minimize basinhopping least_squares "
            "fmin fmin_bfgs fmin_cg fmin_l_bfgs_b fmin_ncg fmin_slsqp fmin_tnc",
        ),
        probe="""
            import scipy.optimize
            seen = set()
            scipy.optimize.minimize(lambda p: seen.add(p.dtype.name) or ((p - 3) ** 2).sum(), x)
            sorted(seen)
        """,
        source=_scipy("1.12"),
    ),
    Behaviour(
        "libraries.circulant_ravels",
        "0.5.0",
        kind="silent",
        old="scipy.linalg.circulant flattens its argument, and does not take it for a batch",
        advice="np.ravel on the argument",
        functions=("scipy.linalg.circulant",),
        is_gradual=True,
        probe="import scipy.linalg; scipy.linalg.circulant(np.arange(3.0)[:, None])",
        source=_scipy("1.15"),
    ),
    Behaviour(
        "libraries.toeplitz_ravels",
        "0.9.0",
        kind="silent",
        old="scipy.linalg.toeplitz flattens its arguments, and does not take them for batches",
        advice="np.ravel on the arguments",
        functions=("scipy.linalg.toeplitz",),
        is_gradual=True,
        probe="import scipy.linalg; scipy.linalg.toeplitz(np.arange(3.0)[:, None], r=[[0.0, 5]])",
        source=_scipy("1.17"),
    ),
    Behaviour(
        "libraries.real_signs",
        "0.4.26",
        kind="silent",
        old="The sign that scipy.special.logsumexp gives for a complex sum is 1 or -1",
        advice="the result without return_sign",
        functions=("scipy.special.logsumexp",),
        probe="""
            import scipy.special
            terms = np.array([[1 + 2j, 0.5 - 1j], [0.2j, 3]])
            [scipy.special.logsumexp(terms, 1, b, return_sign=True) for b in (None, np.array([-2.0, 1]))]
        """,
        source=_scipy("1.13"),
    ),
    Behaviour(
        "libraries.plain_type_aliases",
        "0.11.0",
        kind="silent",
        old="ArrayLike and DTypeLike of numpy.typing are unions, which checkers of types can take apart",
        advice="their __value__",
        probe="import typing, numpy.typing; str in typing.get_args(numpy.typing.ArrayLike)",
        source=_numpy("2.5"),
    ),
    Behaviour(
        "libraries.real_eigenvalues",
        "0.11.0",
        kind="silent",
        old="np.linalg.eig and eigvals give real arrays where a real matrix has real eigenvalues",
        advice="np.real_if_close, or eigh for a symmetric matrix",
        functions=names_in("numpy.linalg", "eig eigvals"),
        probe="(*np.linalg.eig(np.diag([1.0, 2.0])), np.linalg.eigvals([[0.0, 1], [-1, 0]]))",
        source=_numpy("2.5"),
    ),
]
