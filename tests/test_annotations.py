"""What a user's type checker learns from the package, and the examples in its docstrings."""

import doctest
import importlib
import inspect
import re
import textwrap

import pytest

from tests.support import ROOT, python

PROGRAM = """
    import jax, numpy as np, jaxcompat
    from typing_extensions import assert_type

    array = jax.numpy.ones(2)
    assert_type(jaxcompat.copy({"w": array}), "dict[str, jax.Array]")
    assert_type(jaxcompat.to_device(np.ones(2), "cpu"), jax.Array)
    assert_type(jaxcompat.cpu(array), jax.Array)
    host: np.ndarray = jaxcompat.to_host(array)
    jaxcompat.to_host({"w": array})["w"].flags
    jaxcompat.to_host(array).block_until_ready()  # error
    jaxcompat.to_host(array, writable="yes")  # error
    jaxcompat.load("f", to=lambda record: "host" if record.nbytes and record.path else None)
    jaxcompat.load("f", to=lambda record: record.shap)  # error
    jaxcompat.load("f", on_missing="rase")  # error
    with jaxcompat.count_transfers() as transfers:
        transfers.device_to_host.cals  # error
"""


def test_mypy_finds_a_users_mistakes(tmp_path):
    pytest.importorskip("mypy")
    program = tmp_path / "program.py"
    program.write_text(textwrap.dedent(PROGRAM))
    options = ["--follow-imports=silent", f"--cache-dir={tmp_path}"]
    report = python("-m", "mypy", *options, program, cwd=ROOT, status=1).stdout
    marked = [number for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# error")]
    assert list(map(int, re.findall(r"program\.py:(\d+): error", report))) == marked, report


@pytest.mark.parametrize("name", ["jaxcompat", "jaxcompat.serving", "jaxcompat.testing", "jaxcompat.torch"])
def test_the_examples_in_docstrings_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if name == "jaxcompat.torch":
        pytest.importorskip("torch")
    module = importlib.import_module(name)
    functions = filter(inspect.isfunction, (getattr(module, member) for member in module.__all__))
    examples = [found for function in functions for found in doctest.DocTestFinder().find(function, globs={})]
    results = [doctest.DocTestRunner().run(example) for example in examples]
    assert sum(result.attempted for result in results) and not any(result.failed for result in results)
