"""The catalogue, against the JAX that is running and against what JAX's changelog says."""

import importlib
import warnings

import jax
import pytest

from jaxcompat._history import additions, catalogue, changes, signatures, tables, versions
from jaxcompat._history.changes import BEHAVIOURS

RUNNING = versions.of(jax.__version__)


@pytest.mark.skipif(RUNNING not in versions.RELEASES, reason="this JAX is newer than the history")
@pytest.mark.parametrize(
    "module", ["jax.numpy", "jax.lax", "jax.nn", "jax.random", "jax.tree_util", "jax.scipy.special"]
)
def test_the_history_is_true_of_the_running_jax(module):
    real = importlib.import_module(module)
    entries = [entry for entry in catalogue.members(module) if "._" not in entry.name and not entry.is_module]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        wrong = [
            entry.name
            for entry in entries
            if entry.exists_in(RUNNING) != hasattr(real, entry.name.rpartition(".")[2])
        ]
    if RUNNING < (0, 4):
        # jax.numpy then made a placeholder, at run time, for each function of NumPy that it lacked.
        wrong = [name for name in wrong if catalogue.lookup(name).exists_in(RUNNING)]
    assert len(entries) > 20 and wrong == []


@pytest.mark.parametrize(
    ("name", "removed", "advice"),
    [
        ("jax.tree_multimap", "0.3.16", "jax.tree_util.tree_map"),
        ("jax.tree_map", "0.6.0", "jax.tree_util.tree_map"),
        ("jax.ops.index_update", "0.3.2", "x.at[i].set(v)"),
        ("jax.numpy.DeviceArray", "0.4.14", "jax.Array"),
        ("jax.random.shuffle", "0.4.31", "jax.random.permutation(key, x, axis, independent=True)"),
        ("jax.core.Primitive", "0.6.0", "jax.extend.core.Primitive"),
        ("jax.experimental.maps", "0.4.31", "jax.shard_map or jax.vmap"),
    ],
)
def test_removals_agree_with_the_changelog(name, removed, advice):
    entry = catalogue.lookup(name)
    assert (versions.show(entry.removed), additions.advice(entry)) == (removed, advice)


def test_every_addition_is_about_something_that_was_removed():
    keywords = {entry.name for _, _, entry in catalogue.removed_keywords(versions.NEWEST, changes.REMOVALS)}
    names = [name for name in (*changes.REMOVALS, *changes.RENAMES) if name.startswith("jax")]
    assert [
        name
        for name in names
        if name not in keywords and not getattr(catalogue.lookup(name), "removed", None)
    ] == []
    assert [
        name for name in changes.SETTLED_OPTIONS if not getattr(catalogue.option(name), "removed", None)
    ] == []
    assert [id for id, each in BEHAVIOURS.items() if each.changed not in versions.RELEASES] == []


@pytest.mark.parametrize("table", ["names", "keywords", "options", "orders", "defaults"])
def test_the_tables_are_sorted_as_the_look_up_needs(table):
    lines = ["\t".join(row) for row in tables.rows(table)]
    assert len(lines) > 100 and lines == sorted(lines)


@pytest.mark.parametrize(
    ("text", "release"),
    [
        ("0.3.17", "0.3.17"),
        ("v0.4", "0.4.38"),
        ("2022-08", "0.3.17"),
        ("2022-02-05", "0.2.28"),
        ("2021", "0.2.26"),
    ],
)
def test_a_version_or_a_date_names_a_release(text, release):
    assert versions.show(versions.parse(text)) == release


@pytest.mark.parametrize(
    ("function", "count", "release", "by_keyword"),
    [
        ("jax.scipy.linalg.solve", 4, "0.4.13", ("sym_pos", "lower")),
        ("jax.scipy.linalg.solve", 4, "0.4.30", None),
        ("jax.scipy.linalg.solve", 4, None, None),
        ("jax.scipy.linalg.solve", 2, "0.4.13", None),
        ("jax.jacfwd", 3, "0.2.12", ("holomorphic",)),
        ("jax.jit", 2, "0.4.30", ("in_shardings",)),
        ("jax.jit", 2, None, ("static_argnums",)),
        ("jax.lax.linalg.eigh", 2, "0.4.13", ("lower",)),
    ],
)
def test_positional_arguments_get_the_names_of_their_release(function, count, release, by_keyword):
    order = signatures.order_of_call(function, count, release and versions.of(release))
    assert (order and order.parameters[order.unmoved : count]) == by_keyword


def test_an_old_default_counts_only_where_the_call_relies_on_it():
    def relied_on(count, keywords, release):
        found = signatures.defaults_of_call("jax.numpy.indices", count, keywords, versions.of(release))
        return {default.parameter: default.value for default in found}

    assert relied_on(1, set(), "0.4.30") == {"dtype": "np.int32"}
    assert (
        relied_on(2, set(), "0.4.30")
        == relied_on(1, {"dtype"}, "0.4.30")
        == relied_on(1, set(), "0.5.0")
        == {}
    )
