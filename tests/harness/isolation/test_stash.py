"""Every worktree shares one stash, so a run without a sandbox can take the human's entries."""

import pytest

from harness.isolation.run import finish_isolation


def stash(repo, text):
    repo.edit(1, text)
    repo.git("stash", "-qm", text)
    return repo.git("rev-parse", "stash")


@pytest.mark.parametrize(
    ("command", "taken"),
    [
        ("git stash; git stash pop", ["newer"]),
        ("git stash drop 'stash@{1}'", ["older"]),
        ("git stash pop; git stash", ["newer"]),
        ("git stash clear", ["newer", "older"]),
        ("echo x >> README.md; git stash; git stash pop", []),
    ],
)
def test_each_entry_that_was_taken_is_named_and_kept(repo, begin, command, taken):
    commits = {text: stash(repo, text) for text in ("older", "newer")}
    run = begin("off")
    run.sh(command)
    leaks = run.finish()
    assert [leak.kind for leak in leaks] == ["stash_taken"] * len(taken)
    repo.git("gc", "-q", "--prune=now")
    for leak, text in zip(leaks, taken, strict=True):
        repo.git(*leak.message.rpartition("git ")[2].split())
        assert repo.git("rev-parse", "stash") == commits[text]


def test_an_entry_from_during_a_run_that_crashed(repo, begin):
    run = begin("off")
    commit = stash(repo, "mine")
    run.refresh()
    run.sh("git stash pop")
    [leak] = finish_isolation(run.repo, run.record)
    assert commit in leak.message


def test_the_humans_own_pop_and_the_sessions_own_entry_raise_nothing(repo, begin):
    first = begin("off")
    first.sh("echo x >> README.md; git stash")
    first.finish()
    stash(repo, "mine")
    run = begin("off")
    repo.edit(20, "committed meanwhile")
    repo.commit()
    repo.git("stash", "pop")
    run.refresh()
    repo.edit(1, "and edited")
    run.sh("git stash pop")
    assert run.finish() == []


def test_a_sandboxed_run_is_not_blamed(repo, begin):
    stash(repo, "mine")
    run = begin("repo")
    run.refresh()
    repo.git("stash", "drop")
    assert run.finish() == []
