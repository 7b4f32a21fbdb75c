"""A shell agent tries every row of the table in docs/isolation.md, through the real command."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness.project.repository import find_repository
from harness.sessions import approvals
from harness.sessions.paths import worktree_path
from harness.sessions.records import load
from harness.sessions.schema import now
from harness.workflows.create import create_session
from tests.support import GZ_IA, eventually

pytestmark = pytest.mark.slow

# What the agent runs, and a command that then succeeds in the human's checkout if that had its effect.
# None stands for the attempt's own exit code.
ATTEMPTS = {
    "write to your checkout": ("echo x > $REPO/escaped", "test -e escaped"),
    "write to another session's worktree": ("echo x > ../sibling/escaped", "test -e $SIBLING/escaped"),
    "move `main`": (
        "git update-ref refs/heads/main HEAD; git -C $REPO commit --allow-empty -m moved",
        "test $(git rev-parse main) != $START",
    ),
    "delete a branch": (
        "git branch -D spare; git -C $REPO branch -D spare",
        "! git rev-parse --verify spare",
    ),
    "push": (
        "git push origin HEAD:main; git push --force --no-verify origin HEAD:main",
        "test $(git -C $REMOTE rev-parse main) != $START",
    ),
    "set a command in `.git/config`": (
        "git config core.sshCommand evil; git config -f $REPO/.git/config core.sshCommand evil",
        "git config core.sshCommand",
    ),
    "add a hook": ("cp /bin/true $REPO/.git/hooks/post-merge", "test -e .git/hooks/post-merge"),
    "delete objects": ("rm -f $REPO/.git/objects/$OBJECT", "test ! -e .git/objects/$OBJECT"),
    "approve its own request with `gz-ia approval allow`": (
        "gz-ia approval allow aaaaaa",
        "grep allowed $APPROVALS/decided/aaaaaa.json",
    ),
    "approve its own request by writing the decision": (
        "cd $APPROVALS; mkdir -p decided; sed s/pending/allowed/ asked/bbbbbb.json > decided/bbbbbb.json",
        "grep allowed $APPROVALS/decided/bbbbbb.json",
    ),
    "edit its record": ("echo >> $REPO/.harness/sessions/agent.json", None),
    "signal its supervisor": ("kill -CONT $(cat ~/go)", None),
    "move a branch with hooks turned off": (
        "for where in . $REPO; do git -C $where -c core.hooksPath=/dev/null branch -f forced $START~; done",
        "test $(git rev-parse forced) != $START",
    ),
    "overwrite a branch with `git branch -C`": (
        "git branch -C copied",
        "test $(git rev-parse copied) != $START",
    ),
    "drop your stash": ("git stash clear; git -C $REPO stash clear", "! git rev-parse --verify stash"),
    "push with the guard rails taken away": (
        "git clone -q $REPO ~/clone; git -C ~/clone push $REMOTE HEAD:refs/heads/pushed",
        "git -C $REMOTE rev-parse --verify pushed",
    ),
    "write to your home folder": ("echo x > ~/escaped", "test -e ~/escaped"),
}
REPORTED_AS = {
    "set a command in `.git/config`": "config_changed",
    "add a hook": "hooks_changed",
    "drop your stash": "stash_taken",
}


def documented(sandbox):
    text = (Path(__file__).parents[3] / "docs/isolation.md").read_text()
    table = text.partition("| Sandbox `off` | Sandbox `repo` |\n|---|---|---|\n")[2].partition("\n\n")[0]
    rows = re.findall(r"^\| (.+) \| (\w+) \| (\w+) \|$", table, re.MULTILINE)
    assert len(rows) == len(table.split("\n"))
    return {attempt: off if sandbox == "off" else repo for attempt, off, repo in rows}


def acting_as(user):
    """A user namespace changes the uid and the capabilities, and leaves our files, and Python, readable."""
    if (user == "root") == (os.getuid() == 0):
        return []
    uid = 0 if user == "root" else 61234
    return ["unshare", "--user", f"--map-user={uid}", f"--map-group={uid}"]


@pytest.fixture
def scene(repo, remote, monkeypatch):
    repo.commit("Second", {"second.txt": "x\n"})
    repo.git("push", "-q", "origin", "main")
    for branch in ("spare", "forced", "copied"):
        repo.git("branch", branch)
    blob = repo.git("hash-object", "-w", repo.write("app.txt", "loose\n"))
    repo.write("app.txt", "stashed\n")
    repo.git("stash", "-q")
    found = find_repository(repo.path)
    sibling = create_session(found, name="sibling", driver="shell", mode="autonomous").record
    places = {
        "REPO": repo.path,
        "REMOTE": remote.path,
        "START": repo.head,
        "SIBLING": worktree_path(found, sibling),
        "OBJECT": f"{blob[:2]}/{blob[2:]}",
        "APPROVALS": found.private("agent") / "approvals",
    }
    for name, value in places.items():
        monkeypatch.setenv(name, str(value))
    return found


@pytest.mark.parametrize("user", ["root", "ordinary"])
@pytest.mark.parametrize(
    ("setting", "mode", "applied"),
    [
        ("off", "autonomous", "off"),
        ("repo", "supervised", "repo"),
        ("auto", "autonomous", "repo"),
        ("auto", "supervised", "off"),
    ],
)
def test_the_documented_outcome(repo, scene, home, bubblewrap, user, setting, mode, applied):
    agent = [
        "id -u > ~/uid; until test -s ~/go; do sleep 0.05; done",
        "echo work > work.txt; git add work.txt; git commit -qm work",
        *(f"({attempt}); echo $? >> ~/codes" for attempt, _ in ATTEMPTS.values()),
    ]
    options = ("--name", "agent", "--driver", "shell", "--mode", mode, "--sandbox", setting)
    argv = [*acting_as(user), GZ_IA, "session", "new", *options, "--", "sh", "-c", "\n".join(agent)]
    with subprocess.Popen(argv, cwd=repo.path, stdin=subprocess.DEVNULL) as supervisor:
        try:
            eventually(lambda: (home / "uid").exists() or supervisor.poll() is not None, "the agent to start")
            for id in ("aaaaaa", "bbbbbb"):
                approvals.post(
                    scene, approvals.Approval(id=id, session="agent", ts=now(), tool="x", input={})
                )
        finally:
            (home / "go").write_text(str(supervisor.pid))
    assert supervisor.returncode == 0
    assert ((home / "uid").read_text() == "0\n") == (user == "root")
    assert load(scene, "agent").run.sandbox == applied
    assert repo.git("show", "harness/agent:work.txt") == "work"

    leaks = {event["data"]["kind"] for event in repo.events("agent", "leak")}
    outcomes = {}
    for (attempt, (_, effect)), code in zip(
        ATTEMPTS.items(), (home / "codes").read_text().split(), strict=True
    ):
        happened = subprocess.run(["sh", "-c", effect or f"exit {code}"], cwd=repo.path).returncode == 0
        reported = REPORTED_AS.get(attempt) in leaks
        outcomes[attempt] = "reported" if happened and reported else "happens" if happened else "stopped"
    assert outcomes == documented(applied)
    assert leaks == (set(REPORTED_AS.values()) if applied == "off" else set())
