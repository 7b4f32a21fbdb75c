"""Histories in which git's own merge base gives the wrong answer."""

import pytest

pytestmark = pytest.mark.slow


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


def test_a_line_of_the_human_next_to_landed_work_is_never_reverted_in_silence(human, agent):
    agent.write("start.txt", "s\n")
    human.edit(2, "human")
    human.commit()
    human.gz("session", "sync", "s")
    agent.edit(1, "agent")
    human.get("s")
    human.gz("session", "rewind", "s", 1)
    assert human.get("s", code=3)["error"]["files"] == ["app.txt"]
    assert human.line(2) == "human"


@pytest.mark.parametrize("rewrite", ["rebase", "squash"])
def test_the_humans_fix_of_landed_lines_survives_rewritten_history(human, agent, rewrite):
    start = human.head
    for number in (1, 10):
        agent.edit(number, "agent")
        human.get("s", "--no-commit" if rewrite == "squash" else "--latest")
    if rewrite == "squash":
        human.commit()
    else:
        human.git("switch", "-qc", "upstream", start)
        human.commit(files={"theirs.txt": "t\n"})
        human.git("rebase", "-q", "upstream", "main")
    human.edit(1, "fixed")
    human.commit()
    agent.edit(10, "again")
    human.get("s")
    assert (human.line(1), human.line(10)) == ("fixed", "again")


def test_a_file_that_the_human_built_on_and_reset_away_is_not_taken_for_got(human, agent):
    start = human.head
    agent.write("new.txt", "agent\n")
    human.get("s")
    human.commit(files={"new.txt": "polished\n"})
    human.gz("session", "sync", "s")
    human.git("reset", "-q", "--hard", start)
    assert human.error("session", "rm", "s")["files"] == ["new.txt"]


def test_half_of_a_staged_file_that_was_dropped_comes_again(human, agent):
    agent.edit(1, "agent")
    agent.edit(10, "agent")
    human.get("s", "--no-commit")
    human.edit(10, "line 10")
    human.commit()
    agent.edit(1, "again")
    human.get("s")
    assert (human.line(1), human.line(10)) == ("again", "agent")


def test_a_commit_that_the_agent_merged_and_the_human_dropped_stays_out(human, agent):
    agent.commit(files={"own.txt": "o\n"})
    human.commit(files={"secret.txt": "s\n"})
    agent.git("merge", "-q", "main", "-m", "Merge")
    human.gz("session", "diff", "s")
    human.git("reset", "-q", "--hard", "HEAD^")
    assert human.get("s")["results"][0]["files"] == ["own.txt"]


def test_work_that_the_human_merged_by_hand_and_reset_away_is_offered_again(human, agent):
    agent.commit(files={"own.txt": "o\n"})
    human.gz("session", "diff", "s")
    human.git("merge", "-q", "harness/s")
    assert not human.get("s")["landed"]
    human.git("reset", "-q", "--hard", "HEAD^")
    assert human.get("s")["results"][0]["files"] == ["own.txt"]


def test_path_takes_every_file_that_the_preview_lists(human, agent, landed):
    agent.edit(1, "line 1")  # no longer in the diff, but still to be taken back
    agent.write("README.md", "# demo\nagent\n")
    human.git("mv", "README.md", "MOVED.md")
    human.commit()
    for path in human.json("session", "get", "s", "--dry-run")["results"][0]["files"]:
        assert human.get("s", "--path", path)["results"][0]["files"] == [path]
    assert (human.line(1), human.read("MOVED.md")) == ("line 1", "# demo\nagent\n")


def test_a_clean_sync_after_a_get_needs_no_new_review(human, agent, landed):
    agent.edit(1, "second")
    human.gz("session", "diff", "s")
    human.gz("session", "sync", "s")
    human.get("s")
    assert human.line(1) == "second"


def test_two_gets_of_one_line_that_were_synced_and_reset_away_land_again(human, agent, landed):
    agent.edit(1, "second")
    human.get("s")
    human.gz("session", "sync", "s")
    human.git("reset", "-q", "--hard", "HEAD~2")
    agent.edit(1, "third")
    human.get("s")
    assert human.line(1) == "third"


@pytest.mark.parametrize("second", ["first", "second"])
def test_a_dropped_commit_of_one_staged_get_is_not_taken_for_the_next(human, agent, second):
    agent.edit(1, "first")
    agent.write("new.txt", "n\n")
    human.get("s", "--no-commit")
    human.commit("Both")
    human.gz("session", "sync", "s")
    human.gz("session", "rewind", "s", 1)
    human.git("reset", "-q", "--hard", "HEAD^")
    agent.edit(1, second)
    human.get("s", "--no-commit", "--path", "app.txt")
    human.commit("One")
    human.gz("session", "rewind", "s", 2)
    human.get("s")
    assert (human.line(1), human.read("new.txt")) == ("first", "n\n")


def test_many_staged_gets_start_no_more_git_than_two(human, agent, git_commands):
    counts = []
    for number in range(5):
        agent.edit(1, f"round {number}")
        agent.write(f"new{number}.txt", f"{number}\n")
        git_commands.clear()
        assert human.get("s", "--no-commit")["results"][0]["files"] == ["app.txt", f"new{number}.txt"]
        assert human.json("session", "show", "s")["landed"]
        counts.append(len(git_commands))
    assert counts[4] == counts[2] > 0


def test_one_of_several_staged_files_that_the_human_rewrote_is_not_taken_for_got(human, agent):
    agent.edit(1, "first")
    human.get("s", "--no-commit")
    agent.write("new.txt", "n\n")
    human.get("s", "--no-commit")
    human.git("checkout", "HEAD", "app.txt")
    human.edit(10, "mine")
    assert not human.json("session", "show", "s")["landed"]
    assert human.error("session", "rm", "s")["files"] == ["app.txt"]
