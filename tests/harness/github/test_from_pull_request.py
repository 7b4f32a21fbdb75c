"""Sessions that start from a pull request, or from uncommitted edits, and what `session pr` sends of them."""

import json

import pytest

from tests.harness.github.standins import Answer
from tests.support import GZ_IA, Checkout

NEW = ("session", "new", "--name", "s", "--driver", "shell", "--pr", "7")
PR = ("session", "pr", "s", "--yes")
FORK = "git@github.com:stranger/demo.git"

pytestmark = [pytest.mark.usefixtures("writer"), pytest.mark.slow]


@pytest.fixture
def fork(github, project, remote, tmp_path):
    """The stranger's repository, with pull request 7 on its branch `fix`."""
    fork = Checkout(tmp_path / "fork")
    project.git("clone", "-q", ".", fork.path)
    project.git("config", f"url.{fork.path}.insteadOf", FORK)
    fork.git("config", "receive.denyCurrentBranch", "updateInstead")
    fork.git("switch", "-qc", "fix")
    fork.commit("Their fix", {"fix.txt": "theirs\n"})
    publish(fork, remote)
    pull = {"title": "Fix it", "user": {"login": "stranger"}, "state": "open"}
    pull["html_url"] = "https://github.com/octo/demo/pull/7"
    pull["base"] = {"ref": "main", "repo": {"full_name": "octo/demo"}}
    pull["head"] = {"ref": "fix", "repo": {"full_name": "stranger/demo", "ssh_url": FORK}}
    github.others["/repos/octo/demo/pulls/7"] = Answer(200, pull)
    return fork


def publish(fork, remote):
    fork.git("push", "-qf", remote.path, "HEAD:refs/pull/7/head")


@pytest.fixture
def ran(project, tmp_path):
    """The names of the human's commands that have run."""
    log = project.write(".git/ran", "")
    project.write(".env", "SECRET=1\n")
    project.commit("Include", {".worktreeinclude": ".env\n"})
    project.script(".git/hooks/post-checkout", f"echo hook >> {log}")
    project.configure("".join(f'{key} = ["echo {key} >> {log}"]\n' for key in ("setup", "check", "teardown")))
    return lambda: log.read_text().split()


def test_without_consent_nothing_is_copied_or_run(gz, project, fork, ran):
    error = json.loads(gz(*NEW[:-1], "octo/demo#7", "--json", "--", "true", code=1).stdout)["error"]
    assert error["kind"] == "confirmation_required" and "--yes" in error["hints"][0]
    assert gz.json("session", "list")["sessions"] == []
    work = Checkout(gz.json(*NEW, "--no-start")["path"])
    assert work.head == fork.head
    work.write("more.txt", "x\n")
    for command in (("resume", "s", "--", "true"), ("check", "s"), ("get", "s", "--yes")):
        assert "session trust s" in gz("session", *command, code=1).stderr
    gz("session", "rm", "s", "--force")
    assert "session trust s" in gz("session", "restore", "s").stderr
    assert ran() == [] and not (work / ".env").exists()

    assert gz.json("session", "trust", "s", "--yes")["changed"]
    assert ran() == ["hook", "setup"] and work.read(".env") == "SECRET=1\n"
    assert [file["path"] for file in gz.json("session", "diff", "s")["files"]] == ["more.txt"]


@pytest.mark.parametrize(("key", "code", "expected"), [("y", 0, ["hook", "setup"]), ("n", 1, [])])
def test_a_terminal_is_asked(project, fork, ran, terminal, key, code, expected):
    terminal.start(project.path, GZ_IA, *NEW, "--headless", "--", "true")
    terminal.expect("Trust it?")
    assert "by stranger: Fix it" in terminal.screen and ran() == []
    terminal.press(key)
    terminal.expect(f"[exit {code}]")
    assert ran() == expected


def test_the_work_is_added_to_the_forks_branch(gz, github, remote, fork):
    work, theirs = Checkout(gz.json(*NEW, "--no-start", "--yes")["path"]), fork.head
    work.write("fix.txt", "ours\n")
    result = gz.json(*PR)
    assert (result["number"], result["created"], result["pushed"]) == (7, False, True)
    assert fork.git("rev-parse", "HEAD^@") == theirs and fork.read("fix.txt") == "ours\n"
    assert not gz.json(*PR)["pushed"]

    work.write("fix.txt", "ours, again\n")
    theirs = fork.commit("Their second", {"second.txt": "x\n"})
    publish(fork, remote)
    assert gz.error(*PR)["kind"] == "diverged" and fork.head == theirs
    assert gz.json("session", "sync", "s")["files"] == ["second.txt"]
    assert not gz.json("session", "show", "s")["pr"]["trusted"]
    gz(*PR)
    assert fork.git("rev-parse", "HEAD^@") == theirs and fork.read("fix.txt") == "ours, again\n"

    gz("session", "rewind", "s", "1")  # from here, a push would undo their second commit
    assert gz.error(*PR)["kind"] == "diverged" and not github.writes


def test_a_sync_does_not_leave_the_pull_request_behind(gz, project, fork):
    work = Checkout(gz.json(*NEW, "--no-start")["path"])
    ours = project.commit("Move on", {"later.txt": "x\n"})
    project.git("push", "-q", "origin", "main")
    assert gz.error("session", "sync", "s", "--onto", "main")["kind"] == "foreign_history"
    work.git("merge", "-q", "--no-edit", "main")
    theirs = fork.head
    gz(*PR)
    assert fork.git("rev-parse", "HEAD^@").split() == [theirs, ours]


def test_a_closed_pull_request_is_not_pushed_to(gz, github, fork):
    Checkout(gz.json(*NEW, "--no-start")["path"]).write("more.txt", "x\n")
    github.others["/repos/octo/demo/pulls/7"].body["state"] = "closed"
    before = fork.head
    assert "no longer open" in gz.error(*PR)["message"] and fork.head == before


def test_uncommitted_edits_are_never_sent(gz, github, project, remote):
    project.edit(2, "mine")
    project.write("draft.txt", "private\n")
    work = gz.session("s", "--with-changes")
    work.edit(15, "agent")
    gz(*PR)
    assert remote.git("diff", "--numstat", "main", "harness/s") == "1\t1\tapp.txt"
    work.write("draft.txt", "private\nmore\n")
    assert gz.error(*PR, code=3)["files"] == ["draft.txt"]
    assert "draft.txt" not in remote.git("rev-list", "--objects", "--all").split()


def test_a_renamed_branch_keeps_its_pull_request(gz, github, project, remote):
    work = gz.session("s")
    work.write("a.txt", "a\n")
    gz(*PR)
    work.git("branch", "-m", "feature/x")
    work.write("b.txt", "b\n")
    assert (gz.json(*PR)["branch"], len(github.writes)) == ("harness/s", 1)
