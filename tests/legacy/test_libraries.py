"""What Python, NumPy and SciPy have removed, as old code gets it."""

import pickle
import sys

import numpy as np
import pytest

import jaxcompat
from tests.legacy.support import RUNNING
from tests.support import run_code

scipy = pytest.importorskip("scipy")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
# What NumPy 1.22 and SciPy 1.8 gave.
RECORDED = [
    ("scipy.integrate.simps(y)", 21.0),
    ("scipy.integrate.simps(y, x)", 22.5),
    ("scipy.integrate.simps(y, even='first')", 21.5),
    ("scipy.integrate.simps(y, None, 0.5, -1, 'last')", 10.25),
    ("scipy.integrate.simps(y[:3], x[:3])", 8.25),
    ("scipy.integrate.simps(y[2:])", 17.5),
    ("scipy.integrate.simps(np.outer(y, [1, 2]), x, axis=0)", [22.5, 45.0]),
    ("scipy.integrate.cumtrapz(y, x, initial=5)", [5.0, 0.5, 9.5, 27.0]),
    ("scipy.misc.derivative(np.exp, 1.0, 0.1)", 2.722815),
    ("scipy.misc.derivative(np.power, 2.0, 0.5, 2, (4,), 5)", 48.0),
    ("scipy.special.sph_harm(1, 2, 0.3, 0.8).real", -0.368864),
    ("scipy.special.lpmn(1, 2, 0.3)[1]", [[0, 1, 0.9], [0, 0.314485, -2.578781]]),
    ("scipy.special.lpmn(-1, 2, 0.3)[0]", [[1, 0.3, -0.365], [0, 0.476970, 0.143091]]),
    ("scipy.special.lpmn(1, 2, 1.5)[0]", [[1, 1.5, 2.875], [0, 1.118034, 5.031153]]),
    ("scipy.optimize.minimize(lambda p: ((p - 3) ** 2).sum(), np.ones(2, 'f')).x.round(4)", [3, 3]),
    ("scipy.optimize.fmin_cg(lambda p: ((p - 3) ** 2).sum(), x0=np.ones(2, 'f'), disp=0).round(4)", [3, 3]),
    ("scipy.special.lpn(2, 0.3)", [[1, 0.3, -0.365], [0, 1, 0.9]]),
    ("scipy.stats.binom_test(3, 10, 0.6)", 0.101119),
    ("scipy.stats.binom_test([3, 7])", 0.34375),
    ("scipy.stats.median_absolute_deviation(y)", 5.9304),
    ("scipy.stats.itemfreq([2, 1, 2])", [[1, 1], [2, 2]]),
    ("scipy.stats.mode(np.eye(3), None)[1]", [6]),
    ("scipy.linalg.pinv(np.diag([1, 0.1]), rcond=0.5)", [[1.0, 0.0], [0.0, 0.0]]),
    ("scipy.signal.firwin(3, 2, nyq=10)", [0.065096, 0.869809, 0.065096]),
    ("np.cross(np.eye(2), [[1, 2], [3, 4]], axis=0)", [3.0, -2.0]),
    ("np.histogram(y, 2, normed=True)[0]", [0.055556, 0.018519]),
]


def test_old_calls_give_the_old_numbers():
    names = {"__name__": "user", "np": np, "y": np.array([0.0, 1, 8, 27]), "x": np.array([0.0, 1, 3, 4])}
    with jaxcompat.legacy.install(as_of="0.2.28"):
        exec(
            "import scipy.integrate, scipy.linalg, scipy.misc, scipy.optimize\n"
            "import scipy.signal, scipy.special, scipy.stats",
            names,
        )
        for call, wanted in RECORDED:
            got = eval(call, names)
            assert np.shape(got) == np.shape(wanted) and np.allclose(got, wanted, atol=1e-6), call


def test_removed_modules_can_be_imported_before_jax(tmp_path):
    (tmp_path / "settings.py").write_text("rate = 3")
    code = f"""
        import sys, jaxcompat.legacy
        jaxcompat.legacy.install(as_of="0.2.28")
        import imp
        from distutils.util import strtobool
        from distutils.version import LooseVersion, StrictVersion
        from numpy.lib.arraysetops import in1d, isin
        import numpy as np, numpy.lib.function_base

        assert imp.load_source("settings", {str(tmp_path / "settings.py")!r}).rate == 3
        assert imp.load_module("again", *imp.find_module("settings", [{str(tmp_path)!r}])).rate == 3
        assert LooseVersion("0.2.9") < "0.2.10" and strtobool("No") == 0
        assert StrictVersion("1.2b1") < StrictVersion("1.2") == StrictVersion("1.2.0")
        assert isin is np.isin and in1d([[1, 2]], [2]).tolist() == [False, True]
        assert np.lib.function_base.trapz([0, 2]) == 1
        assert "jax" not in sys.modules
    """
    run_code(code)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="this Python still has the module")
def test_current_code_does_not_get_a_removed_module():
    with jaxcompat.legacy.install(as_of="today"), pytest.raises(ModuleNotFoundError):
        exec("import imp", {"__name__": "user"})


@pytest.mark.skipif(RUNNING <= (0, 2, 28), reason="code of that date is current on this JAX")
def test_a_wrapped_function_of_numpy_still_serves_as_a_key_and_pickles():
    class Duck:
        def __array_function__(self, function, types, args, kwargs):
            return handlers[function]

    original = np.reshape
    with jaxcompat.legacy.install(as_of="0.2.28"):
        assert np.reshape is not original
        handlers = {np.reshape: "handled"}
        assert np.reshape(Duck(), 1) == "handled"
        assert pickle.loads(pickle.dumps(np.reshape)) is np.reshape
    assert np.reshape is original
