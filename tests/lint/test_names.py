"""Removed names, keywords and options: what is reported, what is a guard, and what each fix writes."""

import re

import pytest

from tests.lint.support import PRELUDE, fix, lint, marked

RELEASE = "0.12.1"

REPORTED = [
    "from jax.experimental import host_callback  # JC301",
    "from jax._src.prng import PRNGKeyArray  # JC301",
    "import jax.experimental.optix  # JC301",
    "from jax.experimental.stax import *  # JC301\nDense(1)  # JC301",
    "def f(x: 'jnp.DeviceArray'): ...  # JC301",
    "xp = jnp\nxp.product  # JC301",
    "getattr(jax, 'tree_map')  # JC301",
    "import importlib\nimportlib.import_module('jax.linear_util')  # JC301",
    "jax.config.jax_array  # JC301",
    "jax.pmap(abs, global_arg_shapes=None)  # JC305",
    "import functools\n@functools.partial(jax.remat, concrete=True)  # JC305\ndef f(): ...",
    "jax.config.update('jax_omnistaging', True)  # JC306",
    "from jax import config\nconfig.read('jax_array')  # JC306",
    # These look like guards, and are none.
    "try:\n    print(jax.tree_map(abs, [1]))  # JC301\nexcept Exception:\n    pass",
    "try:\n    print(jax.tree_map(abs, [1]))  # JC301\nexcept ImportError:\n    pass",
    "try:\n    from jax import tree_map  # JC301\nexcept ImportError:\n    raise SystemExit",
    "try:\n    from jax import tree_map  # JC301\nexcept ModuleNotFoundError:\n    pass",
    "try:\n    open('a')\nexcept ImportError:\n    jax.tree_map  # JC301",
    "if conversion:\n    jax.tree_map  # JC301",
    "if np.__version__ < '2':\n    jax.tree_map  # JC301",
    "if hasattr(jax, 'jit'):\n    jax.tree_map  # JC301",
    "if jax.__version_info__ >= (0, 4):\n    jax.tree_map  # JC301",
    "assert jax.__version_info__ < (0, 4)\njax.tree_map  # JC301",
    "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from jax.random import KeyArray  # JC301",
]
GUARDED = [
    "try:\n    from jax import linear_util as lu\nexcept Exception:\n    lu = None\nlu and lu.wrap_init",
    "try:\n    from jax.extend import core\nexcept ImportError:\n    from jax import core\ncore.Primitive",
    "try:\n    kind = jnp.DeviceArray\nexcept:\n    kind = jax.Array",
    "import contextlib\nwith contextlib.suppress(AttributeError):\n    print(jax.tree_map)",
    "from packaging.version import parse\nif parse(jax.__version__) < parse('0.4.1'):\n    jax.tree_map",
    "from importlib.metadata import version\nif version('jax').startswith('0.3'):\n    jax.tree_map",
    "def is_old():\n    return jax.__version_info__ < (0, 6)\nmapped = is_old() and jax.tree_map",
    "if not hasattr(jax, 'tree'):\n    jax.tree_map",
    "if 'tree_map' in dir(jax):\n    jax.tree_map",
    "try:\n    import jax.tree\n    ok = True\nexcept ImportError:\n    ok = False\nok or jax.tree_map",
    "try:\n    jnp.clip(1, a_min=0)\nexcept TypeError:\n    jnp.clip(1, min=0)",
    "jax.tree_map = jax.tree.map\njax.tree_map(abs, [1])",
    "def f(jax):\n    return jax.tree_map",
    "np.clip(1, a_min=0, a_max=1), jax.config.update('jax_option_of_my_own', 1)",
]


@pytest.mark.parametrize("code", REPORTED + GUARDED)
def test_exactly_the_marked_lines_are_reported(code):
    program = f"{PRELUDE}{code}\n"
    assert {(each.location.line, each.code) for each in lint(program, release=RELEASE)} == marked(program)


def test_a_name_is_judged_by_the_release():
    code = "import jax\njax.tree_map\njax.set_mesh\n"
    assert [each.message for each in lint(code, release="0.4.30")] == [
        "jax.set_mesh needs JAX 0.7.1 or later."
    ]
    assert [each.location.line for each in lint(code, release=RELEASE)] == [2]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("jax.random.shuffle", ["JAX 0.4.", "use jax.random.permutation", "layer restores it"]),
        ("jax.experimental.callback", ["use jax.experimental.checkify", "layer cannot restore it"]),
    ],
)
def test_a_message_names_the_replacement_and_what_the_compatibility_layer_does(code, words):
    (finding,) = lint(PRELUDE + code, release=RELEASE)
    assert [word for word in words if word not in finding.message] == []


