"""`kill -9` before each step that changes something. Nothing is lost, and the next command recovers."""

import itertools
import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support import GZ_IA, InProcess

pytestmark = pytest.mark.slow

CHANGING_CALLS = {"os.rename", "os.remove", "os.link", "os.symlink", "shutil.rmtree"}
CHANGING_GIT = {"update-ref", "reset", "add", "-u", "--refresh", "--reset"}


def changes_something(human, event, args):
    """Whether an audit event is a step of the sweep."""
    if event == "subprocess.Popen":
        return CHANGING_GIT & set(args[1])
    ours = event in CHANGING_CALLS and str(args[0]).startswith(str(human.path))
    return ours and os.path.lexists(args[0]) and "/index-" not in str(args[0])


def killed_at(step, human, command, code):
    """Run the command in a child that dies before its Nth change. False if it finished first."""
    if pid := os.fork():
        status = os.waitpid(pid, 0)[1]
        assert os.WIFSIGNALED(status) or os.WEXITSTATUS(status) == 0
        return os.WIFSIGNALED(status)
    steps = itertools.count()

    def watch(event, args):
        if changes_something(human, event, args) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(watch)
        human.gz(*command.split(), code=code)
        os._exit(0)
    finally:
        os._exit(1)


def crashes(human, command, tmp_path, code=0):
    """Yield once for each step, with the repository as a kill at that step leaves it."""
    saved = shutil.copytree(human.path, tmp_path / "saved", symlinks=True)
    for step in itertools.count():
        if not killed_at(step, human, command, code):
            assert step >= 5
            return
        yield
        assert human.git("fsck", "--no-dangling") == ""
        shutil.rmtree(human.path)
        shutil.copytree(saved, human.path, symlinks=True)


@pytest.fixture
def busy(human, agent):
    agent.commit(files={"dir/new.txt": "n\n"})
    agent.edit(1, "agent")
    (agent / "README.md").unlink()
    agent.write(".env", "the agent's\n")
    human.write("staged.txt", "s\n")
    human.git("add", "staged.txt")
    human.write("staged.txt", "and edited\n")


def contents(human):
    return human.git("rev-parse", "HEAD^{tree}"), human.git("ls-files", "--stage"), human.files()


def test_new(human, tmp_path):
    human.write(".env", "e\n")
    human.write(".worktreeinclude", ".env\n")
    before = human.everything()
    for _ in crashes(human, "session new --name s --driver shell --no-start", tmp_path):
        agent = human.session("s")
        assert (agent.status, agent.read(".env"), agent.line(1), human.state("s")) == (
            "",
            "e\n",
            "line 1",
            "ready",
        )
        assert len(human.git("worktree", "list").splitlines()) == 2 and human.everything() == before


@pytest.mark.parametrize(
    ("command", "first"),
    [("get s --yes", None), ("get s --yes --no-commit", None), ("undo s --yes", "get s --yes")],
)
def test_get_and_undo(human, busy, tmp_path, command, first):
    if first:
        human.gz("session", *first.split())
    before, outcomes = contents(human), []
    for _ in crashes(human, f"session {command}", tmp_path):
        human.gz("session", "show", "s")
        settled = contents(human)
        human.gz("session", *command.split())
        outcomes.append((settled, contents(human)))
        assert not (human / ".git/index.lock").exists()
    after = contents(human)
    assert after != before
    assert all(settled in (before, after) and retried == after for settled, retried in outcomes)


def session_state(human, agent):
    base = human.json("session", "show", "s")["base"]
    merging = agent.git("rev-parse", "--quiet", "--verify", "MERGE_HEAD", check=False)
    return contents(agent), merging, base, human.changed("s")


@pytest.mark.parametrize(
    ("command", "first", "line", "code"),
    [
        ("sync s", None, 20, 0),
        ("sync s", None, 1, 3),
        ("rewind s 1", "sync s", 1, 0),
        ("discard s --yes", None, 20, 0),
    ],
)
def test_sync_rewind_and_discard(human, agent, busy, tmp_path, command, first, line, code):
    human.edit(line, "human")
    human.commit(files={"app.txt": human.read("app.txt"), "mine/file.txt": "m\n"})
    if first:
        human.gz("session", *first.split(), code=3)
    before, outcomes = session_state(human, agent), []
    for _ in crashes(human, f"session {command}", tmp_path, code):
        settled = session_state(human, agent)
        human.gz("session", *command.split(), code=code)
        outcomes.append((settled, session_state(human, agent)))
    after = session_state(human, agent)
    assert after != before
    assert all(settled in (before, after) and retried == after for settled, retried in outcomes)


def test_a_half_written_sync_is_never_work_and_keeps_later_edits(human, agent):
    agent.edit(1, "agent")
    names = ("a.txt", "b.txt", "m.txt", "z.txt")
    human.commit(files={".gitattributes": "m.txt filter=fatal\n"} | dict.fromkeys(names, "human\n"))
    human.git("config", "filter.fatal.smudge", "kill -9 0")
    killed = subprocess.run([GZ_IA, "session", "sync", "s"], cwd=human.path, start_new_session=True)
    human.git("config", "--unset", "filter.fatal.smudge")
    assert killed.returncode == -signal.SIGKILL and (agent / "a.txt").exists()
    agent.write("b.txt", "typed after the crash\n")
    as_agent = {"GZ_IA_SESSION": "s"}  # an agent's command repairs nothing
    assert human.error("session", "diff", "s", env=as_agent)["kind"] == "operation_in_progress"
    notes = human.gz("session", "list").stderr
    assert "rolled back the interrupted sync" in notes and "b.txt" in notes
    assert human.changed("s") == {"app.txt": "modified", "b.txt": "added"}
    agent.commit()


def test_rm(human, agent, busy, tmp_path):
    before = agent.everything()
    for _ in crashes(human, "session rm --force s", tmp_path):
        human.gz("session", "rm", "--force", "s")
        assert list(agent.path.parent.iterdir()) == [] and "harness" not in human.git("branch")
        human.gz("session", "restore", "s")
        assert agent.everything() == before


@pytest.fixture
def half_written(human):
    """A get that was killed, git and all, when it had written some files and not the rest."""
    human.commit(files={".gitattributes": "m.txt filter=fatal\n", "m.txt": "m\n", "z.txt": "z\n"})
    agent = human.session("s")
    for name in ("a.txt", "app.txt", "m.txt", "z.txt"):
        agent.write(name, "agent\n")
    before = human.everything()
    # A snapshot runs the filter too, so it waits until the get is writing.
    human.git("config", "filter.fatal.smudge", "test -e .git/harness/.landing/writing && kill -9 0; cat")
    killed = subprocess.run([GZ_IA, "session", "get", "s", "--yes"], cwd=human.path, start_new_session=True)
    human.git("config", "--unset", "filter.fatal.smudge")
    assert killed.returncode == -signal.SIGKILL
    assert (human.read("app.txt"), human.read("z.txt")) == ("agent\n", "z\n")
    return before


def test_half_written_files_are_rolled_back(human, half_written):
    assert "rolled back" in human.gz("session", "list").stderr
    assert human.everything() == half_written and human.status == ""
    human.get("s")
    assert human.files() == InProcess(human / ".harness/worktrees/s").files()


def test_edits_made_after_the_crash_are_kept(human, half_written):
    human.write("app.txt", "the human's newer edit\n")
    assert "app.txt" in human.gz("session", "list").stderr
    assert (human.status, human.read("app.txt")) == (" M app.txt", "the human's newer edit\n")
