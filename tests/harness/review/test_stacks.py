"""A session that starts from another's work."""

import json

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def parent(human):
    """One commit, and uncommitted work on top."""
    parent = human.session("parent")
    parent.edit(2, "parent")
    parent.commit("The parent's own")
    parent.write("new.txt", "one\ntwo\n")
    return parent


@pytest.fixture
def child(human, parent):
    """Its changes touch the parent's lines."""
    child = human.session("child", "--from", "par")
    child.edit(3, "child")
    child.commit("The child's own")
    child.edit(2, "child", "new.txt")
    return child


def refusal(human, *args):
    before = human.everything()
    error = human.get(*args, code=1)["error"]
    assert (error["kind"], human.everything()) == ("parent_not_landed", before)
    return error


def test_a_child_has_its_parents_files_and_only_its_own_work(human, parent, child):
    assert human.changed("child") == {"app.txt": "modified", "new.txt": "modified"}
    (parent_row, row) = human.json("session", "list")["sessions"]
    assert (row["parent"], row["base"]["ref"], row["ahead"]) == ("parent", "main", 1)
    assert (row["changes"]["added"], row["conflicts"], row["overlaps"], row["landed"]) == (2, [], [], False)
    assert parent_row["parent"] is None and parent.status == "?? new.txt"
    assert "on parent" in human.gz("session", "list").stdout
    assert human.json("session", "overlap")["pairs"] == []
    assert json.loads(human.read(".git/harness/child.json"))["v"] == 2
    assert "gz-ia session get parent child" in "\n".join(refusal(human, "child")["hints"])

    made = human.gz("session", "new", "--driver", "shell", "--no-start", "--base", "harness/parent")
    assert "1 uncommitted change" in made.stderr and "--from parent" in made.stderr
    clash = human.error("session", "new", "--no-start", "--from", "parent", "--base", "main", code=2)
    assert "both say where to start" in clash["message"]

    assert [x["session"] for x in human.get("child", "parent", "--rm")["results"]] == ["parent", "child"]
    assert (human.line(2), human.line(3), human.read("new.txt")) == ("parent", "child", "one\nchild\n")
    assert human.state("child") == "removed"


@pytest.mark.parametrize("flags", [(), ("--merge",)])
def test_a_child_lands_after_its_parent_is_gone_and_its_name_is_taken(human, child, flags):
    human.configure("keep_removed_days = 0\n")
    human.get("parent", "--rm", *flags)
    human.session("parent").write("unrelated.txt", "x\n")
    human.gz("session", "prune", "--yes")
    human.git("gc", "-q", "--prune=now")
    assert human.json("session", "show", "child")["parent"] == "old1-parent"
    assert human.get("child", *flags)["warnings"] == []
    assert (human.line(2), human.line(3), human.read("new.txt")) == ("parent", "child", "one\nchild\n")
    history = human.git("log", "--format=%s")
    assert "The work of session" not in history and (not flags or "The child's own" in history)
    child.edit(3, "again")
    assert human.get("child", *flags)["results"][0]["files"] == ["app.txt"]


def test_a_child_waits_for_the_part_that_it_builds_on(human, parent):
    human.session("child", "--from", "parent").edit(3, "child")
    human.get("parent", "--path", "app.txt")
    refusal(human, "child")
    human.gz("session", "rm", "--force", "parent")
    (warning,) = human.get("child")["warnings"]
    assert "left out" in warning and "new.txt" in warning
    assert human.line(3) == "child" and not (human / "new.txt").exists()


def test_list_says_that_the_parent_has_newer_work_until_a_sync(human, parent, child):
    def moved_on():
        return [row["id"] for row in human.json("list")["sessions"] if row["parent_moved_on"]]

    human.commit("Mine", {"mine.txt": "x\n"})
    assert not moved_on()
    parent.edit(15, "newer")
    assert moved_on() == ["child"] and "on parent, which has newer work" in human.gz("list").stdout
    human.gz("session", "sync", "child")
    assert not moved_on()
    parent.commit("The same files")
    assert not moved_on()