SAFE = [
    ("jnp.product(x), -jnp.NINF", "jnp.prod(x), -(-jnp.inf)"),
    ("jnp.clip(x, a_max=1)", "jnp.clip(x, max=1)"),
    (
        "from typing import Union\nA = Union[int, jnp.DeviceArray]\nx: A",
        "from typing import Union\nA = Union[int, jax.Array]\nx: A",
    ),
    ("x.clip(a_min=0)", "x.clip(min=0)"),
    ("jnp.where(c, y=0, x=a)", "jnp.where(c, a, 0)"),
    ("jax.pmap(f, global_arg_shapes=None, axis_name='i')", "jax.pmap(f, axis_name='i')"),
    ("jax.random.shuffle(key, x=v, axis=1)", "jax.random.permutation(key, v, axis=1, independent=True)"),
    (
        "jax.ops.index_add(a, i, jax.ops.index_min(b, j, 2))",
        "jnp.asarray(a).at[i].add(jnp.asarray(b).at[j].min(2))",
    ),
    ("def f(x: jnp.DeviceArray): ...", "def f(x: jax.Array): ..."),
    (
        "isinstance(x, (np.ndarray, jnp.DeviceArray))",
        "isinstance(x, (np.ndarray, jax.Array)) and not isinstance(x, jax.core.Tracer)",
    ),
    ("isinstance(x, (jnp.DeviceArray, jax.core.Tracer))", "isinstance(x, (jax.Array, jax.core.Tracer))"),
    (
        "from jax.core import Primitive, Tracer, Var as V",
        "from jax.extend.core import Primitive, Var as V\nfrom jax.core import Tracer",
    ),
    (
        "from jax.experimental import stax as s\ns.Dense",
        "from jax.example_libraries import stax as s\ns.Dense",
    ),
    ("from jax.ops import index_mul\nindex_mul(a, 0, 2)", "jnp.asarray(a).at[0].multiply(2)"),
    ("jax.core.Primitive", "import jax.extend.core\njax.extend.core.Primitive"),
    ("if a:\n    jax.config.update('jax_array', True)", "if a:\n    pass"),
]
UNSAFE = [
    ("handlers[jnp.DeviceArray] = f", "import jax._src.array\nhandlers[jax._src.array.ArrayImpl] = f"),
    (
        "import typing\nA = typing.Union[int, jnp.DeviceArray]\nisinstance(x, A)",
        "import jax._src.array\nimport typing\n"
        "A = typing.Union[int, jax._src.array.ArrayImpl]\nisinstance(x, A)",
    ),
    ("from jax.ops import index_mul\nx = 1", "x = 1"),
]
UNFIXED = [
    "from jax.ops import index_update\n__all__ = ['index_update']",
    "jnp.where(c, y=f(), x=g())",
    "xp = np\nif a:\n    xp = jnp\nxp.product(x)",
    "del jax.tree_map",
    "jax.remat(f, concrete=True)",
    "jax.config.update('jax_omnistaging', False)",
]


def fixed(code, **options):
    lines = fix(f"{PRELUDE}{code}\n", release=RELEASE, **options).replace("\n\n", "\n")
    # An import that is added among the usual ones is shown after them.
    for added in re.findall(r"^import jax\.(?!numpy).*\n", lines, re.MULTILINE):
        lines = lines.replace(added, "").replace("as np\n", f"as np\n{added}")
    return lines.removeprefix(PRELUDE.replace("\n\n", "\n")).removesuffix("\n")


@pytest.mark.parametrize(("before", "after"), SAFE)
def test_safe_fixes(before, after):
    assert fixed(before, unsafe=False) == after


@pytest.mark.parametrize(("before", "after"), UNSAFE)
def test_unsafe_fixes(before, after):
    assert (fixed(before, unsafe=False), fixed(before)) == (before, after)


