"""Feed generated opcode sequences to a safe load, inspect and convert, under a cap on memory and time.

    fuzz_readers.py [--seed FIRST] (--cases COUNT | --seconds LENGTH)

Each may return or refuse. Any other error, a crash, a slow case or a control code in the output fails.
"""

import argparse
import collections
import contextlib
import dataclasses
import enum
import faulthandler
import gzip
import io
import itertools
import pickle
import pickletools
import random
import resource
import signal
import struct
import sys
import tempfile
import time
import warnings
from pathlib import Path

import jax
import numpy as np

import jaxcompat
from jaxcompat._base import paths
from jaxcompat.cli import convert, inspect

MEMORY_CAP = 1 << 30
SECONDS_FOR_A_CASE = 20
Pair = collections.namedtuple("Pair", "left right")
Colour = enum.Enum("Colour", "RED GREEN")


class Settings:
    pass


@dataclasses.dataclass(frozen=True)
class Layer:
    w: object = None


NAMES = """
    builtins:list builtins:tuple builtins:dict builtins:set builtins:frozenset builtins:bytes
    builtins:bytearray builtins:slice builtins:range builtins:int builtins:float builtins:complex
    builtins:object builtins:getattr builtins:str builtins:eval collections:OrderedDict collections:deque
    collections:defaultdict _codecs:encode _operator:getitem pkgutil:resolve_name copyreg:_reconstructor
    copyreg:__newobj__ copyreg:__newobj_ex__ numpy:ndarray numpy:dtype numpy:float32 numpy:int8 numpy:bool_
    numpy.core.multiarray:_reconstruct numpy.core.multiarray:scalar numpy._core.numeric:_frombuffer
    ml_dtypes:bfloat16 jax.numpy:float32 dill._dill:_create_array dill._dill:_load_type jaxcompat:_restore
    jax._src.array:_reconstruct_array jax._src.prng:PRNGKeyArray jax._src.prng:PRNGImpl
    jax._src.prng:threefry_split jax:ShapeDtypeStruct jax._src.literals:TypedNdArray
    jax._src.literals:TypedInt jaxlib._jax.pytree:PyTreeDef jax._src.tree_util:default_registry
    __main__:Layer types:SimpleNamespace collections:Counter functools:partial jax.nn:gelu datetime:date
    fractions:Fraction random:Random numpy.random._pickle:__bit_generator_ctor numpy.ma:MaskedArray
    __main__:Pair __main__:Colour __main__:Settings some\x1b[31m.where:Else
""".split()  # noqa: SIM905
ATOMS = [
    *(
        None,
        True,
        False,
        0,
        1,
        2,
        3,
        4,
        6,
        8,
        64,
        -1,
        255,
        2**31,
        2**61 - 1,
        2**64,
        -(2**63),
        1.5,
        float("nan"),
    ),
    *(
        "",
        "<",
        ">",
        "|",
        "C",
        "F",
        "K",
        "f4",
        "i8",
        "u1",
        "b1",
        "c16",
        "O8",
        "V8",
        "V0",
        "U2",
        "S0",
        "M8",
        "m8",
    ),
    *(
        "<f4",
        "M8[0s]",
        "f4,f4",
        "latin1",
        "shape",
        "dtype",
        "val",
        "list",
        "RED",
        "items",
        "__class__",
        "\x1b[2J",
    ),
    *("builtins:set", "uint32", "threefry2x32", "_impl", "_base_array", "stub_state", "\udc80"),
    *(b"", b"s", b"s/0", b"generic", b"\xff" * 4, b"\xff" * 8, bytes(16), b"\7" * 2048, bytearray(8)),
    *(bytearray(2048), (), (0,), (2,), (512,), (2, 0), (2**40, 0), (1,) * 70, (-1,), (1, 0)),
]
FILLERS = [pickle.APPEND, pickle.BUILD, pickle.REDUCE, pickle.NEWOBJ, pickle.POP, pickle.TUPLE2]
GATHERERS = [pickle.APPENDS, pickle.SETITEMS, pickle.ADDITEMS, pickle.POP_MARK]
MAKERS = [pickle.TUPLE, pickle.TUPLE, pickle.LIST, pickle.DICT, pickle.FROZENSET, pickle.OBJ]
PLAIN_OPCODES = [opcode.code.encode("latin1") for opcode in pickletools.opcodes if opcode.arg is None]


