import pytest

from tests.queueing import Queue, fork_instead_of_spawning


@pytest.fixture
def real_queue(human, home):
    yield Queue(human, home)
    human.gz("stop", "--all")


@pytest.fixture
def queue(real_queue, monkeypatch):
    fork_instead_of_spawning(monkeypatch)
    return real_queue
