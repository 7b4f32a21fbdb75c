"""What `list` and `show` say of a session's work beside its base."""

import subprocess

import pytest

pytestmark = pytest.mark.slow


def shown(human, name="s"):
    return human.json("session", "show", name)


def test_a_conflict_with_another_session_becomes_one_with_the_base(human, agent):
    agent.edit(1, "agent")
    agent.write("new.txt", "n\n")
    human.session("other").edit(1, "other")
    assert shown(human)["conflicts"] == []
    human.get("other")
    assert [s["conflicts"] for s in human.json("session", "list")["sessions"]] == [["app.txt"], []]
    assert "conflicts with main" in human.gz("session", "list").stdout
    assert "gz-ia session sync s" in human.gz("session", "show", "s").stderr
    human.gz("session", "undo", "other", "--yes")
    assert shown(human)["conflicts"] == []


def test_the_merge_is_made_once_for_a_pair_of_trees(human, agent, monkeypatch):
    agent.edit(1, "agent")
    human.edit(1, "human")
    human.commit()
    started, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda argv, **kw: started.extend(argv) or run(argv, **kw))
    for merges in (True, False):
        started.clear()
        agent.edit(1, "agent")  # saved again, unchanged
        assert shown(human)["conflicts"] == ["app.txt"] and ("merge-tree" in started) == merges
    agent.edit(1, "human")
    assert shown(human)["conflicts"] == []


def squash(human, agent):
    agent.edit(5, "agent")
    agent.write("new.txt", "n\n")
    agent.commit()
    human.edit(20, "human")
    human.commit()
    human.git("merge", "-q", "--squash", "harness/s")
    human.commit("Work")


@pytest.mark.parametrize("afterwards", ["edited", "deleted"])
def test_work_that_was_squashed_elsewhere_and_then_changed_has_landed(human, agent, afterwards):
    squash(human, agent)
    human.edit(5, "polished") if afterwards == "edited" else (human / "new.txt").unlink()
    human.commit()
    assert (shown(human)["landed"], shown(human)["conflicts"]) == (True, [])
    assert not human.get("s")["landed"]
    assert [action["session"] for action in human.json("session", "prune", "--yes")["actions"]] == ["s"]


def test_only_what_came_after_the_squash_is_still_to_get(human, agent):
    squash(human, agent)
    human.edit(5, "polished")
    human.commit()
    agent.edit(10, "more")
    assert not shown(human)["landed"] and human.error("session", "rm", "s")["files"] == ["app.txt"]
    human.get("s")
    assert (human.line(5), human.line(10)) == ("polished", "more")


def test_the_same_change_from_another_session_that_was_undone_is_not_this_ones(human, agent):
    for worktree in (agent, human.session("other")):
        worktree.edit(5, "the same fix")
    human.get("other")
    human.edit(20, "human")
    human.commit()
    human.gz("session", "undo", "other", "--yes")
    assert not shown(human)["landed"] and human.get("s")["landed"]
