"""Damaged data and unusable arrays give the documented errors, and nothing is lost."""

import gzip
import io
import os
import pickle
import random
import stat
import struct
import tracemalloc
import warnings

import jax
import numpy as np
import pytest

import jaxcompat
from jaxcompat._jax import keys
from tests.support import CPUS, DATA, GRID, forge, on_cpu, record_of, sharded

SEEDS = int(os.environ.get("JAXCOMPAT_FUZZ_CASES", 1500))
both_readers = pytest.mark.parametrize("weights_only", [None, False, True])


class Model:
    def __init__(self, weights):
        self.weights = weights


def sample_state():
    state = {
        "w": on_cpu(GRID[:2]),
        "pmap": jax.pmap(lambda x: x, devices=CPUS[:2])(GRID[:2]),
        "host": GRID[0],
        "at": CPUS[1],
    }
    if keys.SUPPORTED:
        state.update(mesh=sharded(GRID[:2], mesh_shape=(2, 2)), key=jax.random.key(1))
        state["sharding"] = state["mesh"].sharding
    return state


@pytest.mark.parametrize("send", [jaxcompat.dumps, jaxcompat.to_host, jaxcompat.to_device])
def test_a_deleted_array_is_named(send):
    gone = on_cpu()
    gone.delete()
    with pytest.raises(RuntimeError, match=r"\['opt'\]\[1\] has been deleted"):
        send({"opt": (on_cpu(), gone)})


@pytest.mark.parametrize("send", [jaxcompat.dumps, jaxcompat.to_host])
def test_a_tracer_is_named(send):
    with pytest.raises(TypeError, match=r"\['loss'\] is a tracer"):
        jax.jit(lambda x: send({"loss": x}))(1.0)


def test_a_leaf_inside_an_object_is_named():
    gone = on_cpu()
    gone.delete()
    with pytest.raises(RuntimeError, match=r"obj\[0\]\.weights\['w'\]"):
        jaxcompat.dumps([Model({"w": gone})])


@both_readers
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_truncation(weights_only, pack):
    data = pack(jaxcompat.dumps(sample_state()))
    for size in range(len(data)):
        with pytest.raises(pickle.UnpicklingError):
            jaxcompat.loads(data[:size], weights_only=weights_only)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("data", "reader"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull"),
        (struct.pack("<Q", 56) + b'{"w":{"dtype":"F32","shape":[0],"data_offsets":[0,0]}}  ', "safetensors"),
        (b"\x81\xa6params\x80", "flax.serialization"),
        (b"PK\x03\x04" + bytes(26) + b"archive/data.pkl", "torch.load"),
        (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "torch.load"),
        (b'{"json": 1}', "json.load"),
        (b"<!DOCTYPE html>", "web page"),
    ],
)
def test_other_formats_are_named_with_what_reads_them(pack, data, reader):
    with pytest.raises(pickle.UnpicklingError, match=f"not a pickle.*{reader}"):
        jaxcompat.loads(pack(data))


@both_readers
@pytest.mark.parametrize("wrap", [io.BytesIO, lambda data: io.BytesIO(gzip.compress(data))])
@pytest.mark.parametrize("opcode", [pickle.BINBYTES8, pickle.BYTEARRAY8, pickle.BINUNICODE8, pickle.FRAME])
@pytest.mark.parametrize("before", [b"", b"cjaxcompat\n_restore\nNN"])
def test_a_size_without_data_allocates_nothing(weights_only, wrap, opcode, before):
    file = wrap(b"\x80\x05" + before + opcode + struct.pack("<Q", 8 << 30) + b"short.")
    tracemalloc.start()
    with pytest.raises(pickle.UnpicklingError, match="truncated"):
        jaxcompat.load(file, weights_only=weights_only)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20


@pytest.mark.parametrize("load", [pickle.loads, jaxcompat.loads])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "format version 3.*Upgrade jaxcompat"),
        ({"version": None}, "no format version"),
        ({"dtype": "float64"}, "needs 512 bytes"),
        ({"dtype": "object"}, "not a dtype"),
        ({"shape": (1 << 20, 1 << 20), "block_shape": (1 << 20, 1 << 20)}, "needs 4398046511104 bytes"),
        ({"shape": (1 << 20, 8)}, "blocks .* are missing"),
        ({"shape": (-8, 8)}, "bad field 'shape'"),
        ({"offsets": ((1, 0),)}, "no block can start"),
        ({"colour": "red"}, "bad field 'colour'"),
        ({"placement": {"kind": "named", "platform": "cpu", "device_ids": (0, 0)}}, "do not fill"),
    ],
)
def test_inconsistent_records(load, change, message):
    fields, payloads = record_of(on_cpu())
    with pytest.raises(pickle.UnpicklingError, match=message):
        load(pickle.dumps(forge({**fields, **change}, payloads)))


