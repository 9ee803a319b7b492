"""Old programs as tests: each runs on the real releases that it names, and as of them on a newer JAX."""

import functools
import warnings

import jax
import pytest

import jaxcompat
from jaxcompat._history import versions
from jaxcompat._jax.probe import find

RUNNING = versions.of(jax.__version__)
# Before that, JAX had the two classes itself, and the layer does less.
HAS_ONE_JAXPR_CLASS = find("jax._src.core:Jaxpr.with_consts") is not None


def written_for(*releases, needs_newest=False):
    def decorate(test):
        # To save time, a newer JAX runs only the first and the last.
        @pytest.mark.parametrize(
            "release", sorted({releases[0], releases[-1], *({jax.__version__} & {*releases})})
        )
        def run(release):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                if versions.of(release) == RUNNING:
                    return test()
                if RUNNING < (0, 9, 2) or (needs_newest and not HAS_ONE_JAXPR_CLASS):
                    pytest.skip("the layer restores this on a newer JAX")
                with jaxcompat.legacy.install(as_of={"__main__": release, "tests": release}):
                    return test()

        functools.update_wrapper(run, test, updated=())
        del run.__wrapped__
        return run

    return decorate


def linear_util():
    return jax.extend.linear_util if find("jax.extend.linear_util:wrap_init") else jax.linear_util
