import pytest

import jaxcompat


@pytest.fixture
def drop_in():
    jaxcompat.install()
    jaxcompat.legacy.install()