def only_documented_errors(load):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            load()
        except (pickle.UnpicklingError, jaxcompat.PlacementError):
            return 1
    return 0


def test_fuzzed_bytes():
    stock = [
        (DATA / "stock_pickles" / f"jax-0.4.30-{name}.pkl").read_bytes()
        for name in ("key", "bfloat16", "params")
    ]
    with jaxcompat.install():
        originals = [pickle.dumps(sample_state()), jaxcompat.dumps(sample_state(), portable=True), *stock]
    refused = 0
    for seed in range(SEEDS):
        chance = random.Random(seed)
        data = bytearray(chance.choice(originals))
        for _ in range(chance.choice([1, 1, 2, 5])):
            at = chance.randrange(len(data))
            data[at : at + chance.choice([0, 1, 1, 1, 4])] = chance.randbytes(chance.choice([0, 1, 1, 1, 4]))
        refused += only_documented_errors(lambda data=data: jaxcompat.loads(data, weights_only=True))
    assert SEEDS / 2 < refused < SEEDS


def test_fuzzed_records():
    arrays = [value for value in sample_state().values() if isinstance(value, jaxcompat.DeviceArray)]
    originals = [record_of(array) for array in arrays]
    junk = [
        None,
        0,
        1,
        -1,
        2**61,
        True,
        1.5,
        "",
        "x",
        "y",
        "gpu",
        "uint32",
        "int4",
        "int2",
        "float6_e2m3fn",
        "rbg",
    ]
    junk += [
        "pmap",
        "gspmd",
        "positional",
        "named",
        "single",
        "default",
        "mesh",
        "sharding",
        "spec",
        "device",
    ]
    junk += [
        (),
        (0,),
        (1,),
        (2,),
        (0, 1),
        (2, 8),
        (1, 8),
        (2, 2),
        (0, 2**40),
        ("x",),
        ("y", "x"),
        (("x", "y"),),
        ((0, 0),),
    ]
    junk += [("Manual", "Explicit"), ("Explicit",), ("axis0",), (None, "axis0"), [], {}, b"", "pinned_host"]
    extra = ["unstacked", "assignment", "axis_types", "reduced", "unreduced", "memory_kind"]
    refused = 0
    for seed in range(SEEDS):
        chance = random.Random(seed)
        fields, payloads = chance.choice(originals)
        fields = {**fields, "placement": dict(fields["placement"])}
        targets = [(fields, ["key_impl", "weak_type", "origin"]), (fields["placement"], extra)]
        for _ in range(chance.choice([1, 1, 2, 3])):
            target, more = chance.choice(targets)
            target[chance.choice([*target, *more])] = chance.choice(junk)
        data = pickle.dumps(forge(fields, payloads))
        refused += only_documented_errors(lambda data=data: pickle.loads(data))
    assert SEEDS / 2 < refused < SEEDS


def test_a_failed_dump_leaves_the_old_file(tmp_path):
    path = tmp_path / "state"
    jaxcompat.dump(on_cpu(), path)
    with pytest.raises((pickle.PicklingError, AttributeError)):
        jaxcompat.dump([on_cpu(np.ones(1 << 20, "float32")), lambda: None], path)
    assert np.array_equal(jaxcompat.load(path), GRID) and os.listdir(tmp_path) == ["state"]


@pytest.mark.parametrize("unnamed_files", [True, False])
def test_a_dump_keeps_the_mode_and_follows_a_link(tmp_path, monkeypatch, unnamed_files):
    if not unnamed_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (tmp_path / "real").write_bytes(b"old")
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "link").symlink_to("real")
    jaxcompat.dump(7, tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and jaxcompat.load(tmp_path / "real") == 7
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o640


@pytest.mark.parametrize(
    "change",
    [{"shape": (4, 8)}, {"shape": (9,), "block_shape": (9,), "offsets": ((0,),)}, {"offsets": ((1, 0),)}],
)
def test_an_inconsistent_record_that_follows_a_sound_one(change):
    fields, payloads = record_of(on_cpu())
    data = pickle.dumps([forge(fields, payloads), forge({**fields, **change}, payloads)], 5)
    with pytest.raises(pickle.UnpicklingError, match="damaged"):
        jaxcompat.loads(data)
