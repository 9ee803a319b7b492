"""The date of an installed distribution."""

import pytest

from jaxcompat._history import tables
from tests.dating.support import dates, install, shown, write

OLD_NAME = "import jax\njax.tree_multimap"


@pytest.mark.parametrize(
    ("library", "as_of", "wanted"),
    [
        ({"requires": ["jax==0.2.28"]}, None, "0.2.28"),
        ({"requires": ["jax (>=0.3.0,<0.4)"]}, None, "0.3.25"),
        ({"requires": ["jax>=0.12.1"]}, None, "current"),
        ({"requires": ["jax>=0.12.1"], "source": OLD_NAME}, "2022-02", "current"),
        ({"requires": ["jax<1"]}, None, "unknown"),
        ({"requires": ["jax>=0.3.0"]}, None, "unknown"),
        ({"requires": ["jax", 'jax==0.4.13; extra == "cpu"']}, None, "unknown"),
        ({"requires": ['jax==0.4.13; extra == "jax"']}, None, "0.4.13"),
        ({"requires": ['jax==0.4.13; extra == "test"']}, None, "unknown"),
        ({"requires": ["jaxtyping==0.2.1"]}, None, "unknown"),
        ({"source": OLD_NAME}, None, "0.3.15"),
        ({"source": OLD_NAME, "requires": []}, None, "0.3.15"),
        ({"source": OLD_NAME}, "0.2.28", "0.2.28"),
        ({"source": OLD_NAME}, "today", "0.3.15"),
        ({}, "2022-02", "0.3.1"),
        ({}, "today", "current"),
        ({"requires": ["jax>=0.4.13"]}, "2022-02", "0.4.13"),
        ({"requires": ["jax>=0.12.1"]}, "some-lib=0.2.28", "0.2.28"),
        ({"requires": ["jax==0.2.28"]}, "lib=today", "current"),
    ],
)
def test_evidence_in_its_order(site, project, library, as_of, wanted):
    install(site, "some-lib", package="lib", **library)
    assert shown(dates(project, as_of).of("lib", str(site))) == wanted


@pytest.mark.parametrize(
    ("name", "version", "requires", "wanted"),
    [
        ("flax", "0.4.0", "jax>=0.2.21", "0.2.27"),
        ("flax", "0.4.0", "jax>=0.3.0", "0.3.0"),
        ("flax", "0.4.0", "jax<0.5", "0.2.27"),
        ("flax", "99.0", "jax", "current"),
        ("jraph", "0.0.6.dev0", "jax", "0.3.16"),
    ],
)
def test_a_release_is_dated_by_the_day_it_came_out(site, project, name, version, requires, wanted):
    install(site, name, version=version, requires=[requires])
    assert shown(dates(project, "2021-03").of(name, str(site))) == wanted


def test_the_latest_release_of_a_living_library_keeps_todays_results(site, project):
    _, version, _ = max(tables.rows("distributions", "optax\t"), key=lambda row: row[2])
    install(site, "optax", version=version)
    assert shown(dates(project, "2022-02").of("optax", str(site))) in ("unknown", "current")


def test_a_library_that_never_imports_jax_has_no_date(site, project):
    install(site, "plain", source="import numpy as np\nnp.float\nhasattr(np, 'int')", requires=[])
    package = dates(project, "2022-02").of("plain", str(site))
    assert not package.uses_jax and package.release is None
    assert package.needs("float") == {"numpy.float"} and package.needs("int") == set()


def test_a_reinstalled_library_is_dated_anew(site, project):
    for requires, wanted in (("jax==0.2.28", "0.2.28"), ("jax==0.4.1", "0.4.1")):
        install(site, "lib", requires=[requires])
        assert shown(dates(project).of("lib", str(site))) == wanted


@pytest.mark.parametrize("damage", ["unwritable", "garbage"])
def test_a_broken_cache_changes_no_date(site, project, tmp_path, monkeypatch, damage):
    install(site, "lib", source=OLD_NAME)
    cache = write(tmp_path / "file") / "cache" if damage == "unwritable" else tmp_path / "cache"
    monkeypatch.setenv("JAXCOMPAT_CACHE", str(cache))
    for _ in range(2):
        assert shown(dates(project).of("lib", str(site))) == "0.3.15"
        for path in tmp_path.glob("cache/*"):
            path.write_text('[{"a": ')


def test_a_checkout_of_another_project_has_its_own_date(project, tmp_path):
    write(project / "requirements.txt", "jax==0.2.28")
    write(tmp_path / "other" / "pyproject.toml", '[project]\ndependencies = ["jax>=0.12.1"]')
    write(tmp_path / "other" / "src" / "fresh" / "__init__.py", "import jax")
    write(project / "vendored" / "helper.py", "import jax")
    assert shown(dates(project).of("fresh", str(tmp_path / "other" / "src"))) == "current"
    assert shown(dates(project).of("helper", str(project / "vendored"))) == "0.2.28"


def test_a_package_that_was_copied_in_by_hand_is_dated_by_its_own_source(site, project):
    install(site, "aged", source=OLD_NAME)
    write(site / "copied" / "__init__.py", "import aged, jax")
    assert shown(dates(project).of("copied", str(site))) == "unknown"


@pytest.mark.parametrize(
    ("source", "requires", "wanted"),
    [
        ("import jax; jax.tree_map", ["flax"], "0.3.15"),
        ("import jax; jax.tree_map", ["flax; extra == 'nn'"], "0.5.3"),
        ("import jax; jax.tree_map", ["flax", "jax>=0.4.1"], "0.5.3"),
        ("import jax", ["flax"], "unknown"),
    ],
)
def test_an_old_library_goes_by_the_old_ones_that_it_needs(site, project, source, requires, wanted):
    install(site, "flax", version="0.5.3")
    install(site, "lib", source=source, requires=requires)
    assert shown(dates(project).of("lib", str(site))) == wanted
