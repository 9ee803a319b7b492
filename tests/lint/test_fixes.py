"""What fixes write, and that they keep every other byte."""

import ast
import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.lint.support import PRELUDE, fix, lint, programs

X = PRELUDE + "x = jnp.ones(2)\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("set(x.copy())", "set(np.asarray(x))"),
        ("y = x.copy(); y[0] = 1", "y = np.array(x); y[0] = 1"),
        ("y = x.copy() * 2; y[0] = 1", "y = np.asarray(x) * 2; y[0] = 1"),
        ("y = x.copy().T; y[0] = 1", "y = np.array(x).T; y[0] = 1"),
        ("set(copy.deepcopy(x))", "set(np.asarray(x))"),
        ("set((x + 1).copy())", "set(np.asarray(x + 1))"),
        ("{a for a in(x + 1).copy()}", "{a for a in np.asarray(x + 1)}"),
        ("set(x . copy ( # why\n))", "set(np.asarray(x  # why\n))"),
        ("set(x.copy(order='C'))", "set(np.asarray(x, order='C'))"),
        ("é = 'é', set(x.copy())", "é = 'é', set(np.asarray(x))"),
        ("f'{x.copy().strides}'", "f'{np.asarray(x).strides}'"),
        ("np.asarray(x, x.dtype)[0] = 1", "np.array(x, x.dtype)[0] = 1"),
        ("import torch; torch.from_numpy(np.asarray(x))", "import torch; torch.from_numpy(np.array(x))"),
        ("import torch; torch.from_numpy(x.copy())", "import torch; torch.from_numpy(np.array(x))"),
        ("import torch; torch.from_dlpack(x)", "import torch; torch.from_dlpack(x).clone()"),
        ("jax.ops.index_add(x, jax.ops.index[1:, 0], 2)", "x.at[1:, 0].add(2)"),
        ("jax.tree_map(f, x.to_py())", "jax.tree.map(f, np.asarray(x))"),
        ("from jax import tree_map, jit", "from jax.tree_util import tree_map\nfrom jax import jit"),
        ("from jax.config import config  # old", "from jax import config  # old"),
    ],
)
def test_rewrites(before, after):
    assert fix(f"{X}{before}\n") == f"{X}{after}\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "import jax.numpy as np\nset(np.ones(1).copy())",
            "import jax.numpy as np\nimport numpy\nset(numpy.asarray(np.ones(1)))",
        ),
        (
            "import numpy as onp, jax.numpy as np\nset(np.ones(1).copy())",
            "import numpy as onp, jax.numpy as np\nset(onp.asarray(np.ones(1)))",
        ),
        (
            "from jax import numpy\nnp = 1\nset(numpy.ones(1).copy())",
            "from jax import numpy\nimport numpy as onp\nnp = 1\nset(onp.asarray(numpy.ones(1)))",
        ),
        (
            "import jax\nset(jax.numpy.ones(1).copy())\nimport numpy as np",
            "import jax\nimport numpy as np\nset(np.asarray(jax.numpy.ones(1)))\nimport numpy as np",
        ),
        (
            '"""Doc."""\nimport jax; set(jax.numpy.ones(1).copy())',
            '"""Doc."""\nimport numpy as np\nimport jax; set(np.asarray(jax.numpy.ones(1)))',
        ),
        (
            "import jax\nif TYPE_CHECKING:\n    import numpy as np\nset(jax.numpy.ones(1).copy())",
            "import jax\nimport numpy as np\nif TYPE_CHECKING:\n    import numpy as np\n"
            "set(np.asarray(jax.numpy.ones(1)))",
        ),
    ],
)
def test_numpy_is_reused_or_imported(before, after):
    assert fix(before) == after


def test_only_proven_fixes_are_safe():
    unproven = PRELUDE + "def labels(x):\n    return set(x.copy().ravel())\n"
    assert fix(unproven, unsafe=False) == unproven != fix(unproven)
    mixed = PRELUDE + "def edit(x):\n    y = x.copy()\n    y[0] = 1\nedit([1]), edit(jnp.ones(1))\n"
    assert lint(mixed) and fix(mixed, unsafe=False) == mixed
    assert "np.array(x)" in fix(X + "x.copy()[0] = 1\n", unsafe=False)


def test_a_tracer_is_never_handed_to_numpy():
    code = PRELUDE + "@jax.jit\ndef f(x):\n    y = x.copy()\n    y[0] = 1\nf(1.0)\n"
    assert lint(code) and fix(code) == code


STYLES = st.fixed_dictionaries(
    {
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "latin-1", "cp1252"]),
        "indent": st.sampled_from(["    ", "\t"]),
        "comment": st.sampled_from(["", "  # naïve .copy() \x0c", " \t"]),
        "ends_in_newline": st.booleans(),
    }
)


def saved_as(code, marked_lines, newline, encoding, indent, comment, ends_in_newline):
    lines = [
        line.replace("    ", indent) + (comment if line in marked_lines else "") for line in code.splitlines()
    ]
    head = [] if encoding.startswith("utf-8") else [f"# -*- coding: {encoding} -*- à"]
    return (newline.join([*head, *lines]) + newline * ends_in_newline).encode(encoding)


@settings(max_examples=100)
@given(st.sampled_from(sorted(programs("bad").items())), STYLES)
def test_fixing_commutes_with_how_the_file_was_saved(program, style):
    _, code = program
    fixed = fix(code)
    if "\n    " not in code:  # then nothing shows how the file indents
        style["indent"] = "    "
    kept = set(code.splitlines()) & set(fixed.splitlines()) - {
        line for line in fixed.splitlines() if "import" in line or not line
    }
    result = fix(saved_as(code, kept, **style))
    assert result == saved_as(fixed, kept, **style) and fix(result) == result
    assert result.startswith(codecs.BOM_UTF8) == (style["encoding"] == "utf-8-sig")
    ast.parse(result.decode(style["encoding"]).replace("\r\n", "\n").replace("\r", "\n"))
