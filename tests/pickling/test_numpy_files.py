"""`.npy` and `.npz` files, with and without pickled objects inside."""

import io
import pickle
import zipfile

import numpy as np
import pytest

import jaxcompat
from tests.support import GRID, Forged, on_cpu


def written(write, *arrays, **named):
    write(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


@pytest.mark.parametrize(
    "array",
    [GRID, GRID.T, GRID[:0], GRID.astype(">i2"), np.array("a"), np.ones(2, [("a", "i2"), ("b", "f4")])],
)
@pytest.mark.parametrize("weights_only", [None, True, False])
def test_an_array(array, weights_only):
    found = jaxcompat.loads(written(np.save, array), weights_only=weights_only)
    assert found.dtype == array.dtype and np.array_equal(found, array) and found.flags.writeable


def test_several_arrays_in_one_file():
    found = jaxcompat.loads(written(np.save, GRID) + written(np.save, GRID[0]))
    assert [array.shape for array in found] == [(8, 8), (8,)]


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "options",
    [{}, {"weights_only": True}, {"weights_only": False}, {"like": {"params": {"w": GRID * 0}, "t": 0}}],
)
def test_an_archive_with_a_pickled_dict(write, options):
    found = jaxcompat.loads(written(write, t=5, params={"w": on_cpu()}, data=np.ones(9999)), **options)
    assert found["t"] == 5 and np.array_equal(found["params"]["w"], GRID)


@pytest.mark.parametrize("write", [np.save, np.savez])
def test_the_pickle_inside_runs_no_code(write, tmp_path):
    data = written(write, np.array([Forged(open, str(tmp_path / "proof"), "w")]))
    with pytest.raises(pickle.UnpicklingError, match="open"):
        jaxcompat.loads(data)
    jaxcompat.loads(data, on_unknown="stub")
    assert not (tmp_path / "proof").exists()


@pytest.mark.parametrize("write", [np.save, np.savez])
def test_every_truncation(write):
    data = written(write, GRID[0])
    for size in range(len(data)):
        with pytest.raises(pickle.UnpicklingError):
            jaxcompat.loads(data[:size])


def test_a_changed_bit_in_an_archive():
    data = written(np.savez, w=GRID).replace(GRID[1].tobytes(), GRID[2].tobytes())
    with pytest.raises(pickle.UnpicklingError, match="damaged"):
        jaxcompat.loads(data)


def test_an_archive_with_another_kind_of_file():
    file = io.BytesIO(written(np.savez, w=GRID))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("notes.txt", "text")
    with pytest.raises(pickle.UnpicklingError, match=r"notes\.txt"):
        jaxcompat.loads(file.getvalue())


def test_a_dtype_that_would_kill_numpy():
    data = written(np.save, np.zeros(1, "M8[10s]")).replace(b"[10s]", b"[s/0]")
    with pytest.raises(pickle.UnpicklingError, match="does not know"):
        jaxcompat.loads(data)