def test_three_deep_through_an_undo_and_newer_work(human, parent, child):
    third = human.session("third", "--from", "child")
    third.edit(4, "third")
    assert refusal(human, "third")["sessions"] == ["parent", "child", "third"]
    human.get("parent")
    assert refusal(human, "third")["sessions"] == ["child", "third"]
    human.gz("session", "undo", "parent", "--yes")
    refusal(human, "child")
    refusal(human, "child", "third")

    parent.edit(15, "newer")
    human.commit("Mine", {"mine.txt": "x\n"})
    assert human.json("session", "sync", "third")["files"] == ["app.txt", "mine.txt"]
    assert (third.line(15), human.changed("third")) == ("newer", {"app.txt": "modified"})
    assert not human.json("session", "sync", "third")["synced"]

    human.get("parent")
    parent.edit(15, "not for now")  # newer work does not hold the children back
    human.get("child", "third")
    assert [human.line(n) for n in (2, 3, 4, 15)] == ["parent", "child", "third", "newer"]


def test_sync_keeps_the_childs_commits_and_follows_the_parent_onto_the_base(human, parent, child):
    human.get("child", code=1)
    human.gz("session", "diff", "child")
    parent.edit(15, "newer")
    assert human.json("session", "sync", "child")["source"] == "parent"
    assert human.json("session", "read", "child")["commits"][0]["subject"] == "The child's own"

    human.edit(15, "mine")
    human.commit()
    parent.edit(18, "newest")
    (warning,) = human.json("session", "sync", "child")["warnings"]
    assert "sync parent" in warning and (child.line(15), child.line(18)) == ("newer", "newest")
    human.git("reset", "-q", "--hard", "HEAD^")

    human.get("parent", "--rm")
    assert human.json("session", "sync", "child")["source"] == "main"
    assert child.git("merge-base", "HEAD", "main") == human.head
    assert "The work of session" not in child.git("log", "--format=%s")
    human.gz("session", "undo", "parent", "--yes")
    assert "restore parent" in refusal(human, "child")["hints"][0]
    human.gz("session", "restore", "parent")
    human.get("parent", "child")  # the review still stands
    assert [human.line(n) for n in (2, 3, 15, 18)] == ["parent", "child", "newer", "newest"]


def test_a_child_can_leave_a_parent_that_never_lands(human, parent):
    child = human.session("child", "--from", "parent")
    (child / "new.txt").unlink()
    assert human.error("session", "rm", "child")["kind"] == "unlanded_work"
    child.edit(10, "child")
    human.gz("session", "rm", "--force", "parent")
    assert "sync child --onto main" in refusal(human, "child")["hints"][-1]
    assert not human.json("session", "sync", "child")["synced"]
    assert "left out" in human.json("session", "sync", "child", "--onto", "main")["warnings"][0]
    human.get("child")
    assert (human.line(2), human.line(10)) == ("line 2", "child")


def test_the_humans_edits_stay_theirs_through_a_stack(human):
    human.edit(1, "mine")
    human.session("parent", "--with-changes").edit(8, "parent")
    child = human.session("child", "--from", "parent")
    child.write("child.txt", "x\n")
    human.edit(1, "mine, later")
    human.gz("session", "sync", "child")
    assert (child.line(1), child.line(8)) == ("mine, later", "parent")
    assert human.changed("child") == {"child.txt": "added"}
    human.commit("Mine")
    human.get("parent", "child", "--merge")
    assert "Uncommitted" not in human.git("log", "--format=%s") and (human / "child.txt").exists()


def test_a_child_that_amends_its_parents_commit_still_holds_only_its_own_work(human, parent):
    child = human.session("child", "--from", "parent")
    child.edit(3, "child")
    child.git("commit", "-qa", "--amend", "-m", "All in one")
    assert human.changed("child") == {"app.txt": "modified"}
    human.get("parent", "--path", "app.txt")
    human.gz("session", "discard", "parent", "--yes")
    human.get("child")
    assert (human.line(2), human.line(3), (human / "new.txt").exists()) == ("parent", "child", False)


def test_a_conflict_with_what_the_parent_landed_is_resolved_in_the_child(human, parent, child):
    parent.edit(2, "rewritten", "new.txt")
    human.get("parent")
    assert human.json("session", "show", "child")["conflicts"] == ["new.txt"]
    assert human.get("child", code=3)["error"]["files"] == ["new.txt"]
    human.gz("session", "sync", "child", code=3)
    child.commit("Resolve", {"new.txt": "one\nboth\n"})
    human.get("child")
    assert (human.line(3), human.read("new.txt")) == ("child", "one\nboth\n")
