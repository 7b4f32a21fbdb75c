"""A scripted model for the built-in agent."""

import pytest

from orchy.agent import client
from tests.harness.github.conftest import github, gz, project, remote, user_log, writer  # noqa: F401
from tests.harness.github.standins import Model
from tests.harness.tools.conftest import allow_writes, install  # noqa: F401


@pytest.fixture
def model(home, monkeypatch):
    with Model() as server:
        monkeypatch.setenv("GZ_IA_AGENT_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("GZ_IA_AGENT_MODEL", "scripted")
        monkeypatch.setattr(client, "RETRY_PAUSES", (0, 0, 0))
        monkeypatch.setattr(client, "BUSY_PAUSES", (0,) * len(client.BUSY_PAUSES))
        yield server
