import pytest

from tests.harness.github.conftest import github, gz, project, remote, user_log, writer  # noqa: F401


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
