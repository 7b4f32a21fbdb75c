"""The sandbox keeps its refs in files, whatever the host does."""

import pytest

from tests.support import make_repository

pytestmark = [pytest.mark.linux, pytest.mark.slow]


@pytest.fixture
def repo(reftable, tmp_path):
    return make_repository(tmp_path / "repo")


def test_a_cherry_pick_crosses_the_sandbox_in_both_directions(repo, begin):
    run = begin()
    repo.commit("Picked", {"README.md": "human\n"})
    run.refresh()
    run.sh("echo agent > README.md; git commit -qam agent; git cherry-pick main || git add README.md")
    assert run.finish() == []
    assert run.worktree.git("rev-parse", "CHERRY_PICK_HEAD") == repo.head
    assert repo.get("one", code=1)["error"]["kind"] == "operation_in_progress"

    run = begin()
    run.sh("echo both > README.md; git add README.md; GIT_EDITOR=true git cherry-pick --continue; git gc -q")
    assert run.finish() == []
    assert run.worktree.git("log", "-1", "--format=%s") == "Picked"
    assert run.worktree.git("rev-parse", "-q", "--verify", "CHERRY_PICK_HEAD", check=False) == ""


def test_the_guard_rails_hold(repo, begin):
    repo.git("branch", "other")
    run = begin("off")
    assert "may not delete" in run.refused("git branch -D other")
    run.sh("git commit -q --allow-empty -m mine; git pack-refs --all")
    assert "may not move" in run.refused("git branch -f other")
