"""`diff --commit`, `diff --checkpoint` and `read --checkpoint`."""

import pytest

from harness.project.repository import find_repository
from harness.worktrees.snapshots import add_checkpoint
from tests.support import GZ_IA, InProcess, make_repository

pytestmark = pytest.mark.slow


def checkpoint(human):
    add_checkpoint(find_repository(human.path), "s", "turn")


@pytest.fixture
def worked(human, agent):
    """Checkpoint 1 has one commit and an untracked file. Checkpoint 2 has a second commit."""
    agent.commit("Add a", {"a.txt": "first\n"})
    agent.write("loose.txt", "loose\n")
    checkpoint(human)
    agent.commit("Change a\n\nIt was wrong.", {"a.txt": "second\n"})
    checkpoint(human)
    agent.write("a.txt", "third\n")
    return agent


def paths(diff):
    return [file["path"] for file in diff["files"]]


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_each_view_shows_the_work_as_it_was(tmp_path, monkeypatch, algorithm):
    monkeypatch.setenv("GIT_DEFAULT_HASH", algorithm)
    human = make_repository(tmp_path / "repo", InProcess)
    agent = human.session("s")
    first = agent.commit("Add a", {"a.txt": "first\n"})
    agent.write("loose.txt", "loose\n")
    checkpoint(human)
    agent.commit("Change a", {"a.txt": "second\n"})
    assert len(first) == {"sha1": 40, "sha256": 64}[algorithm]

    latest = human.json("session", "diff", "s", "--commit", "HEAD")
    assert (latest["commit"]["subject"], latest["commit"]["parents"]) == ("Change a", [first])
    assert paths(latest) == ["a.txt"] and latest["patch"].endswith("-first\n+second\n")
    assert human.gz("session", "diff", "s", "--commit", first[:8]).stdout.endswith("@@\n+first\n")
    then = human.json("session", "diff", "s", "--checkpoint", 1)
    assert (then["checkpoint"], paths(then)) == (1, ["a.txt", "loose.txt"]) and "+first" in then["patch"]
    assert human.changed("s", "--checkpoint", 1, "--", "loose.txt") == {"loose.txt": "added"}
    read = human.json("session", "read", "s", "a.txt", "--checkpoint", 1)
    assert read == {"id": "s", "path": "a.txt", "checkpoint": 1, "encoding": "utf-8", "content": "first\n"}


def test_none_is_a_review(human, worked):
    human.gz("session", "diff", "s")
    worked.commit("All of it")
    worked.commit("More", {"a.txt": "fourth\n"})
    checkpoint(human)
    for view in (["--commit", "HEAD"], ["--checkpoint", 3]):
        assert "does not count as a review" in human.gz("session", "diff", "s", *view).stderr
        assert "+fourth" in human.json("session", "diff", "s", *view)["patch"]
    human.gz("session", "read", "s", "a.txt", "--checkpoint", 3)
    assert human.error("session", "get", "s", "--yes")["kind"] == "changed_since_review"


def test_bad_values_are_explained(human, worked):
    for words, kind, said in [
        (["diff", "s", "--commit", "nope"], "not_found", "names no single commit"),
        (["diff", "s", "--commit", ""], "not_found", "names no single commit"),
        (["diff", "s", "--commit=--output=x"], "not_found", "names no single commit"),
        (["diff", "s", "--commit", "main..HEAD"], "not_found", "names no single commit"),
        (["diff", "s", "--commit", "main"], "not_found", "not one of the commits of session s"),
        (["diff", "s", "--checkpoint", 0], "unknown_checkpoint", "it has 1 to 2"),
        (["diff", "s", "--checkpoint", 1, "--commit", "HEAD"], "usage", "each choose"),
        (["diff", "s", "--checkpoint", 1, "--since-review"], "usage", "each choose"),
        (["read", "s", "--checkpoint", 1], "usage", "needs the path"),
        (["read", "s", "a.txt", "--checkpoint", 9], "unknown_checkpoint", "it has 1 to 2"),
        (["read", "s", "b.txt", "--checkpoint", 1], "not_found", "at checkpoint 1"),
    ]:
        error = human.error("session", *words, code=2)
        assert error["kind"] == kind and said in error["message"] and error["hints"], words


def test_a_commit_that_a_rewind_dropped_can_still_be_read(human, worked):
    dropped = worked.head
    human.gz("session", "rewind", "s", 1)
    assert worked.head != dropped
    found = human.json("session", "diff", "s", "--commit", dropped)
    assert found["commit"]["message"] == "Change a\n\nIt was wrong."


def test_the_context_can_be_chosen(human, agent):
    agent.edit(10, "ten")
    assert "@@ -5,11 +5,11 @@" in human.gz("session", "diff", "s", "-U", 5).stdout


def test_filtered_files_are_shown_as_the_plain_diff_shows_them(human, terminal):
    human.git("config", "filter.vault.clean", "gzip -n")
    human.git("config", "filter.vault.smudge", "gzip -d")
    human.git("config", "diff.vault.textconv", "cat")
    human.commit("Keys", {".gitattributes": "*.key filter=vault diff=vault\n", "a.key": "old\n"})
    human.session("s").commit("Rotate", {"a.key": "new\n"})
    checkpoint(human)
    assert human.gz("session", "read", "s", "a.key", "--checkpoint", 1).stdout == "new\n"
    piped = human.gz("session", "diff", "s").stdout
    assert "GIT binary patch" in piped
    for view in (["--commit", "HEAD"], ["--checkpoint", 1]):
        assert human.gz("session", "diff", "s", *view).stdout == piped
    both = '"$0" session diff s --commit HEAD && "$0" session diff s --checkpoint 1'
    terminal.start(human.path, "sh", "-c", both, GZ_IA)
    terminal.expect("[exit 0]")
    assert terminal.screen.count("-old\n+new") == 2


def test_path_list_and_get_do_not_import_gitpython(human, worked):
    def imports_it(*words):
        report = human.as_process().gz("session", *words, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        return any(line.endswith(" git.cmd") for line in report.splitlines())

    assert imports_it("diff", "s", "--commit", "HEAD")
    for words in (["path", "s"], ["list"], ["get", "s", "--yes"]):
        assert not imports_it(*words), words