@pytest.mark.parametrize("code", UNFIXED)
def test_what_has_no_right_fix_is_reported_and_left(code):
    assert lint(f"{PRELUDE}{code}\n", release=RELEASE) and fixed(code) == code


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("jax.tree_map(f, x)", "jax.tree_util.tree_map(f, x)"),
        ("jnp.clip(x, a_max=1)", "jnp.clip(x, None, 1)"),
        ("def f(x: jnp.DeviceArray): ...", "def f(x: jnp.ndarray): ..."),
        ("jax.core.Primitive", "jax.core.Primitive"),
        ("jnp.ones(1).device()", "jnp.ones(1).device()"),
    ],
)
def test_a_fix_is_spelt_for_the_target_or_not_made(before, after):
    assert fixed(before, target="0.3.17") == after


def test_a_safe_fix_does_not_make_an_optional_jax_required():
    code = "def f():\n    import jax\n    return jax.core.Primitive\n"
    assert fix(code, unsafe=False, release=RELEASE) == code != fix(code, release=RELEASE)


@pytest.mark.parametrize(("target", "is_safe"), [("0.4.13", False), ("0.4.14", True)])
def test_an_instance_test_is_not_safely_narrowed_where_a_tracer_was_a_device_array(target, is_safe):
    code = f"{PRELUDE}isinstance(x, jnp.DeviceArray)\n"
    assert "Tracer" in fix(code, target=target)
    assert (fix(code, unsafe=False, target=target) != code) == is_safe


LIBRARIES = [
    "np.float(1), np.product([1])  # JC308",
    "from collections import Mapping  # JC308",
    "import scipy.integrate\nscipy.integrate.cumtrapz  # JC308",
    "np.bool, np.long",
    "trapezoid = getattr(np, 'trapezoid', None) or np.trapz",
    "NUMPY_2 = np.__version__ >= '2'\ninf = np.inf if NUMPY_2 else np.Inf",
    "try:\n    from collections.abc import Mapping\nexcept ImportError:\n    from collections import Mapping",
    "import sys\nif sys.version_info < (3, 3):\n    from collections import Mapping",
]
LISTED = [
    "for name in ['sum',\n    'product']:  # JC301\n    print(name, getattr(jnp, name))",
    "NAMES = 'sin tie_in'.split()  # JC301\nprimitives = [getattr(jax.lax, f'{name}_p') for name in NAMES]",
    "for name, _ in {'sum': 1, 'msort': 2}.items():  # JC301\n    getattr(jnp, name)",
    "for name in ['product']:\n    if hasattr(jnp, name):\n        getattr(jnp, name)",
    "[getattr(jnp, name, None) for name in ['product']]",
]
DEFAULTS = [
    "from dataclasses import *\nimport dataclasses\nNO = jnp.bool_(False)\n@dataclasses.dataclass\nclass A:\n"
    "    a: int = NO  # JC307\n    b: int = np.float32(0)\n    c: int = field(default=jnp.int8(0))  # JC307",
    "import dataclasses\n@dataclasses.dataclass\nclass A: ...\n"
    "@dataclasses.dataclass(frozen=True)\nclass B: ...\n"
    "@dataclasses.dataclass\nclass C:\n    a: A = A()  # JC307\n    b: B = B()",
]


@pytest.mark.parametrize("code", LIBRARIES + LISTED + DEFAULTS)
def test_other_libraries_listed_names_and_defaults(code):
    test_exactly_the_marked_lines_are_reported(code)


def test_in_old_code_the_other_branch_of_a_probe_is_for_an_older_jax():
    code = "import jax\nput = jax.device_put_sharded if hasattr(jax, 'device_put_sharded') else {}\n"
    assert [each.code for each in lint(code.format("own"), as_of="0.2.28")] == ["JC303"]
    assert not lint(code.format("jax.make_array_from_callback"), as_of="0.2.28") and not lint(
        code.format("own")
    )


def test_the_age_decides_what_a_moved_position_meant():
    code = PRELUDE + "jax.scipy.linalg.solve(a, b, True, True)\n"
    assert fix(code, as_of="0.4.13").endswith('solve(a, b, assume_a="pos", lower=True)\n')
    assert fix(code, unsafe=False, as_of="0.4.13") == code
    assert not lint(code, as_of="0.4.30") and not lint(code)


def test_a_call_is_not_moved_to_a_private_name_that_takes_other_arguments():
    code = "from jax.experimental import maps\nmaps.ResourceEnv(mesh, ())\n"
    assert lint(fix(code))
