"""With reftable, the marks of an unfinished operation are not files."""

import shutil

import pytest

from tests.support import InProcess, make_repository

pytestmark = pytest.mark.slow


@pytest.fixture
def human(reftable, tmp_path):
    human = make_repository(tmp_path / "repo", InProcess)
    assert human.git("rev-parse", "--show-ref-format") == "reftable"
    human.commit("One", {"README.md": "one\n"})
    human.commit("Two", {"README.md": "two\n"})
    return human


def interrupt(checkout, operation):
    """Stop at a conflict and resolve it, so that only the operation itself is left to notice."""
    checkout.git(operation, "main^", check=False)
    checkout.write("README.md", "resolved\n")
    checkout.git("add", "README.md")


@pytest.mark.parametrize("operation", ["cherry-pick", "revert"])
def test_get_and_undo_wait_for_the_humans_operation(human, agent, operation):
    agent.write("first.txt", "1\n")
    human.get("s")
    agent.write("second.txt", "2\n")
    human.commit("Three", {"README.md": "three\n"})
    human.commit("Four", {"README.md": "four\n"})
    interrupt(human, operation)
    before = human.everything()
    for command in ("get", "undo"):
        error = human.error("session", command, "s", "--yes")
        assert error["kind"] == "operation_in_progress" and operation in error["message"]
    assert human.everything() == before


@pytest.mark.parametrize("operation", ["cherry-pick", "revert"])
def test_get_sync_and_rm_wait_for_the_agents_operation(human, agent, operation):
    interrupt(agent, operation)
    assert human.get("s", code=1)["error"]["kind"] == "operation_in_progress"
    assert human.error("session", "sync", "s")["kind"] == "operation_in_progress"
    assert f"an unfinished {operation}" in human.error("session", "rm", "s")["message"]


def test_a_branch_with_the_name_of_a_mark_is_no_operation(human, agent):
    human.git("branch", "REVERT_HEAD")
    agent.write("new.txt", "n\n")
    assert human.get("s")["landed"]


def test_rm_keeps_what_a_merge_has_stashed(human, agent):
    agent.commit(files={"README.md": "agent\n"})
    human.commit(files={"README.md": "human\n"})
    agent.edit(1, "set aside")
    agent.git("merge", "--autostash", "main", check=False)
    stash = agent.git("rev-parse", "MERGE_AUTOSTASH")
    assert stash in human.gz("session", "rm", "s", "--force").stderr
    human.git("gc", "-q", "--prune=now")
    assert "set aside" in human.git("show", f"{stash}:app.txt")


def test_a_session_goes_through_a_conflict_and_a_removal(human, agent):
    agent.commit(files={"README.md": "agent\n"})
    human.commit(files={"README.md": "human\n"})
    human.gz("session", "sync", "s", code=3)
    human.gz("session", "rewind", "s", "1")
    agent.git("merge", "main", check=False)
    human.gz("session", "rewind", "s", "1")
    assert agent.git("rev-parse", "-q", "--verify", "AUTO_MERGE", check=False) == agent.status == ""
    human.gz("session", "sync", "s", code=3)
    human.gz("session", "rm", "s", "--force")
    human.gz("session", "restore", "s")
    agent.write("README.md", "both\n")
    agent.commit()
    assert human.get("s")["landed"] and human.read("README.md") == "both\n"
    human.gz("session", "undo", "s", "--yes")
    assert human.read("README.md") == "human\n"


def test_a_worktree_that_git_forgot_is_registered_again(human, agent):
    agent.commit(files={"new.txt": "n\n"})
    shutil.rmtree(human / ".git/worktrees/s")
    human.gz("session", "prune", "--yes")
    assert (agent.git("branch", "--show-current"), agent.status) == ("harness/s", "")
