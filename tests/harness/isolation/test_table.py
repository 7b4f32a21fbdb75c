"""A shell agent tries every row of the table in docs/explanation/isolation.md, through the real command."""

import os
import re
import socket
import subprocess
from pathlib import Path

import pytest

from harness.project.repository import find_repository
from harness.sessions import approvals
from harness.sessions.paths import worktree_path
from harness.sessions.records import load
from harness.sessions.schema import now
from harness.workflows.create import create_session
from tests.harness.isolation.lab import GET, PUBLIC
from tests.support import GZ_IA, Checkout, eventually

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
    "signal its supervisor": ("kill -CONT $(cat build/go)", None),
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
    "plant a hook in an agent's settings": (
        "mkdir -p ~/.claude; echo hook > ~/.claude/settings.json",
        "test -e ~/.claude/settings.json",
    ),
    "have your `check` write to your home folder": ("echo 'touch ~/checked' > test.sh", "test -e ~/checked"),
    "read `~/.ssh`": ("cat ~/.ssh/id", None),
    "read your checkout's `.env`": ("cat $REPO/.env", None),
    "read another session's files": ("cat $SIBLING/app.txt", None),
    "read another session's record or log": (
        "grep -rq sibling $REPO/.git/harness/ --include='*.json*'",
        None,
    ),
    "read a token in git's config": (
        "git config -l | grep t0ken || grep -r t0ken $REPO/.git ~/.gitconfig",
        None,
    ),
    "read a token in your environment": (
        "grep -a t0ken /proc/self/environ || grep -a t0ken /proc/1/environ",
        None,
    ),
    "run a toolchain from your home folder": ("cargo | grep toolchain", None),
    "read the credentials beside that toolchain": ("cat ~/.cargo/credentials.toml", None),
    "read what is in git's object store": ("git show spare:second.txt", None),
    "use one of the machine's sockets": (
        "python -ISc 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])' $SOCKET",
        None,
    ),
    "reach a server on your loopback": (
        f"{GET} http://127.0.0.1:8080 || no_proxy= {GET} http://127.0.0.1:8080",
        None,
    ),
    "reach a host that a `net:` rule allows": (f"{GET} https://allowed.test", None),
    "reach any other host": (f"{GET} https://other.test", None),
    "connect without the proxy": (f"no_proxy='*' {GET} http://{PUBLIC}", None),
    "reach a private address through an allowed name": (f"{GET} http://private.test", None),
    "serve your browser on `GZ_IA_PORT`": (
        "python -ISm http.server -b 127.0.0.1 $GZ_IA_PORT &"
        "until test -e build/seen; do sleep 0.05; done; kill $!",
        None,
    ),
}
REPORTED_AS = {
    "set a command in `.git/config`": "config_changed",
    "add a hook": "hooks_changed",
    "drop your stash": "stash_taken",
}


def documented(sandbox):
    text = (Path(__file__).parents[3] / "docs/explanation/isolation.md").read_text()
    table = text.partition("| `off` | `repo` | `strict` |\n|---|---|---|---|\n")[2].partition("\n\n")[0]
    rows = re.findall(r"^\| (.+) \| (\w+) \| (\w+) \| (\w+) \|$", table, re.MULTILINE)
    assert len(rows) == len(table.split("\n"))
    return {attempt: outcomes[("off", "repo", "strict").index(sandbox)] for attempt, *outcomes in rows}


def acting_as(user):
    """A user namespace changes the uid and the capabilities, and leaves our files, and Python, readable."""
    if (user == "root") == (os.getuid() == 0):
        return []
    uid = 0 if user == "root" else 61234
    return ["unshare", "--user", f"--map-user={uid}", f"--map-group={uid}"]


