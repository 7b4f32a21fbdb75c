"""Work outside a sparse checkout's patterns survives whatever rewrites the worktree."""

import pytest

from harness.project.repository import find_repository
from harness.worktrees.snapshots import add_checkpoint

pytestmark = pytest.mark.slow

WORK = {
    **{f"new/{name}.txt": "added" for name in ("committed", "staged", "loose")},
    "out/edited.txt": "modified",
    "out/deleted.txt": "deleted",
}


@pytest.fixture(params=["--cone in", "--cone --sparse-index in", "--no-cone /* !/*/ /in/"])
def agent(human, request):
    names = ("in/a", "out/edited", "out/deleted", "out/untouched", "far/untouched")
    human.commit(files={f"{name}.txt": f"{name}\n" for name in names})
    human.git("sparse-checkout", "set", *request.param.split())
    agent = human.session("s")
    agent.write("new/committed.txt", "committed\n")
    agent.git("add", "--sparse", "new")
    agent.git("commit", "-qm", "Outside")
    agent.write("new/staged.txt", "as staged\n")
    agent.git("add", "--sparse", "new")
    agent.write("new/loose.txt", "loose\n")
    agent.write("out/edited.txt", "edited\n")
    agent.git("update-index", "--no-skip-worktree", "out/deleted.txt")
    assert human.changed("s") == WORK
    return agent


def test_rm_and_restore(human, agent):
    agent.write("new/staged.txt", "and edited\n")
    before = agent.everything(), agent.status
    human.gz("session", "rm", "s", "--force")
    human.gz("session", "restore", "s")
    assert (agent.everything(), agent.status) == before and human.changed("s") == WORK


def test_rewind_there_and_back(human, agent):
    add_checkpoint(find_repository(human.path), "s", "turn")
    first = agent.files()
    (agent / "new/loose.txt").unlink()
    agent.write("out/edited.txt", "again\n")
    agent.write("other/later.txt", "later\n")
    second = agent.files()
    human.gz("session", "rewind", "s", 1)
    assert agent.files() == first and human.changed("s") == WORK
    human.gz("session", "rewind", "s", 2)
    assert agent.files() == second


def test_sync_keeps_the_work_and_stays_sparse(human, agent):
    before = agent.files()
    human.write("far/untouched.txt", "the human's\n")
    human.git("add", "--sparse", "far/untouched.txt")
    human.git("commit", "-qm", "Far")
    human.gz("session", "sync", "s")
    assert agent.files() == before and human.changed("s") == WORK and agent.status == ""
    assert agent.git("show", "HEAD:far/untouched.txt") == "the human's"


def test_a_conflict_outside_is_written_out(human, agent):
    human.write("out/edited.txt", "the human's\n")
    human.git("add", "--sparse", "out/edited.txt")
    human.git("commit", "-qm", "Out")
    human.gz("session", "sync", "s", code=3)
    conflict = agent.read("out/edited.txt")
    human.gz("session", "rm", "s", "--force")
    human.gz("session", "restore", "s")
    assert "<<<<<<<" in conflict and agent.read("out/edited.txt") == conflict
    assert "UU out/edited.txt" in agent.status


def test_a_lost_worktree_comes_back_sparse(human, agent):
    human.gz("session", "diff", "s")
    before = agent.files()
    for name in (".git", "in/a.txt", "new/loose.txt", "out/edited.txt"):
        (agent / name).unlink()
    human.gz("session", "restore", "s")
    assert agent.files() == before and human.changed("s") == WORK


def test_the_sessions_own_patterns_come_back(human):
    human.commit(files={"one/a.txt": "a\n", "two/b.txt": "b\n"})
    human.git("sparse-checkout", "set", "one")
    agent = human.session("s")
    agent.git("sparse-checkout", "set", "two")
    before = agent.files()
    human.gz("session", "rm", "s")
    human.gz("session", "restore", "s")
    assert agent.files() == before and human.git("sparse-checkout", "list") == "one"
