"""Each probe gives what it gave on real releases, whose answers are in recorded/."""

import warnings

import jax
import numpy as np
import pytest

import jaxcompat
from jaxcompat._history import versions
from jaxcompat._history.changes import BEHAVIOURS
from scripts.record_behaviours import evaluate, namespace, recorded
from tests.legacy.support import RUNNING
from tests.support import CPUS

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
RECORDED = {id: {versions.of(key): got for key, got in each.items()} for id, each in recorded().items()}
RELEASES = sorted({release for each in RECORDED.values() for release in each})
# The oldest tested JAX on which a behaviour, or each one of a module, is restored. See docs/limits.md.
RESTORED_FROM = {
    **dict.fromkeys(("binding", "interpreters", "jaxprs", "traces"), (0, 9, 2)),
    "conversions.abstract_dtypes": (0, 8, 3),
    "pmap.shards_lack_the_axis": (0, 8, 3),
    "sharding.specs_of_arrays": (0, 8, 3),
    "derivatives.concrete_remat": (0, 6, 2),
    "effects.lowering": (0, 6, 2),
    "named_axes.in_einsum": (0, 6, 2),
    "sharding.pjit_moves_inputs": (0, 6, 2),
}


def is_restored(id):
    return max(RESTORED_FROM.get(key, ()) for key in (id, id.partition(".")[0])) <= RUNNING


def answer(id):
    probe = (
        BEHAVIOURS[id]
        .probe.replace("jax.devices()", "CPUS")
        .replace("jnp.negative)", "jnp.negative, devices=CPUS[:2])")
    )
    return evaluate(probe, {**namespace(), "CPUS": CPUS, "__name__": "user"})


def agree(got, wanted):
    if isinstance(got, list) and isinstance(wanted, list):
        return len(got) == len(wanted) and all(map(agree, got, wanted))
    if not isinstance(got, dict) or not isinstance(wanted, dict):
        return got == wanted
    if (got["dtype"], got["shape"]) != (wanted["dtype"], wanted["shape"]):
        return False
    values = (np.array(side["values"], float) for side in (got, wanted))
    # Some releases of XLA round bfloat16 after each step, and some only at the end.
    rtol, atol = (1e-2, 5e-3) if got["dtype"] == "bfloat16" else (1e-4, 1e-8)
    return np.allclose(*values, rtol=rtol, atol=atol, equal_nan=True)


def last_answer_before(behaviour):
    answers = RECORDED[behaviour.id]
    return answers[max(release for release in answers if release < behaviour.changed)]


def changed(kinds):
    found = [id for id, each in BEHAVIOURS.items() if each.kind in kinds and each.changed <= RUNNING]
    return list(filter(is_restored, found))


def telling(release):
    """The probes whose answer on a release differs from that on the one before or after it."""
    place = RELEASES.index(release)
    beside = [RELEASES[place - 1] if place else None, *RELEASES[place + 1 : place + 2]]
    return {
        id: each[release]
        for id, each in RECORDED.items()
        if release in each
        and (release == RUNNING or is_restored(id))
        and any(each.get(other) != each[release] for other in beside)
    }


def test_each_behaviour_has_an_answer_from_before_its_change():
    assert [
        id for id, each in BEHAVIOURS.items() if not any(old < each.changed for old in RECORDED.get(id, ()))
    ] == []
    assert RECORDED.keys() <= BEHAVIOURS.keys()


@pytest.mark.parametrize("release", [versions.show(release) for release in RELEASES if release <= RUNNING])
def test_as_of_gives_the_answers_of_that_release(release):
    if RUNNING < (0, 4, 13) and versions.of(release) != RELEASES[0]:
        pytest.skip("this JAX cannot forget what it has traced as of another release")
    recorded = telling(versions.of(release))
    with jaxcompat.legacy.install(as_of=release):
        answers = {id: answer(id) for id in recorded}
    assert {id: (answers[id], recorded[id]) for id in recorded if not agree(answers[id], recorded[id])} == {}


@pytest.mark.parametrize("id", changed(["refused"]))
def test_what_raises_today_runs_under_the_layer_and_warns(id):
    with pytest.raises((TypeError, ValueError, RuntimeError, AttributeError, OverflowError, ImportError)):
        answer(id)
    change = BEHAVIOURS[id]
    as_of = versions.show(versions.before(change.changed)) if change.needs_date else None
    with jaxcompat.legacy.install(as_of=as_of), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert agree(answer(id), last_answer_before(BEHAVIOURS[id]))
    assert any(BEHAVIOURS[id].old in str(warning.message) for warning in caught)


def test_silent_changes_are_undone_only_while_as_of_is_in_force():
    # These need a keyword that only the layer has, or an uninitialised value to differ.
    ids = sorted(
        set(changed(["silent"]))
        - {"numerics.masked_log_softmax", "numerics.empty_is_zero", "binding.bind_params_pair"}
    )
    today = {id: answer(id) for id in ids}
    assert [id for id in ids if all(agree(today[id], old) for old in RECORDED[id].values())] == []
    with jaxcompat.legacy.install():
        assert [id for id in ids if not agree(answer(id), today[id])] == []
    with jaxcompat.legacy.install(as_of="0.2.28"):
        assert [id for id in ids[:3] if agree(answer(id), today[id])] == []
    assert [id for id in ids[::8] if not agree(answer(id), today[id])] == []


@pytest.mark.skipif(RUNNING < (0, 4, 13), reason="this JAX cannot forget what it has traced")
def test_a_function_that_was_traced_before_follows_as_of():
    take = jax.jit(lambda x: jax.numpy.take(x, np.array(5)))
    values = np.arange(3.0)
    assert np.isnan(take(values))
    with jaxcompat.legacy.install(as_of="2022-01"):
        assert take(values) == 2
    assert np.isnan(take(values))


@pytest.mark.skipif(RUNNING < (0, 4, 14), reason="this JAX still has the module")
def test_jax_ad_keeps_what_it_has_today_and_gives_stock_answers_to_questions():
    today = vars(jax).get("ad")
    with jaxcompat.legacy.install():
        from jax import ad

        assert ad.primitive_transposes is jax.interpreters.ad.primitive_transposes
        assert vars(ad) == getattr(today, "__dict__", {})
        with jaxcompat.legacy.install(as_of="today"):
            assert vars(jax).get("ad") is today and not hasattr(ad, "primitive_transposes")
        with pytest.raises(AttributeError, match="never_there"):
            _ = ad.never_there
    assert vars(jax).get("ad") is today


def test_options_by_position_reach_a_traced_update():
    with jaxcompat.legacy.install():
        update = jax.jit(lambda x, mode: x.at[7].set(1.0, False, False, mode), static_argnums=1)
        assert [update(np.zeros(2), mode).tolist() for mode in ("clip", "drop")] == [[0, 1], [0, 0]]