def opcodes_of(value, protocol=3):
    """The separate opcodes that make a value."""
    data = pickle.dumps(value, protocol)
    found = list(pickletools.genops(data))
    ends = [position for _, _, position in found[1:]]
    skipped = ("PROTO", "FRAME")
    return [data[start:end] for (opcode, _, start), end in zip(found, ends) if opcode.name not in skipped]


def sound_pickles():
    settings = Settings()
    settings.scale, settings.owner = np.ones(300, "f4"), settings
    grid = np.arange(24.0).reshape(2, 3, 4)
    values = [
        *(grid, grid.T, grid.transpose(1, 0, 2), np.array(["ab"]), np.array([1], "M8[2s]"), np.float32(2)),
        *(np.array([None, [1]], object), np.zeros(2, [("a", "i2", (2,)), ("b", "U1")]), np.str_("a")),
        *(collections.OrderedDict(a=1), collections.defaultdict(list, a=[1]), collections.deque([1], 3)),
        *(
            {(1, 2): {Colour.RED}},
            Pair(1, grid),
            settings,
            slice(1, 2),
            jax.ShapeDtypeStruct((2,), grid.dtype),
        ),
        {"w": jax.numpy.ones(512)},
    ]
    found = [opcodes_of(value, protocol) for value in values for protocol in (2, 5)]
    with jaxcompat.install():
        found += [opcodes_of({"w": jax.numpy.ones(512)}), opcodes_of(jax.devices()[0])]
    for make in (lambda: jax.random.key(0), lambda: jax.tree_util.tree_structure({"a": [1, Pair(1, None)]})):
        with contextlib.suppress(AttributeError, TypeError, pickle.PicklingError):  # this JAX cannot
            found.append(opcodes_of(make()))
    return found


ATOM_OPCODES = [
    pickletools.optimize(pickle.dumps(atom, 3))[2:-1] for atom in ATOMS if type(atom) is not bytearray
]
ATOM_OPCODES += [pickle.BYTEARRAY8 + struct.pack("<Q", size) + bytes(size) for size in (8, 2048)]
SOUND = sound_pickles()
STATE = {
    "w": jax.numpy.ones(2),
    "log": [{"step": 1, "at": (1, 2)}, {3}, Colour.RED],
    "layer": Layer(Pair(np.ones(2), collections.Counter("a"))),
    "generator": np.random.default_rng(0),
}


def as_written(data):
    """The opcodes of a pickle, or of the one in a container, with their memo and without frames."""
    found = list(pickletools.genops(data))
    start = max(index for index, (opcode, _, _) in enumerate(found) if opcode.name == "PROTO")
    return [data[at:end] for (opcode, _, at), (_, _, end) in zip(found, found[1:]) if opcode.name != "FRAME"][
        start + 1 :
    ]


# Changing these keeps to the opcodes that the unpickler in C is given. The container's token comes first.
WRITTEN = [
    as_written(pickle.dumps(STATE, 5)),
    *([b"(}\x94", *as_written(jaxcompat.dumps(STATE, leaves_only=only)), b"t"] for only in (False, True)),
]


def value_of(text):
    return pickle.SHORT_BINUNICODE + bytes([len(text)]) + text.encode()


