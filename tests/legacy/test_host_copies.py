import numpy as np
import pytest

import jaxcompat
from tests.legacy.support import run
from tests.support import CPUS, devices_of


class TestHostCopies:
    @pytest.fixture(autouse=True)
    def _host_copies(self, compatibility_layer):
        jaxcompat.legacy.install(host_copies=["trax"])

    @pytest.mark.parametrize(
        ("expression", "writable"),
        [
            ("x.copy()", False),
            ("jax.tree_util.tree_map(lambda leaf: leaf.copy(), [x])[0]", False),
            ("copy.copy(x)", True),
            ("copy.deepcopy({'a': [x]})['a'][0]", True),
            ("jax.tree_util.tree_map(copy.deepcopy, [x])[0]", True),
        ],
    )
    def test_only_the_named_package_gets_numpy(self, expression, writable):
        result, _ = run(f"result = {expression}", "trax.rl.training")
        assert (
            type(result) is np.ndarray
            and result.flags.writeable == writable
            and result.tolist() == [0, 1, 2, 3]
        )
        for other in ("traxx", "user"):
            assert devices_of(run(f"result = {expression}", other)[0]) == {CPUS[1]}

    def test_anything_traced_stays_on_device(self):
        code = "result = []\njax.jit(lambda v: result.extend([type(v.copy()), type(x.copy())]))(x)"
        assert np.ndarray not in run(code, "trax")[0]

    def test_a_handle_undoes_only_its_own_packages(self):
        with jaxcompat.legacy.install(host_copies=["other.part"]):
            assert type(run("result = x.copy()", "other.part.inner")[0]) is np.ndarray
        assert type(run("result = x.copy()", "other.part.inner")[0]) is not np.ndarray
        assert type(run("result = x.copy()", "trax")[0]) is np.ndarray

    def test_a_bad_name(self):
        with pytest.raises(ValueError, match="as they are imported"):
            jaxcompat.legacy.install(host_copies=["dm-haiku"])
