"""Hand-made and generated files: the safe readers refuse them or read them soundly, and never die."""

import bz2
import collections
import gzip
import pickle
import pickletools
import struct
import sys

import numpy as np
import pytest

import jaxcompat
from jaxcompat.cli import main
from tests.support import PROGRAMS, python, run_code

FIRST, KEEP = pickle.BINGET + b"\0", pickle.BINPUT + b"\0" + pickle.POP
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and /proc")


def value(plain):
    return pickletools.optimize(pickle.dumps(plain, 3))[2:-1]


def call(name, *arguments):
    return "c{}\n{}\n(".format(*name.rsplit(".", 1)).encode() + b"".join(arguments) + b"tR"


def whole(body):
    return pickle.PROTO + b"\5" + body + pickle.STOP


def dtype(code, *state):
    return call("numpy.dtype", value(code), value(False), value(True)) + value(state) + pickle.BUILD


def time_unit(unit, count=1):
    return dtype("M8", 4, "<", None, None, None, -1, -1, 0, (None, (unit, count, 1, 1)))


def tree(*nodes):
    return b"cjaxlib._jax.pytree\nPyTreeDef\n)\x81" + value(list(nodes)) + pickle.BUILD


BUFFER = pickle.BYTEARRAY8 + struct.pack("<Q", 64) + bytes(64) + KEEP
ARRAY = call("numpy.ndarray", value((64,)), value("u1"), FIRST)
MALFORMED = {
    "a unit that divides by zero": time_unit(b"s/0"),
    "a unit of no length": time_unit(b"s", 0),
    "a unit with a control code": time_unit(b"\x1b[31m"),
    "emptying a buffer": BUFFER + ARRAY + FIRST + call("builtins.slice", b"N") + value(b"") + b"s0",
    "growing a buffer": BUFFER + ARRAY + FIRST + value(1) + b"a0",
    "writing to an array": BUFFER + ARRAY + value(0) + value(1) + pickle.SETITEM,
    "a second state for an array": BUFFER + ARRAY + value((1, (9,), None, False, b"")) + pickle.BUILD,
    "a second state for a dtype": time_unit(b"s")
    + value((3, ">", None, None, None, 1, 1, 63))
    + pickle.BUILD,
    "an offset": BUFFER + call("numpy.ndarray", value((64,)), value("u1"), FIRST, value(8), b"N"),
    "pointers from bytes": BUFFER + call("numpy.ndarray", value((8,)), value("O"), FIRST),
    "items of no size": call("numpy.ndarray", value((2**40,)), value("S0"), value(b"")),
    "text that is not Unicode": call("numpy.ndarray", value((1,)), value("<U1"), value(b"\xff" * 4)),
    "a tree with wrong counts": tree((0, 0, None, None, 1, 1), (4, 5, None, None, 1, 2)),
    "a hidden method": call("collections.OrderedDict") + value({"items": 1}) + pickle.BUILD,
    "a name with a control code": b"c\x1b[2J\nname\n",
}
LONG_LIST = value(list(range(20_000))) + KEEP
DEQUE = b"ccollections\ndeque\nq\x010N" + KEEP + (b"h\x01)R" + FIRST + b"a" + KEEP) * 100_000
COLLIDING = b"".join(value(index * (2**61 - 1)) for index in range(40_000))
PAST_LIMITS = {
    "a deep key": b"})" + pickle.TUPLE1 * 200_000 + b"Ns",
    "a key that deepens by steps": b"})" + KEEP + (FIRST + pickle.TUPLE1 * 50 + b"q\0Ns") * 4000,
    "a key that doubles": b"})" + KEEP + (FIRST * 2 + pickle.TUPLE2 + KEEP) * 60 + FIRST + b"Ns",
    "deep lists": b"]" * 50_000 + b"a" * 49_999,
    "deep lists, filled from the top": b"]q\0" + (FIRST + b"]q\0a0") * 50_000,
    "deep deques": DEQUE + FIRST,
    "deep deques that are dropped": DEQUE + b"N",
    "lists that double": b"]" + KEEP + (b"(" + FIRST * 2 + b"l" + KEEP) * 60 + FIRST,
    "copies of one list": LONG_LIST + b"(" + call("builtins.list", FIRST) * 50_000 + b"l",
    "copies of one string": value(bytes(1 << 20))
    + KEEP
    + b"("
    + call("builtins.bytearray", FIRST) * 9000
    + b"l",
    # These use only the opcodes that the unpickler in C is given.
    "memoized lists that double": b"(]\x94"
    + b"".join(b"]\x94(h%ch%ce" % (at, at) for at in range(60))
    + b"t",
    "a memoized key that doubles": b"}()\x94"
    + b"".join(b"h%ch%c\x86\x94" % (at, at) for at in range(60))
    + b"tNs",
    "a deep frozenset": b"(" * 50_000 + pickle.FROZENSET * 50_000,
    "a set with one hash": pickle.EMPTY_SET + b"(" + COLLIDING + pickle.ADDITEMS,
    "keys with one hash": b"(" + COLLIDING + pickle.FROZENSET,
}


