import pytest

from tests.gauntlet.server import Server
from tests.store.conftest import any_store, store, url  # noqa: F401


@pytest.fixture(scope="module")
def server():
    with Server() as running:
        yield running


@pytest.fixture
def paid():
    return []
