"""Histories in which git's own merge base gives the wrong answer."""

import pytest


@pytest.fixture
def landed(human, agent):
    agent.edit(1, "first")
    human.get("s")


def test_the_agent_edits_lines_that_have_landed(human, agent, landed):
    agent.edit(1, "second")
    human.get("s")
    assert human.line(1) == "second"


def test_the_agent_takes_back_lines_that_have_landed(human, agent, landed):
    agent.edit(1, "line 1")
    human.get("s")
    assert human.line(1) == "line 1"


def test_the_human_fixes_lines_that_have_landed(human, agent, landed):
    human.edit(1, "fixed")
    human.commit()
    agent.edit(10, "more")
    human.get("s")
    assert (human.line(1), human.line(10)) == ("fixed", "more")


def test_a_file_amended_out_of_the_base_stays_out(human):
    human.commit(files={"secret.txt": "s\n", "kept.txt": "k\n"})
    human.session("s").commit(files={"new.txt": "n\n"})
    human.git("rm", "-q", "secret.txt")
    human.git("commit", "-q", "--amend", "--no-edit")
    assert human.get("s")["results"][0]["files"] == ["new.txt"]


def test_the_agent_merges_main_to_resolve_a_conflict(human, agent):
    agent.edit(1, "agent")
    agent.commit()
    human.edit(1, "human")
    human.write("mine.txt", "m\n")
    human.commit()
    agent.git("merge", "main", check=False)
    assert human.get("s", code=3)["error"]["files"] == ["app.txt"]
    agent.git("checkout", "--ours", "app.txt")
    agent.edit(1, "both")
    agent.git("commit", "-qam", "Merge")
    assert human.changed("s") == {"app.txt": "modified"}
    human.get("s")
    assert human.line(1) == "both"


def test_the_agent_drops_a_merge_of_main_after_a_get(human, agent):
    start = agent.commit(files={"a.txt": "a\n"})
    human.commit(files={"mine.txt": "m\n"})
    agent.git("merge", "-q", "main", "-m", "Merge")
    human.get("s")
    agent.git("reset", "-q", "--hard", start)
    agent.write("b.txt", "b\n")
    assert human.get("s")["results"][0]["files"] == ["b.txt"]


def test_after_the_humans_reset_it_lands_again(human, landed):
    human.git("reset", "-q", "--hard", "HEAD^")
    assert human.error("session", "rm", "s")["kind"] == "unlanded_work"
    assert human.get("s")["landed"]


def test_after_the_humans_revert_it_takes_again(human, landed):
    human.git("revert", "--no-edit", "HEAD")
    assert "--again" in human.gz("session", "get", "s", "--yes").stderr
    assert human.line(1) == "line 1"
    human.get("s", "--again")
    assert human.line(1) == "first"


@pytest.mark.parametrize("message", [["--no-edit"], ["-m", "No trailer"]])
def test_a_rewritten_landing_is_still_recognised(human, agent, landed, message):
    human.write("mine.txt", "m\n")
    human.git("add", "mine.txt")
    human.git("commit", "-q", "--amend", *message)
    agent.edit(1, "second")
    human.get("s")
    assert human.line(1) == "second"


def test_no_commit_stages_and_the_next_get_knows(human, agent):
    agent.edit(1, "first")
    head = human.head
    result = human.get("s", "--no-commit")
    assert (result["landed"], result["results"][0]["commit"]) == (True, None)
    assert (human.head, human.status) == (head, "M  app.txt")
    assert not human.get("s", "--no-commit")["landed"] and not human.get("s")["landed"]
    agent.edit(1, "second")
    assert human.get("s", code=1)["error"]["kind"] == "staged_work"
    human.get("s", "--no-commit")
    human.git("commit", "-qm", "Mine")
    agent.edit(1, "third")
    human.get("s")
    assert (human.line(1), human.status) == ("third", "")


def test_staged_work_that_is_touched_up_counts_as_got(human, agent):
    agent.edit(1, "first")
    human.get("s", "--no-commit")
    human.edit(1, "touched up")
    human.commit()
    agent.edit(10, "more")
    human.get("s")
    assert (human.line(1), human.line(10)) == ("touched up", "more")


def test_staged_work_that_is_dropped_comes_again(human, agent):
    agent.edit(1, "first")
    agent.write("kept.txt", "k\n")
    human.get("s", "--no-commit")
    human.git("commit", "-qm", "Half", "kept.txt")
    human.git("reset", "-q", "--hard")
    assert human.error("session", "rm", "s")["files"] == ["app.txt"]
    assert human.get("s")["results"][0]["files"] == ["app.txt"]


def test_staged_work_counts_for_rm_but_not_for_prune(human, agent):
    agent.edit(1, "first")
    human.get("s", "--no-commit")
    assert human.json("session", "prune", "--yes")["actions"] == []
    assert human.json("session", "rm", "s")["results"][0]["removed"]


@pytest.mark.parametrize(
    "instead", ["another session", "the human, on one of two files", "the human, on one of two lines"]
)
def test_staged_work_that_was_dropped_for_something_else_conflicts(human, agent, instead):
    agent.edit(5, "agent")
    if "files" in instead:
        agent.write("test.txt", "t\n")
    if "lines" in instead:
        agent.edit(15, "agent")
    human.get("s", "--no-commit")
    human.git("reset", "-q", "--hard")
    assert not human.json("session", "show", "s")["landed"]
    if instead == "another session":
        human.session("other").edit(5, "other")
        human.get("other")
    else:
        human.edit(5, "human")
        human.commit()
    assert human.get("s", code=3)["error"]["files"] == ["app.txt"]
    assert human.error("session", "rm", "s")["kind"] == "unlanded_work"


def test_an_earlier_get_that_was_dropped_comes_again(human, agent, landed):
    agent.write("second.txt", "2\n")
    human.get("s")
    assert human.json("session", "show", "s")["landed"]
    human.git("rebase", "-q", "--onto", "HEAD~2", "HEAD~1")
    assert not human.json("session", "show", "s")["landed"]
    assert human.get("s")["results"][0]["files"] == ["app.txt"]


def test_the_diff_shows_synced_work_that_the_human_has_reset_away(human, agent, landed):
    human.gz("session", "sync", "s")
    human.git("reset", "-q", "--hard", "HEAD^")
    assert human.changed("s") == {"app.txt": "modified"}
