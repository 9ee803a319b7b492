import importlib
import pickle
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import device_get

import jaxcompat
from tests.support import GRID, needs_shardings, on_cpu, sharded

SIZE = GRID.nbytes


@pytest.mark.parametrize(
    ("action", "to_device", "to_host"),
    [
        (lambda x, s: jaxcompat.to_host([x, s]), (0, 0), (2, SIZE + 4)),
        (lambda x, s: jaxcompat.to_device({"a": GRID, "b": x}), (1, SIZE), (0, 0)),
        (lambda x, s: jaxcompat.loads(jaxcompat.dumps(x)), (1, SIZE), (1, SIZE)),
        (lambda x, s: jax.device_put([GRID, x]), (1, SIZE), (0, 0)),
        (lambda x, s: jnp.asarray(GRID), (1, SIZE), (0, 0)),
        (lambda x, s: jax.device_get({"a": x, "b": GRID}), (0, 0), (1, SIZE)),
        (lambda x, s: device_get(x), (0, 0), (1, SIZE)),
        (lambda x, s: np.asarray(x), (0, 0), (1, SIZE)),
        (lambda x, s: np.array(object=x), (0, 0), (1, SIZE)),
        (lambda x, s: np.array([s, s]), (0, 0), (2, 8)),
        (lambda x, s: np.asarray(x.astype(jnp.bfloat16)), (0, 0), (1, SIZE // 2)),
        (lambda x, s: s.item(), (0, 0), (1, 4)),
        (lambda x, s: x.tolist(), (0, 0), (1, SIZE)),
        (lambda x, s: (float(s), int(s), bool(s), f"{s:.1f}"), (0, 0), (4, 16)),
        (
            lambda x, s: (jaxcompat.copy(x), x + x, np.asarray(GRID), jaxcompat.to_device(x, "cpu:1")),
            (0, 0),
            (0, 0),
        ),
    ],
)
def test_each_transfer_counts_once_at_the_callers_line(backend, action, to_device, to_host):
    x, scalar = jax.device_put((GRID, np.float32(1)), jax.devices(backend)[0])
    with jaxcompat.count_transfers() as transfers:
        action(x, scalar)
    assert (transfers.host_to_device, transfers.device_to_host) == (to_device, to_host)
    assert all(site.path == __file__ for site in transfers.sites)


@needs_shardings
def test_a_sharded_array_is_one_call():
    array = sharded()
    with jaxcompat.count_transfers() as transfers:
        np.asarray(array), jaxcompat.to_host(array)
    assert transfers.device_to_host == (2, 2 * SIZE)


def test_sites_are_largest_first_and_blocks_nest():
    x, scalar = on_cpu(), on_cpu(np.float32(1))
    with jaxcompat.count_transfers() as outer:
        for _ in range(3):
            float(scalar)
        with jaxcompat.count_transfers() as inner:
            np.asarray(x)
        float(scalar)
    np.asarray(x)
    assert [(site.calls, site.bytes) for site in outer.sites] == [(1, SIZE), (3, 12), (1, 4)]
    assert inner.device_to_host == (1, SIZE)
    assert str(outer).splitlines()[1].split() == [
        "device-to-host",
        "1",
        "256",
        f"{__file__}:{outer.sites[0].line}",
    ]


def test_nothing_stays_patched_after_an_error():
    before = np.asarray, jax.device_put, device_get
    with pytest.raises(KeyError), jaxcompat.count_transfers():
        raise KeyError
    assert (np.asarray, jax.device_put, device_get) == before


def test_a_watched_builtin_behaves_as_it_did():
    table = {np.asarray: "known"}
    with jaxcompat.count_transfers() as transfers:

        class Holder:
            convert = np.asarray

        assert Holder().convert(on_cpu()).shape == GRID.shape
        assert table[np.asarray] == "known" and np.asarray.__name__ == "asarray"
        pickled = pickle.dumps(np.asarray)
    assert transfers.device_to_host.calls == 1
    assert pickle.loads(pickled) is np.asarray and Holder().convert([1, 2]).tolist() == [1, 2]


def test_a_watched_python_function_behaves_as_it_did():
    with jaxcompat.count_transfers():

        class Holder(list):
            fetch = jax.device_get

        assert device_get is jax.device_get and Holder.fetch(2) == 2
        holder = Holder()
        assert holder.fetch.__self__ is holder
        pickled = pickle.dumps([jax.device_put, jnp.asarray])
    assert pickle.loads(pickled) == [jax.device_put, jnp.asarray]


def test_a_module_imported_meanwhile_gets_the_real_functions_back(tmp_path, monkeypatch):
    (tmp_path / "latecomer.py").write_text(
        "from numpy import array, asarray as view\nfrom jax import device_put"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with jaxcompat.count_transfers() as transfers:
        module = importlib.import_module("latecomer")
        module.view(on_cpu())
    del sys.modules["latecomer"]
    assert transfers.device_to_host.calls == 1
    assert module.view is np.asarray and module.array is np.array and module.device_put is jax.device_put


def test_the_report_says_what_it_cannot_see():
    with jaxcompat.count_transfers() as transfers:
        jax.jit(abs)(GRID)
    assert not transfers.sites and str(transfers).splitlines()[-1].startswith("Not seen: NumPy arguments")
