"""A session that starts from the human's uncommitted edits."""

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def agent(human):
    human.edit(2, "mine")
    human.write("draft.txt", "one\n")
    return human.session("s", "--with-changes")


def test_every_kind_of_edit_comes_along_and_the_checkout_is_untouched(human):
    human.edit(1, "staged")
    human.git("add", "app.txt")
    human.edit(5, "unstaged")
    (human / "README.md").unlink()
    human.script("new/run.sh", "true")
    human.write(".env", "SECRET=1\n")
    human.git("init", "-q", "nested")
    before = human.everything(), (human / ".git/index").read_bytes()
    made = human.gz("session", "new", "--name", "s", "--driver", "shell", "--no-start", "--with-changes")
    assert (human.everything(), (human / ".git/index").read_bytes()) == before
    assert "nested/ (a nested git repository)" in made.stderr
    shown = human.json("session", "show", "s")
    assert (shown["with_changes"], shown["ahead"], shown["changes"]["files"]) == (True, 0, 0)
    assert type(human)(shown["path"]).files() == {k: v for k, v in human.files().items() if k != ".env"}


@pytest.mark.parametrize("how", ["commit", "amend", "part", "further"])
@pytest.mark.parametrize("flags", [(), ("--merge",)])
def test_once_the_edits_are_committed_the_rest_lands(human, agent, how, flags):
    agent.edit(3, "agent")
    agent.commit("The agent's own")
    agent.write("loose.txt", "x\n")
    assert human.changed("s") == {"app.txt": "modified", "loose.txt": "added"}
    if how == "further":
        human.edit(10, "mine too")
        human.write("draft.txt", "two\n")
    human.git("add", "app.txt" if how == "part" else ".")
    human.git("commit", "-qm", "Mine", *["--amend"] * (how == "amend"))
    mine = human.head
    assert human.get("s", *flags)["results"][0]["files"] == ["app.txt", "loose.txt"]
    assert (human.line(2), human.line(3)) == ("mine", "agent")
    assert human.status == ("?? draft.txt" if how == "part" else "")
    history = human.git("log", "--format=%s", "--name-only", f"{mine}..")
    assert "draft.txt" not in history and "Uncommitted" not in history
    assert not flags or "The agent's own" in history
    assert human.json("session", "show", "s")["landed"]


def test_before_that_only_other_files_land(human, agent):
    agent.commit("Other", {"other.txt": "x\n"})
    dirty = human.status
    human.get("s", "--merge")
    assert human.status == dirty and human.git("log", "--format=", "--", "draft.txt") == ""
    (agent / "draft.txt").unlink()  # a merge would find nothing to do
    agent.commit("Drop the draft")
    shown = human.json("session", "show", "s")
    assert (shown["landed"], shown["conflicts"]) == (False, [])
    error = human.get("s", "--latest", code=1)["error"]
    assert error["files"] == ["draft.txt"] and "your uncommitted edits" in error["message"]
    human.commit("Mine")
    human.get("s", "--latest", "--merge")
    assert not (human / "draft.txt").exists() and human.line(2) == "mine"
    assert human.git("log", "--format=%s").split("\n").count("Other") == 1


def test_stashed_edits_are_named_as_the_cause_of_a_conflict(human, agent):
    agent.write("draft.txt", "one\ntwo\n")
    human.git("stash", "-u")
    assert "edits of yours that your branch lacks" in human.get("s", code=3)["error"]["message"]


def test_the_edits_stay_and_stay_the_humans_through_sync_rewind_and_restore(human, agent):
    agent.write("draft.txt", "one\ntwo\n")
    assert not human.json("session", "sync", "s")["synced"]
    human.commit("Unrelated", {"more.txt": "x\n"})

    def holds():
        return human.changed("s") == {"draft.txt": "modified"} and agent.line(2) == "mine"

    assert human.json("session", "sync", "s")["files"] == ["more.txt"] and holds()
    human.gz("session", "rewind", "s", "1")
    assert holds() and not (agent / "more.txt").exists()
    human.gz("session", "rm", "s", "--force")
    human.git("gc", "-q", "--prune=now")
    human.gz("session", "restore", "s")
    assert holds()
    human.commit("Mine")
    assert human.json("session", "sync", "s")["warnings"] == [] and holds()
    assert not human.json("session", "show", "s")["with_changes"]
    assert human.get("s")["results"][0]["files"] == ["draft.txt"]


def test_sync_says_when_edits_are_gone(human, agent):
    human.git("restore", "app.txt")
    (warning,) = human.json("session", "sync", "s")["warnings"]
    assert "app.txt" in warning and "draft.txt" not in warning
    assert (agent.line(2), agent.read("draft.txt"), human.changed("s")) == ("line 2", "one\n", {})
