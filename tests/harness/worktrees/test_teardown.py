"""`teardown` runs before any worktree is removed."""

import os
import subprocess

import pytest

from harness.isolation.bubblewrap import sandbox_problem

pytestmark = pytest.mark.slow


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").touch()
    return tmp_path / "log"


@pytest.fixture
def bubblewrap(home):
    if problem := sandbox_problem():
        pytest.skip(f"needs the sandbox, but {problem}")


def test_it_runs_in_each_worktree_and_the_commands_know_the_checkout(human, log):
    line = f"$GZ_IA_CHECKOUT $(basename $PWD | cut -d. -f1) $(cat work.txt 2>/dev/null) >> {log}"
    human.configure("\n".join(f"{key} = ['echo {key} {line}']" for key in ("setup", "check", "teardown")))
    human.session("s").write("work.txt", "work\n")
    assert human.error("session", "rm", "s")["kind"] == "unlanded_work"
    assert human.get("s", "--rm")["removed"] == ["s"]
    assert log.read_text().replace(f" {human.path} ", " in ").splitlines() == [
        "setup in s",
        "setup in check work",
        "check in check work",
        "teardown in check work",
        "teardown in s work",
    ]


def test_a_failure_keeps_the_session_unless_forced_and_changes_no_check(human):
    human.configure("check = ['true']\nteardown = ['rm -f .env; echo still up; exit 3']")
    agent = human.session("s")
    agent.write("work.txt", "w\n")
    agent.write(".env", "mine\n")
    assert "teardown failed" in human.gz("session", "check", "s").stderr
    assert "still up" in human.get("s", "--rm")["warnings"][0]
    assert human.error("session", "rm", "s")["kind"] == "teardown_failed"
    assert human.state("s") == "ready" and agent.read(".env") == "mine\n"
    assert "still up" in human.json("session", "rm", "--force", "s")["results"][0]["warnings"][0]
    assert list(agent.path.parent.iterdir()) == []


def test_it_needs_trust(human, agent, log):
    human.write(".harness/config.toml", f"teardown = ['echo ran > {log}']")
    assert human.error("session", "rm", "s")["kind"] == "untrusted"
    assert "not trusted" in human.gz("session", "rm", "--force", "s").stderr
    assert not log.read_text() and not agent.path.exists()


def test_it_loses_nothing_and_what_it_writes_is_not_work(human):
    human.configure("teardown = ['git clean -fdxq; echo bye > bye.txt; mkdir build; echo rows > build/dump']")
    agent = human.session("s")
    agent.write("work.txt", "w\n")
    agent.write(".env", "mine\n")
    human.gz("session", "rm", "--force", "s")
    human.gz("session", "restore", "s")
    assert human.changed("s") == {"work.txt": "added"}
    assert (agent.read(".env"), agent.read("build/dump")) == ("mine\n", "rows\n")


def test_it_ends_what_setup_started_but_waits_for_the_humans_own_programs(human, tmp_path):
    pid = tmp_path / "pid"
    human.configure(f"setup = ['sleep 120 & echo $! > {pid}']\nteardown = ['kill $(cat {pid}); rm {pid}']")
    agent = human.session("s")
    with subprocess.Popen(["cat"], cwd=agent.path, stdin=subprocess.PIPE) as editor:
        assert [p["pid"] for p in human.error("session", "rm", "s")["processes"]] == [editor.pid]
    assert pid.exists()
    human.gz("session", "rm", "s")
    assert not pid.exists()


def test_a_killed_check_is_torn_down_by_the_next_command_that_cleans_up(repo, log):
    repo.configure(f"check = ['kill -9 $PPID']\nteardown = ['echo $PWD >> {log}']")
    repo.session("s").write("work.txt", "w\n")
    repo.gz("session", "check", "s", code=-9)
    repo.gz("session", "prune", "--yes")
    (scratch,) = log.read_text().split()
    assert "/check." in scratch and not os.path.exists(scratch)


def test_the_agents_script_stays_in_the_sessions_sandbox(human, bubblewrap, log):
    human.configure("check = ['true']\nteardown = ['sh down.sh']")
    script = f'touch "$GZ_IA_CHECKOUT/escaped"; touch own && git status -s own >> {log}\n'
    human.session("s", "--sandbox", "repo").write("down.sh", script)
    human.gz("session", "check", "s")
    human.gz("session", "rm", "--force", "s")
    assert log.read_text() == "?? own\n" * 2 and not (human / "escaped").exists()
