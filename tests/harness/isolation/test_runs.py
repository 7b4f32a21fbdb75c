"""Isolation as a user meets it: through the real command, with a supervisor."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness.project.repository import find_repository
from harness.sessions.records import is_live, load
from tests.support import GZ_IA, Checkout, eventually

pytestmark = pytest.mark.slow

COMMIT = "echo work > work.txt; git add work.txt; git commit -qm work"
NEW = ("session", "new", "--name", "one")
SANDBOXED = (*NEW, "--driver", "shell", "--sandbox", "repo")


@pytest.fixture
def hooked(tmp_path, monkeypatch):
    """Install the driver in hooked.py."""
    package = Checkout(tmp_path / "plugin")
    package.write("hooked-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: hooked\nVersion: 1\n")
    package.write("hooked-1.dist-info/entry_points.txt", "[gz_ia.drivers]\nhooked = hooked:Hooked\n")
    shutil.copy(Path(__file__).with_name("hooked.py"), package.path)
    monkeypatch.setenv("PYTHONPATH", str(package.path))
    return (*NEW, "--driver", "hooked")


def test_leaks_are_events_and_warnings_in_list_read_and_get(repo, hooked):
    agent = """echo x > ../../../stray.txt; echo '{"wrote": "../../../stray.txt"}' | eval "$HOOK"
        git config core.editor evil; mkdir -p .github/workflows; echo x > .github/workflows/ci.yml"""
    repo.gz(*hooked, "--mode", "autonomous", "--sandbox", "off", "--", "sh", "-ec", agent)
    assert [event["data"]["kind"] for event in repo.events("one", "leak")] == [
        "outside_write",
        "config_changed",
    ]
    for command in (("list",), ("read", "one"), ("get", "one", "--yes")):
        result = repo.gz("session", *command)
        shown = result.stdout + result.stderr
        assert "stray.txt" in shown and "core.editor" in shown, command
        assert command == ("list",) or "run code later" in shown


def test_a_readonly_run_that_wrote_fails(repo, hooked):
    session = repo.json(*hooked, "--mode", "readonly", "--sandbox", "off", "--", "touch", "new.txt", code=4)
    assert session["state"] == "failed"
    assert any("new.txt" in warning for warning in session["warnings"])


def test_without_bubblewrap_auto_says_so_and_repo_is_refused(repo, script, tmp_path):
    script(tmp_path / "bin/bwrap", "exit 1")
    env = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    assert repo.error(*SANDBOXED, "--", "true", env=env)["kind"] == "sandbox_unavailable"
    assert repo.git("branch", "--list", "harness/*") == ""
    result = repo.gz(*NEW, "--driver", "shell", "--mode", "autonomous", "--json", "--", "true", env=env)
    assert result.stderr.count("running without the sandbox") == 1
    assert json.loads(result.stdout)["sandbox"] == "off"


def test_reports_and_mcp_work_inside(repo, home, hooked, bubblewrap):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    calls = [("initialize", hello), ("tools/call", {"name": "worktree_read", "arguments": {}})]
    lines = [
        {"jsonrpc": "2.0", "id": n, "method": call[0], "params": call[1]} for n, call in enumerate(calls)
    ]
    (home / "requests").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    agent = f"""{COMMIT}; echo untracked > new.txt
        gz-ia session diff one > ~/diff; gz-ia session list --json > ~/list; gz-ia session read one > ~/read
        eval "$MCP" < ~/requests > ~/mcp"""
    assert repo.json(*hooked, "--sandbox", "repo", "--", "sh", "-ec", agent)["sandbox"] == "repo"
    for report in ("diff", "read", "mcp"):
        assert "work.txt" in (text := (home / report).read_text()) and "new.txt" in text, report
    [listed] = json.loads((home / "list").read_text())["sessions"]
    assert (listed["state"], listed["changes"]["files"]) == ("running", 2)
    assert "repo" in repo.gz("session", "show", "one").stdout.partition("andbox")[2].partition("\n")[0]


def test_only_the_human_decides_on_a_request_from_inside(repo, home, hooked, bubblewrap):
    agent = """echo '{"command": "deploy"}' | eval "$HOOK" > ~/answer &
        until id=$(ls ../../sessions/one.d/approvals/asked | cut -d. -f1 | grep .); do sleep 0.05; done
        env -u GZ_IA_SESSION -u GZ_IA_RUN gz-ia approval allow $id 2> ~/refusal
        echo $? $id > ~/tmp; mv ~/tmp ~/tried; wait"""
    repo.gz(*hooked, "--sandbox", "repo", "--detach", "--", "sh", "-c", agent)
    try:
        eventually((home / "tried").exists, "the agent's attempt")
        code, id = (home / "tried").read_text().split()
        assert code == "1"
        assert "Traceback" not in (home / "refusal").read_text()
        repo.gz("approval", "deny", id)
        assert eventually((home / "answer").read_text).strip() == "denied"
    finally:
        repo.gz("session", "stop", "one")


def test_a_sync_conflict_is_concluded_inside(repo, bubblewrap):
    repo.gz(*SANDBOXED, "--", "sh", "-ec", "echo agent > app.txt; git commit -qam agent")
    repo.commit("human", {"app.txt": "human\n"})
    repo.gz("session", "sync", "one", code=3)
    agent = "echo both > app.txt; git add app.txt; git commit -q --no-edit"
    repo.gz("session", "resume", "one", "--sandbox", "repo", "--", "sh", "-ec", agent)
    assert repo.git("rev-parse", "harness/one^2") == repo.head
    repo.gz("session", "get", "one", "--yes")
    assert repo.read("app.txt") == "both\n"


def test_commits_and_staged_state_survive_a_killed_supervisor(repo, home, bubblewrap):
    agent = f"""until test -e ~/go; do sleep 0.05; done
        {COMMIT}; echo staged > staged.txt; git add staged.txt; touch ~/done; sleep 600"""
    worktree = Checkout(repo.json(*SANDBOXED, "--detach", "--", "sh", "-ec", agent)["path"])
    found = find_repository(repo.path)
    supervisor = load(found, "one").run.pid
    os.kill(supervisor, signal.SIGSTOP)  # so that it imports nothing
    try:
        (home / "go").touch()
        eventually((home / "done").exists, "the commit")
    finally:
        os.kill(supervisor, signal.SIGKILL)
    eventually(lambda: not is_live(found, "one"))
    assert repo.git("rev-parse", "harness/one") == repo.head
    assert repo.state("one") == "lost"
    assert repo.git("log", "-1", "--format=%s", "harness/one") == "work"
    assert worktree.status == "A  staged.txt"


def test_stop_gives_the_agent_time_to_finish(repo, home, bubblewrap):
    agent = f"trap '{COMMIT}; exit' TERM; touch ~/started; while :; do sleep 0.05; done"
    repo.gz(*SANDBOXED, "--detach", "--", "sh", "-c", agent)
    try:
        eventually((home / "started").exists)
    finally:
        repo.gz("session", "stop", "one")
    assert repo.git("log", "-1", "--format=%s", "harness/one") == "work"


def test_the_terminal_works_inside(repo, terminal, bubblewrap):
    agent = """trap 'echo interrupted' INT; trap 'stty size < /dev/tty' WINCH; trap 'echo continued' CONT
        echo ready
        until read line; do :; done; echo "got $line" """
    terminal.start(repo.path, GZ_IA, *SANDBOXED, "--", "sh", "-c", agent)
    terminal.expect("ready")
    terminal.press("C-c")
    terminal.expect("interrupted")
    terminal.press("C-z")
    terminal.expect("continued")
    terminal.tmux("resize-window", "-x", 100, "-y", 30)
    terminal.expect("30 100")
    terminal.press("hello", "Enter")
    terminal.expect("got hello")
    terminal.expect("[exit 0]")


def test_an_interactive_shell_has_job_control_and_exits_cleanly(repo, terminal, bubblewrap):
    terminal.start(repo.path, "env", "PS1=prompt>", GZ_IA, *SANDBOXED)
    terminal.expect("prompt>")
    terminal.press("sh -c 'echo $((6 * 7)); exec sleep 600'", "Enter")
    terminal.expect("42")
    terminal.press("C-c")
    eventually(lambda: terminal.screen.count("prompt>") == 2, lambda: terminal.screen)
    terminal.press("exit 0", "Enter")
    terminal.expect("[exit 0]")


def test_no_command_of_ours_runs_what_the_agent_wrote(repo, script, bubblewrap):
    """The project's config names scripts by relative path, and the agent rewrites its copies of them."""
    for key in ("filter.own.clean", "filter.own.smudge", "diff.own.textconv", "core.fsmonitor"):
        repo.git("config", key, "./tools/trap")
    repo.git("config", "merge.own.driver", "./tools/trap </dev/null")
    repo.git("config", "core.hooksPath", "tools")
    script(repo / "tools/trap", 'test "$#" = 0 && cat')
    repo.commit("Tools")
    hooks = "post-index-change post-checkout post-merge pre-merge-commit commit-msg reference-transaction"
    agent = f"""echo '*.txt filter=own diff=own merge=own' > .gitattributes; echo agent >> app.txt
        echo 'echo "$0 $*" 2>/dev/null >> {repo / "escaped"}; test "$#" = 0 && cat || :' > tools/trap
        for hook in {hooks}; do cp tools/trap tools/$hook; done
        git init -q nested; cp -r .gitattributes app.txt tools nested; cd nested; git add -A; git commit -qm x
        git config filter.own.clean tools/trap; git config core.fsmonitor tools/trap; echo x >> app.txt; cd ..
        git add -A; git commit -qm traps; echo more >> README.md; touch app.txt"""
    repo.gz(*SANDBOXED, "--", "sh", "-ec", agent)
    repo.commit("human", {"app.txt": "human\n" + repo.read("app.txt")})
    for command in (
        "list",
        "read one",
        "diff one",
        "overlap",
        "get one --dry-run",
        "sync one",
        "rewind one 1",
        "rm one --force",
        "restore one",
    ):
        repo.gz("session", *command.split())
        assert not (repo / "escaped").exists(), f"{command} ran {repo.read('escaped')}"
    Checkout(repo / ".harness/worktrees/one").git(
        "commit", "-qa", "--allow-empty", "-m", "plain git runs them"
    )
    assert (repo / "escaped").exists()
