"""attrs classes are records, as dataclasses are."""

import numpy as np
import pytest

import jaxcompat
from jaxcompat import testing
from tests.support import GRID, on_cpu

attr = pytest.importorskip("attr")


@pytest.mark.parametrize("slots", [False, True])
def test_converters_and_validators_do_not_run_again(slots):
    @attr.s(frozen=True, slots=slots)
    class State:
        w = attr.ib(converter=lambda w: w + 1, validator=attr.validators.instance_of(jaxcompat.DeviceArray))
        unset = attr.ib(init=False)

    state = State(on_cpu())
    host = jaxcompat.to_host(state)
    assert type(host.w) is np.ndarray and np.array_equal(host.w, GRID + 1) and not hasattr(host, "unset")
    testing.assert_contract(jaxcompat.copy, state, on_device=True)


def test_no_attribute_is_computed():
    @attr.s(slots=True)
    class Lazy:
        w = attr.ib()
        cached = attr.ib(init=False)

        def __getattr__(self, name):
            asked.append(name)
            raise AttributeError(name)

    asked = []
    assert type(jaxcompat.to_host(Lazy(on_cpu())).w) is np.ndarray and not {"cached", "__dict__"} & set(asked)
