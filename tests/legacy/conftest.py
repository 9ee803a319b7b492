import pytest

import jaxcompat


@pytest.fixture
def compatibility_layer():
    jaxcompat.install()
    jaxcompat.legacy.install()
