"""A restore in place can be killed at any step, and no half-filled folder is taken for work."""

import shutil

import pytest

from tests.harness.faults.test_kills import crashes

pytestmark = pytest.mark.slow


def test_restore_of_an_emptied_worktree(human, tmp_path):
    human.commit(files={"dir/a.txt": "a\n", "dir/b.txt": "b\n"})
    agent = human.session("s")
    agent.write("loose.txt", "l\n")
    human.gz("session", "diff", "s")
    agent.write(".env", "kept\n")
    before = agent.everything()
    shutil.rmtree(agent / "dir")
    for name in ("README.md", "app.txt", "loose.txt"):
        (agent / name).unlink()
    for _ in crashes(human, "session restore s", tmp_path):
        assert human.json("session", "show", "s")["changes"]["deleted"] == 0
        human.gz("session", "restore", "s")
        assert agent.everything() == before
