import pytest

from orchy.agent import client
from tests.harness.github.conftest import github, gz, project, remote, user_log, writer  # noqa: F401
from tests.harness.github.standins import Model


@pytest.fixture
def model(home, monkeypatch):
    with Model() as server:
        monkeypatch.setenv("GZ_IA_AGENT_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("GZ_IA_AGENT_MODEL", "scripted")
        monkeypatch.setattr(client, "RETRY_PAUSES", (0, 0, 0))
        monkeypatch.setattr(client, "BUSY_PAUSES", (0,) * len(client.BUSY_PAUSES))
        yield server


@pytest.fixture
def allow_writes(home):
    (home / ".config/gz-ia").mkdir(parents=True)
    (home / ".config/gz-ia/config.toml").write_text("[github]\nallow_writes = true\n")


@pytest.fixture
def install(tmp_path, home, monkeypatch):
    """Install a module as a package with one plugin, for the processes that the test starts."""

    def install(name, source, plugin="Main"):
        site = tmp_path / "site"
        info = site / f"{name}-1.0.dist-info"
        info.mkdir(parents=True)
        (site / f"{name}.py").write_text(source)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[gz_ia.plugins]\n{name} = {name}:{plugin}\n")
        monkeypatch.setenv("PYTHONPATH", str(site))

    return install
