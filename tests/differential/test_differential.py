"""Replay a sample of what real old releases gave, and test the tester that recorded it."""

import pytest

import jaxcompat
from jaxcompat._history import catalogue, versions
from scripts.differential import cases, comparing, running, sample, worker
from tests.legacy.support import RUNNING

pytestmark = pytest.mark.filterwarnings("ignore")
RELEASES = sorted(path.stem for path in sample.FOLDER.glob("*.jsonl"))
# Functions that compute nothing from arrays, or that need a file.
NOT_NUMERICAL = """
    array_repr array_str einsum_path from_dlpack fromfile fromiter get_printoptions load printoptions save
    savez set_printoptions default_prng_impl
"""


@pytest.mark.parametrize("release", [release for release in RELEASES if versions.of(release) <= RUNNING])
def test_the_layer_gives_what_the_release_gave(release):
    draws, old = sample.read(release)
    calls = running.calls_of(old)
    with jaxcompat.legacy.install(as_of=release):
        module = worker.namespace(cases.source(calls))
        new = {case: worker.outcome(module[f"call_{calls.index(case.call)}"], case, draws) for case in old}
    assert old and comparing.unexplained(versions.of(release), old, new, comparing.known()) == []


@pytest.mark.parametrize(
    "module", ["jax.numpy", "jax.numpy.linalg", "jax.nn", "jax.random", "jax.scipy.special"]
)
def test_every_function_of_an_old_release_is_called(module):
    written = " ".join(call for _, calls in cases.table() for call in calls)
    offered = [
        entry.name.rpartition(".")[2]
        for entry in catalogue.members(module)
        if entry.kind == "function" and entry.exists_in((0, 4, 13)) and "._" not in entry.name
    ]
    missing = [name for name in offered if f".{name}(" not in written and name not in NOT_NUMERICAL.split()]
    assert len(offered) > 15 and missing == []


def array(*values, **facts):
    return {
        "type": "array",
        "dtype": "float32",
        "weak": False,
        "shape": [len(values)],
        "values": values,
        **facts,
    }


@pytest.mark.parametrize(
    ("old", "new", "aspects"),
    [
        (array(1.0, float("nan")), array(1.0000001, float("nan")), []),
        (array(1.0, 0.0), array(1.0, float("nan")), ["values"]),
        (array(float("nan")), array(0.0), ["nan"]),
        (array(2**30, dtype="int32"), array(2**30 + 1, dtype="int32"), ["values"]),
        (array(1.0), array(1.0, dtype="bfloat16", weak=True), ["dtype", "weak"]),
        (array(1.0), array(1.0, 1.0), ["shape"]),
        (
            {"type": "list", "items": [array(1.0)]},
            {"type": "tuple", "items": [array(2.0)]},
            ["type", "values"],
        ),
        (array(1.0), {"error": "TypeError"}, ["refused"]),
        ({"error": "TypeError"}, array(1.0), []),
    ],
)
def test_each_kind_of_difference_is_seen(old, new, aspects):
    assert sorted(difference.aspect for difference in comparing.differences(old, new)) == aspects


def test_each_known_difference_has_a_reason_and_is_about_some_case():
    spelt = [str(case) for case in cases.on_one_device()]
    entries = comparing.known()
    assert [
        entry for entry in entries if len(entry.reason) < 30 or not any(map(entry.pattern.search, spelt))
    ] == []
