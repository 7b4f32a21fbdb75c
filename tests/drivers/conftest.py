import os
import sys

import pytest

from drivers import Intent


@pytest.fixture
def intent(tmp_path, home):
    """Builds an intent: supervised and headless, unless told otherwise."""
    (tmp_path / "worktree").mkdir()

    def intent(mode="supervised", **changes):
        fields = {
            "session": "job",
            "interactive": False,
            "worktree": tmp_path / "worktree",
            "private_dir": tmp_path / "private",
            "hook": ("/bin/hook", "a socket"),
            "mcp": ("/bin/mcp", "a socket"),
            "env": dict(os.environ),
            "prompt": "Do it",
        }
        return Intent(mode=mode, **fields | changes)

    return intent


@pytest.fixture
def install(tmp_path, home, monkeypatch):
    """Puts a Python script on PATH, as a stand-in for an agent."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def install(name, source):
        (folder / name).write_text(f"#!{sys.executable} -IS\n{source}")
        (folder / name).chmod(0o755)
        return folder / name

    return install