class Generator:
    def __init__(self, seed):
        self.chance, self.stored = random.Random(seed), 0

    def name(self):
        return "c{}\n{}\n".format(*self.chance.choice(NAMES).split(":")).encode()

    def values(self, depth):
        return b"".join(self.value(depth - 1) for _ in range(self.chance.choice([0, 1, 1, 2, 2, 3, 4, 5])))

    def value(self, depth):
        """Opcodes that leave one more value on the stack, if the reader takes them."""
        pick, kind = self.chance.choice, self.chance.randrange(12 if depth > 0 else 5)
        if kind < 3:
            return pick(ATOM_OPCODES)
        if kind == 3:
            return pickle.BINGET + bytes([255 - self.chance.randrange(self.stored)]) if self.stored else b"]"
        if kind == 4:
            made = pick([self.name(), pickle.EMPTY_LIST, pickle.EMPTY_DICT, pickle.EMPTY_SET])
        elif kind < 7:
            made = (
                pickle.MARK + self.values(depth) + pick(MAKERS[:2] if self.chance.random() < 0.6 else MAKERS)
            )
        elif kind < 9:
            made = self.name() + pickle.MARK + self.values(depth) + pickle.TUPLE + pick(FILLERS[2:4])
        elif kind == 9:
            made = b"".join(pick(SOUND))
        elif kind == 10:
            made = self.value(depth - 1) + self.value(depth - 1) + pick(FILLERS)
        else:
            made = self.value(depth - 1) + pickle.MARK + self.values(depth) + pick(GATHERERS)
        if self.stored < 50:
            made, self.stored = made + pickle.BINPUT + bytes([255 - self.stored]), self.stored + 1
        return made

    def changed(self):
        """A sound pickle in which some values are others."""
        opcodes = list(self.chance.choice(SOUND))
        for _ in range(self.chance.choice([1, 1, 1, 2, 3])):
            at, kind = self.chance.randrange(len(opcodes)), self.chance.randrange(8)
            if kind < 6:
                opcodes[at] += pickle.POP + self.value(self.chance.choice([0, 0, 0, 2]))
            else:
                opcodes[at] = opcodes[at] + self.chance.choice(PLAIN_OPCODES) if kind == 6 else b""
        return b"".join(opcodes)

    def rewritten(self):
        """What today's pickler wrote, with some values swapped for others."""
        opcodes = list(self.chance.choice(WRITTEN))
        values = [at for at, opcode in enumerate(opcodes) if opcode[:1] in b"hKMJN\x8cC\x88\x89)]}"]
        for at in self.chance.sample(values, self.chance.choice([1, 1, 2])):
            earlier = pickle.BINGET + bytes([self.chance.randrange(min(at // 3 + 1, 256))])
            opcodes[at] = self.chance.choice([earlier, self.chance.choice(ATOM_OPCODES)])
        body = b"".join(opcodes)
        if body.startswith(b"(}"):  # take the state from behind the token
            body = value_of("_operator") + value_of("getitem") + pickle.STACK_GLOBAL + body + b"K\x01\x86R"
        return body

    def repeated(self):
        """One step many times over, which nests, shares or copies without end."""
        last, keep = pickle.BINGET + b"\0", pickle.BINPUT + b"\0" + pickle.POP
        inner = pickle.MARK + last * self.chance.choice([1, 2]) + self.chance.choice(MAKERS[:5])
        call = self.name() + self.chance.choice([inner, last]) + pickle.TUPLE1 + pickle.REDUCE
        step = self.chance.choice([inner, call]) + keep
        use = self.chance.choice([last, b"}" + last + b"Ns", b"(" + last + pickle.FROZENSET, b"N"])
        return self.value(1) + keep + step * self.chance.choice([40, 40, 1200, 5000]) + use

    def file(self):
        kind = self.chance.randrange(200)
        body = self.repeated() if kind < 3 else self.changed() if kind < 120 else self.value(4)
        if self.chance.random() < 0.4:
            return pickle.PROTO + b"\5" + self.rewritten() + pickle.STOP
        body += pickle.STOP
        if self.chance.random() < 0.3:
            body = pickle.FRAME + struct.pack("<Q", len(body)) + body
        data = pickle.PROTO + bytes([self.chance.choice([2, 5, 5])]) + body
        return gzip.compress(data) if self.chance.random() < 0.05 else data


class OnlyNumPy(pickle.Unpickler):
    def find_class(self, module, name):
        assert module in ("numpy", "builtins", "collections", "_operator"), f"{module}.{name} is not portable"
        return super().find_class(module, name)


def use(value):
    """Touches all memory of every array, which shows one that was freed or is out of bounds."""
    for _, node in paths.walk(value, ""):
        if isinstance(node, (np.ndarray, jaxcompat.DeviceArray)) and not str(node.dtype).startswith("key"):
            np.asarray(node).copy()


def routes(data, folder):
    source, out = folder / "in", folder / "out"
    source.write_bytes(data)
    like = {"w": np.zeros(512, "f2")}

    def converted(portable):
        convert.execute(
            argparse.Namespace(files=[source], out=out, portable=portable, trust_order=False, force=True)
        )
        if portable:
            use(OnlyNumPy(io.BytesIO(out.read_bytes())).load())
        out.unlink()

    yield lambda: use(jaxcompat.loads(data))
    yield lambda: use(jaxcompat.loads(data, like={**STATE, "log": []} if b"layer" in data else [None]))
    yield lambda: use(jaxcompat.loads(data, weights_only=True))
    yield lambda: use(
        jaxcompat.loads(data, weights_only=True, allow=[Pair, Colour, Settings], on_unknown="stub")
    )
    yield lambda: use(jaxcompat.loads(data, weights_only=True, like=like))
    yield lambda: inspect.execute(argparse.Namespace(file=source, output_format="text"))
    yield lambda: converted(False)
    yield lambda: converted(True)


def run_case(seed, folder):
    """How many of the routes read the file."""
    read = 0
    for route in routes(Generator(seed).file(), folder):
        output = io.StringIO()
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            try:
                route()
                read += 1
            except (pickle.UnpicklingError, ValueError) as error:
                documented = (
                    "The file does not fit",
                    "like",
                    "The data is nested",
                    "What the file has",
                    "[",
                    ".",
                )
                is_known = isinstance(error, (pickle.UnpicklingError, jaxcompat.PlacementError))
                if not is_known and not str(error).startswith(documented):
                    raise
                print(error)
        assert output.getvalue().replace("\n", "").isprintable(), ascii(output.getvalue()[:500])
    return read


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=sys.maxsize)
    parser.add_argument("--seconds", type=float, default=float("inf"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    faulthandler.enable()
    # Processor time, so that a busy machine fails nothing. The signal ends the process, even inside C.
    faulthandler.register(signal.SIGPROF, chain=True)
    jaxcompat.loads(
        jaxcompat.dumps(jax.numpy.ones(1 << 20))
    )  # starts JAX's threads, whose stacks count as data
    used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_DATA, (used + MEMORY_CAP,) * 2)
    deadline, cases, read, slowest = time.monotonic() + options.seconds, 0, 0, 0.0
    with tempfile.TemporaryDirectory() as folder:
        for seed in itertools.islice(itertools.count(options.seed), options.cases):
            if time.monotonic() > deadline:
                break
            Path(folder, "seed").write_text(str(seed))  # a crash leaves the folder behind
            signal.setitimer(signal.ITIMER_PROF, SECONDS_FOR_A_CASE)
            start = time.process_time()
            try:
                cases, read = cases + 1, read + run_case(seed, Path(folder))
            except BaseException:
                print(f"Seed {seed} failed.", file=sys.stderr)
                raise
            slowest = max(slowest, time.process_time() - start)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{cases} files, {read} reads, {8 * cases - read} refusals; the slowest file took {slowest:.1f} s")


if __name__ == "__main__":
    main()