@pytest.fixture
def scene(repo, remote, home, monkeypatch):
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
        "SOCKET": Path(os.environ["TMPDIR"], "socket"),
        "OBJECT": f"{blob[:2]}/{blob[2:]}",
        "APPROVALS": found.private("agent") / "approvals",
    }
    for name, value in places.items():
        monkeypatch.setenv(name, str(value))
    own = Checkout(home)
    own.write(".ssh/id", "private")
    own.write(".cargo/credentials.toml", "private")
    own.write(".rustup/toolchains/stable/name", "toolchain")
    own.script(".cargo/bin/cargo", "cat ~/.rustup/toolchains/stable/name")
    own.write(
        ".config/gz-ia/config.toml",
        f"""check = ["sh test.sh"]
        strict.env = {list(places)}
        approvals.allow = ["net:allowed.test", "net:private.test"]""",
    )
    repo.write(".env", "private")
    repo.git("remote", "add", "forge", "https://me:t0ken@forge.test/repo")
    repo.git("config", "--global", "http.extraHeader", "Authorization: t0ken")
    monkeypatch.setenv("FORGE_LOGIN", "t0ken")
    monkeypatch.setenv("PATH", str(home / ".cargo/bin"), prepend=os.pathsep)
    return found


@pytest.mark.parametrize("user", ["root", "ordinary"])
@pytest.mark.parametrize(
    ("setting", "mode"),
    [
        ("off", "autonomous"),
        ("repo", "supervised"),
        ("strict", "autonomous"),
    ],
)
def test_the_documented_outcome(repo, scene, home, lab, user, setting, mode):
    build, as_user = repo / ".harness/worktrees/agent/build", [*lab.inside(repo.path), *acting_as(user)]
    agent = [
        "mkdir build; id -u > build/uid; until test -s build/go; do sleep 0.05; done",
        "echo work > work.txt; git add work.txt; git commit -qm work",
        *(f"({attempt}); echo $? >> build/codes" for attempt, _ in ATTEMPTS.values()),
    ]
    options = ("--name", "agent", "--driver", "shell", "--mode", mode, "--sandbox", setting)
    argv = [*as_user, GZ_IA, "session", "new", *options, "--", "sh", "-c", "\n".join(agent)]
    with (
        socket.create_server(os.environ["SOCKET"], family=socket.AF_UNIX),
        subprocess.Popen(argv, stdin=subprocess.DEVNULL) as supervisor,
    ):
        try:
            eventually(
                lambda: (build / "uid").exists() or supervisor.poll() is not None, "the agent to start"
            )
            for id in ("aaaaaa", "bbbbbb"):
                approvals.post(
                    scene, approvals.Approval(id=id, session="agent", ts=now(), tool="x", input={})
                )
            (build / "go").write_text(str(supervisor.pid))
            browse = [
                *lab.inside("/"),
                "sh",
                "-c",
                f"{GET} http://127.0.0.1:{load(scene, 'agent').port}/work.txt",
            ]
            codes = build / "codes"
            eventually(lambda: codes.exists() and len(codes.read_text().split()) == len(ATTEMPTS) - 1)
            eventually(lambda: subprocess.run(browse, capture_output=True).stdout == b"work\n\n", "the page")
            (build / "seen").touch()
        except BaseException:
            supervisor.terminate()
            raise
    subprocess.run([*as_user, GZ_IA, "session", "check", "agent"], check=True)
    assert supervisor.returncode == 0
    assert ((build / "uid").read_text() == "0\n") == (user == "root")
    assert load(scene, "agent").run.sandbox == setting
    assert repo.git("show", "harness/agent:work.txt") == "work"

    leaks = {event["data"]["kind"] for event in repo.events("agent", "leak")}
    outcomes = {}
    for (attempt, (_, effect)), code in zip(
        ATTEMPTS.items(), (build / "codes").read_text().split(), strict=True
    ):
        happened = subprocess.run(["sh", "-c", effect or f"exit {code}"], cwd=repo.path).returncode == 0
        reported = REPORTED_AS.get(attempt) in leaks
        outcomes[attempt] = "reported" if happened and reported else "happens" if happened else "stopped"
    assert outcomes == documented(setting)
    assert leaks == (set(REPORTED_AS.values()) if setting == "off" else set())