@pytest.mark.parametrize("body", MALFORMED.values(), ids=MALFORMED)
def test_malformed_files(body, tmp_path, capsys):
    for weights_only in (None, True):
        with pytest.raises(pickle.UnpicklingError) as caught:
            jaxcompat.loads(whole(body), weights_only=weights_only)
    (tmp_path / "in").write_bytes(whole(body))
    for arguments in (["inspect"], ["convert"], ["convert", "--portable"]):
        main([*arguments, str(tmp_path / "in"), *[str(tmp_path / "out")] * (arguments[0] == "convert")])
        (tmp_path / "out").unlink(missing_ok=True)
    printed = "".join([str(caught.value), *capsys.readouterr()])
    assert "Traceback" not in printed and printed.replace("\n", "").isprintable()


def test_an_array_does_not_view_a_buffer_that_the_file_hands_out():
    array, buffer = jaxcompat.loads(whole(BUFFER + ARRAY + FIRST + pickle.TUPLE2), weights_only=True)
    assert not np.shares_memory(array, np.frombuffer(buffer, "u1"))


@on_linux
def test_files_past_the_limits_are_refused_within_a_cap_on_memory_and_time(tmp_path):
    files = {name: whole(body) for name, body in PAST_LIMITS.items()}
    files["compressed opcodes"] = gzip.compress(whole(b"N0" * 20_000_000 + b"N"), 9)
    zeros = bz2.compress(bytes(8 << 20)) * 512
    files["compressed zeros"] = bz2.compress(whole(pickle.BINBYTES8 + struct.pack("<Q", 4 << 30))) + zeros
    (tmp_path / "files").write_bytes(pickle.dumps(files))
    code = """
        import pickle, resource, sys, time, jaxcompat
        jaxcompat.loads(b"N.")
        used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (used + (512 << 20),) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
        for name, data in pickle.load(open(sys.argv[1], "rb")).items():
            try:
                jaxcompat.loads(data)
            except pickle.UnpicklingError as error:
                print(name, ":", "past a limit" in str(error))
    """
    assert run_code(code, tmp_path / "files").splitlines() == [f"{name} : True" for name in files]


def test_the_limits_are_above_what_real_files_need():
    deep = None
    for _ in range(300):
        deep = [deep]
    row, own = list(range(1000)), collections.deque()
    own.append(own)
    log = [{("loss", "train"): step, 0.5: "x" * 300} for step in range(20_000)]
    found = jaxcompat.loads(pickle.dumps([deep, [row] * 1000, log, own]), weights_only=True)
    assert found[:3] == [deep, [row] * 1000, log] and found[3][0] is found[3]


@on_linux
def test_generated_opcode_sequences():
    files, reads, refusals = map(
        int, python(PROGRAMS / "fuzz_readers.py", "--cases", 500).stdout.split()[:6:2]
    )
    assert files == 500 and min(reads, refusals) > files
