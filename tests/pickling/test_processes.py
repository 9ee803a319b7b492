"""Real jax.distributed jobs on 127.0.0.1, and a process pool."""

import concurrent.futures
import inspect
import multiprocessing
import socket
import subprocess
import sys

import jax
import numpy as np
import pytest

import jaxcompat
from jaxcompat import testing
from jaxcompat.cli import main
from tests.support import CPUS, GRID, PROGRAMS, environment, needs_shardings, sharded

needs_cluster = pytest.mark.skipif(
    not hasattr(jax, "make_array_from_process_local_data")
    or "coordinator_bind_address" not in inspect.signature(jax.distributed.initialize).parameters,
    reason="this JAX cannot bind a CPU cluster to 127.0.0.1",
)


def run_job(count, folder, action):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    commands = [
        [sys.executable, PROGRAMS / "cluster_worker.py", str(port), str(count), str(index), folder, action]
        for index in range(count)
    ]
    workers = [
        subprocess.Popen(command, env=environment(2), stderr=subprocess.PIPE, text=True)
        for command in commands
    ]
    try:
        errors = [worker.communicate(timeout=180)[1] for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
    assert not any(worker.returncode for worker in workers), "\n".join(errors)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folders = {count: tmp_path_factory.mktemp(f"job{count}") for count in (2, 4)}
    for count, folder in folders.items():
        run_job(count, folder, "save")
    return folders


def convert(*paths):
    return main(["convert", *map(str, paths)])


@needs_cluster
class TestCluster:
    @pytest.mark.parametrize("count", [2, 4])
    def test_the_same_topology_restores_global_arrays(self, saved, count):
        run_job(count, saved[count], "restore")

    @pytest.mark.parametrize(("writers", "readers"), [(2, 4), (4, 2)])
    def test_another_topology_is_refused(self, saved, writers, readers):
        run_job(readers, saved[writers], "foreign")

    @pytest.mark.parametrize("count", [2, 4])
    @pytest.mark.parametrize("options", [[], ["--portable"]])
    @pytest.mark.filterwarnings("ignore::jaxcompat.PlacementWarning")
    def test_one_process_joins_the_files(self, saved, count, tmp_path, options):
        assert convert(*sorted(saved[count].glob("part*"), reverse=True), tmp_path / "whole", *options) == 0
        state = jaxcompat.to_host(jaxcompat.load(tmp_path / "whole"))
        assert all(np.array_equal(state[name], GRID) for name in ("rows", "blocks", "replicated"))
        assert state["writer"] == 0 and state["keys"].ravel().tolist() == list(range(16))

    @pytest.mark.parametrize("to", [None, "host", "cpu"])
    def test_one_file_alone_is_refused(self, saved, to):
        with pytest.raises(jaxcompat.PlacementError, match=r"process 1 of 2.*jaxcompat convert"):
            jaxcompat.load(saved[2] / "part1", to=to)

    def test_a_replicated_array_is_whole_in_each_file(self, saved):
        with pytest.warns(jaxcompat.PlacementWarning):
            assert np.array_equal(jaxcompat.load(saved[2] / "replicated1"), GRID)

    @pytest.mark.parametrize(
        ("files", "message"),
        [
            ([(4, "part0"), (4, "part1"), (4, "part3")], "no file of process 2"),
            ([(2, "part0")], "no file of process 1"),
            ([(2, "part0"), (2, "later1")], "different points of the job"),
            ([(2, "part0"), (2, "later0")], "one process wrote both"),
            ([(2, "part0"), (4, "part1")], "pieces of different arrays"),
            ([(2, "part0"), (2, "replicated1")], "only one of them has it"),
            ([(2, "diverged0"), (2, "diverged1")], "copies of one block differ"),
            ([(2, "early0"), (2, "restarted1")], "obj['step'] differs"),
            ([(2, "early0"), (2, "counted1")], "obj['step'] differs"),
        ],
    )
    def test_wrong_pieces_are_refused(self, saved, tmp_path, capsys, files, message):
        assert convert(*(saved[count] / name for count, name in files), tmp_path / "whole") == 2
        assert message in capsys.readouterr().err and not (tmp_path / "whole").exists()

    def test_the_order_can_be_vouched_for(self, saved, tmp_path):
        assert convert(saved[2] / "part0", saved[2] / "later1", tmp_path / "whole", "--trust-order") == 0

    def test_differing_values_can_be_vouched_for(self, saved, tmp_path):
        assert convert(saved[2] / "restarted1", saved[2] / "early0", tmp_path / "whole", "--trust-order") == 0
        assert jaxcompat.load(tmp_path / "whole", like={"step": 0}) == {"step": 100}

    def test_a_forgotten_output_name_replaces_no_part(self, saved, capsys):
        assert convert(saved[2] / "part0", saved[2] / "part1") == 2
        assert "--force" in capsys.readouterr().err


def doubled(array):
    return array + array, array.sharding


@needs_shardings
def test_a_spawned_pool_passes_sharded_arrays_both_ways(exact_copies):
    array = sharded(spec=("y", "x"), mesh_shape=(4, 2), devices=CPUS[::-1])
    spawn = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, spawn, initializer=jaxcompat.install) as pool:
        result, seen = pool.submit(doubled, array).result(timeout=180)
    assert seen == array.sharding
    testing.assert_same(result, array + array)
