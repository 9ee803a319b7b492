"""A file gives the values that were saved, or an error."""

import bz2
import errno
import gzip
import io
import lzma
import os
import pickle
import random
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest

import jaxcompat
from jaxcompat._pickling.streams.checksum import TILE, Checksum
from jaxcompat.cli import main
from tests.support import environment, on_cpu

VALUES = np.arange(256, dtype="float32")


def sample():
    return {"w": on_cpu(VALUES), "b": on_cpu(VALUES[:2]), "host": VALUES + 1, "step": 7}


@pytest.mark.parametrize("weights_only", [False, True])
def test_no_flipped_bit_loads(weights_only):
    data = jaxcompat.dumps(sample())
    # Each bit of the first bytes, which say that there are checksums, and one bit of every other byte.
    for bit in [*range(400), *range(400, len(data) * 8, 7)]:
        changed = bytearray(data)
        changed[bit // 8] ^= 1 << bit % 8
        with pytest.raises(pickle.UnpicklingError):
            jaxcompat.loads(changed, weights_only=weights_only)


def test_no_zeroed_page_loads_or_converts(tmp_path, capsys):
    state = [on_cpu(np.ones(8192, "float32")), np.ones(2048), list(range(3000))]
    data = jaxcompat.dumps(state)
    for start in range(0, len(data), 4096):
        (tmp_path / "in").write_bytes((data[:start] + bytes(4096) + data[start + 4096 :])[: len(data)])
        for options in ({}, {"like": state}, {"to": "host"}):
            with pytest.raises(pickle.UnpicklingError, match="damaged"):
                jaxcompat.load(tmp_path / "in", **options)
        assert main(["convert", str(tmp_path / "in"), str(tmp_path / "out")]) == 2
        assert "damaged" in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.parametrize("dtype", ["float32", "float16"], ids=["as-saved", "cast"])
def test_damage_in_an_array_that_is_read_in_steps(dtype):
    data = bytearray(jaxcompat.dumps(on_cpu(np.ones(3 << 20, "float32"))))
    data[len(data) // 2] ^= 1
    with pytest.raises(pickle.UnpicklingError, match="checksum"):
        jaxcompat.loads(data, like=np.zeros(3 << 20, dtype))


def checksum_of(*parts):
    result = Checksum()
    for part in parts:
        result.add(part)
    return result.value()


@pytest.mark.parametrize("seed", range(5))
def test_the_checksum_is_as_documented_however_the_data_is_split(seed):
    chance = random.Random(seed)
    data = chance.randbytes(chance.choice([0, 1, 6]) * TILE + chance.randrange(TILE))
    digest, whole = b"", len(data) // TILE * TILE
    for start in range(0, whole, TILE):
        rows = list(struct.iter_unpack("<509Q", data[start : start + TILE]))
        digest += b"".join(struct.pack("<Q", sum(line) % 2**64) for line in (*zip(*rows), *rows))
    cuts = [0, *sorted(chance.randrange(len(data)) for _ in range(3)), len(data)]
    parts = [data[start:end] for start, end in zip(cuts, cuts[1:])]
    assert checksum_of(data) == checksum_of(*parts) == zlib.crc32(digest + data[whole:])


@pytest.mark.parametrize("values", [np.full(1 << 16, 2.0), np.full(1 << 16, -0.0), np.arange(1 << 16)])
def test_pages_that_are_zeroed_or_change_places(values):
    data = values.tobytes()
    for pages in (1, 2, 4, 16, 64):
        size = 4096 * pages
        assert checksum_of(data[:size], bytes(size), data[2 * size :]) != checksum_of(data)
        swapped = data[size : 2 * size] + data[:size] + data[2 * size :]
        assert swapped == data or checksum_of(swapped) != checksum_of(data)


def test_the_halves_of_two_files_do_not_pass_for_one():
    first, second = (jaxcompat.dumps({"w": on_cpu(VALUES + step), "step": step}) for step in (1, 2))
    cut = first.index(b"\x80\x05\x95") - 20
    with pytest.raises(pickle.UnpicklingError, match="checksum"):
        jaxcompat.loads(first[:cut] + second[cut:])


def test_a_newer_container_is_named():
    data = jaxcompat.dumps(1).replace(b"0K\x020", b"0K\x030", 1)
    with pytest.raises(pickle.UnpicklingError, match=r"format version 3.*Upgrade"):
        jaxcompat.loads(data)


@pytest.mark.parametrize("module", [gzip, bz2, lzma], ids=lambda module: module.__name__)
class TestCompressed:
    @pytest.mark.parametrize("dumps", [pickle.dumps, jaxcompat.dumps], ids=["stock", "ours"])
    @pytest.mark.parametrize(
        "options", [{}, {"weights_only": True}, {"like": sample()}, {"to": lambda _: None}]
    )
    def test_it_is_read_whatever_its_name(self, module, dumps, options):
        packed = module.compress(dumps(sample()))
        for file in (io.BytesIO(packed), module.open(io.BytesIO(packed)), Trickle(packed)):
            state = jaxcompat.load(file, **options)
            assert np.array_equal(state["w"], VALUES) and np.array_equal(state["host"], VALUES + 1)

    def test_it_is_read_to_its_own_check(self, module):
        packed = bytearray(module.compress(pickle.dumps(VALUES) + bytes(100_000)))
        packed[-5] ^= 1
        with pytest.raises(pickle.UnpicklingError, match="damaged"):
            jaxcompat.loads(packed)

    def test_arrays_that_are_wanted_out_of_order(self, module, tmp_path):
        arrays = [VALUES + index for index in range(8)]
        # Pickle numbers the arrays in the first list, and that one is dropped.
        data = pickle.dumps((arrays, arrays[::-1]), 3)[:-4] + pickle.TUPLE2 + b"q\xff0"
        data = b"\x80\x03c_operator\ngetitem\n" + data[2:] + b"h\xffK\x01\x86R."
        (tmp_path / "in").write_bytes(module.compress(data))
        assert main(["convert", str(tmp_path / "in"), str(tmp_path / "out")]) == 0
        assert np.array_equal(jaxcompat.load(tmp_path / "out"), arrays[::-1])


class Trickle(io.RawIOBase):
    """A stream that cannot seek, and moves a few bytes at a time."""

    def __init__(self, data=b""):
        self.data = io.BytesIO(data)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[:100])

    def write(self, data):
        return self.data.write(data[:100])


class ShortWriter:
    def __init__(self):
        self.data = io.BytesIO()

    def write(self, data):
        return self.data.write(data[:100])


@pytest.mark.parametrize("stream", [Trickle, ShortWriter])
def test_streams_that_write_and_read_short(stream):
    written = stream()
    jaxcompat.dump(sample(), written)
    jaxcompat.dump("next", written)
    source = Trickle(written.data.getvalue())
    assert np.array_equal(jaxcompat.load(source)["w"], VALUES) and jaxcompat.load(source) == "next"


@pytest.mark.skipif(not os.path.exists("/dev/stdout"), reason="needs /dev/stdout")
def test_standard_output_is_written_to_where_it_stands(tmp_path):
    code = "import jaxcompat; print('log', end=''); [jaxcompat.dump(n, '/dev/stdout') for n in (1, 2)]"
    with open(tmp_path / "out", "w+b") as out:
        subprocess.run([sys.executable, "-c", code], stdout=out, env=environment(1), check=True)
        out.seek(0)
        assert (out.read(3), pickle.load(out), jaxcompat.load(out)) == (b"log", 1, 2)


@pytest.mark.parametrize("sync", [True, False])
def test_data_is_synced_before_its_name_and_the_name_after(tmp_path, monkeypatch, sync):
    path, real, seen = tmp_path / "state", os.fsync, []

    def fsync(descriptor):
        real(descriptor)
        is_folder = os.path.samestat(os.fstat(descriptor), tmp_path.stat())
        seen.append(("folder" if is_folder else os.fstat(descriptor).st_size, path.exists()))

    monkeypatch.setattr(os, "fsync", fsync)
    jaxcompat.dump(sample(), path, **({} if sync else {"sync": False}))
    assert seen == ([(path.stat().st_size, False), ("folder", True)] if sync else [])


def test_a_failed_sync_leaves_the_old_file(tmp_path, monkeypatch):
    def fsync(descriptor):
        raise OSError(errno.EIO, "lost")

    jaxcompat.dump("old", tmp_path / "state")
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="lost"):
        jaxcompat.dump("new", tmp_path / "state")
    assert jaxcompat.load(tmp_path / "state") == "old" and os.listdir(tmp_path) == ["state"]


@pytest.mark.parametrize(
    "wrap", [np.asarray, lambda array: bytearray(array.data)], ids=["array", "bytearray"]
)
def test_a_buffer_that_changes_while_it_is_written(wrap):
    buffer = wrap(np.zeros(3 << 20, "uint8"))

    class Interrupted(io.BytesIO):
        def write(self, data):
            for at in (0, 1 << 20, -1):
                buffer[at] += 1
            return super().write(data)

    jaxcompat.dump(buffer, file := Interrupted())
    assert len(jaxcompat.loads(file.getvalue())) == len(buffer)
