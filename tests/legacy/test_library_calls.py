"""Calls that Python and common libraries now refuse work for old code, and only for it."""

import random
import sys
import unittest

import pytest

import jaxcompat

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture
def old():
    with jaxcompat.legacy.install(as_of="0.2.10"):
        yield lambda code, **names: eval(code, {"__name__": "__main__", **names})


def test_random_draws_the_same_numbers_from_floats_and_sets(old):
    drawn = old("r(0).randint(0, 1e6), r(0).sample({1, 2, 3}, 2)", r=random.Random)
    assert drawn == (random.Random(0).randint(0, 10**6), random.Random(0).sample([1, 2, 3], 2))
    assert old("random.randrange(1e0)", random=random) == 0
    with pytest.raises((TypeError, ValueError)):
        old("random.randrange(1.5)", random=random)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="this Python takes them")
def test_current_code_is_still_refused():
    with jaxcompat.legacy.install(as_of={"another": "today", "__main__": "0.2.10"}):
        eval("random.randrange(1e0)", {"__name__": "__main__", "random": random})
        with pytest.raises(TypeError):
            eval("random.randrange(1e0)", {"__name__": "another", "random": random})


def test_the_old_names_of_assertions(old):
    with pytest.raises(AssertionError, match="1 != 2"):
        old("case.assertEquals(1, 2)", case=unittest.TestCase())


def test_yaml_needs_no_loader_and_runs_no_code(old):
    yaml = pytest.importorskip("yaml")
    assert old("yaml.load('a: !!python/tuple [1]')", yaml=yaml) == {"a": (1,)}
    with pytest.raises(yaml.YAMLError):
        old("yaml.load('!!python/object/apply:print []')", yaml=yaml)


def test_matplotlib(old):
    matplotlib, figure, style = (pytest.importorskip(f"matplotlib{m}") for m in ("", ".figure", ".style"))
    first, second = old("[f.gca(projection='3d') for _ in 'ab']", f=figure.Figure())
    assert first is second and first.name == "3d"
    assert old("matplotlib.cm.get_cmap('jet', 3).N", matplotlib=matplotlib) == 3
    with style.context("seaborn-whitegrid"):
        assert matplotlib.rcParams["axes.grid"]


def test_pandas(old):
    frame = pytest.importorskip("pandas").DataFrame({"a": [1]})
    grown = old("frame.append({'a': 2}, ignore_index=True).append(frame)", frame=frame)
    assert old("list(grown.a.iteritems())", grown=grown) == [(0, 1), (1, 2), (0, 1)]
