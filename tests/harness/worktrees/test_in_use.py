"""A worktree is not removed from under a process, unless by force, and no process is signalled."""

import subprocess

import psutil
import pytest

from tests.support import GZ_IA, eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def start(tmp_path):
    """Start a shell line that then waits, and return once it does."""
    started = []

    def start(script, *before, **options):
        ready = tmp_path / f"ready{len(started)}"
        argv = [*before, "sh", "-c", f"{script}; : > {ready}; exec sleep 600"]
        started.append(subprocess.Popen(argv, **options))
        eventually(ready.exists)
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.parametrize("use", ["cwd", "open file", "exec", "exec that left"])
def test_rm_refuses_and_names_the_process(human, agent, start, use):
    (agent / "build").mkdir()
    through_exec = (GZ_IA, "-C", human.path, "session", "exec", "s", "--")
    process = {
        "cwd": lambda: start("true", cwd=agent / "build"),
        "open file": lambda: start(f"exec 3>> {agent.path}/app.txt"),
        "exec": lambda: start("true", *through_exec),
        "exec that left": lambda: start("cd /", *through_exec),
    }[use]()
    error = human.error("session", "rm", "s")
    assert error["kind"] == "in_use" and error["processes"] == [{"pid": process.pid, "command": "sleep 600"}]
    assert f"process {process.pid}: sleep 600" in human.gz("session", "rm", "s", "--force").stderr
    assert not agent.path.exists() and process.poll() is None


def test_what_setup_left_running(human, tmp_path):
    human.configure(f'setup = ["cd /; sleep 600 & echo $! > {tmp_path}/pid"]')
    human.session("s")
    server = psutil.Process(int((tmp_path / "pid").read_text()))
    try:
        assert [process["pid"] for process in human.error("session", "rm", "s")["processes"]] == [server.pid]
    finally:
        server.kill()
    human.gz("session", "rm", "s")


def test_get_lands_and_prune_goes_on_but_the_session_stays(human, agent, start):
    agent.write("work.txt", "w\n")
    human.session("s2").write("other.txt", "o\n")
    human.get("s2")
    named = f"process {start('true', cwd=agent.path).pid}"
    assert named in human.error("session", "rm", "s")["message"]  # along with the work
    got = human.get("s", "--rm")
    assert got["removed"] == [] and named in got["warnings"][-1] and human.read("work.txt") == "w\n"
    for flag in ("--dry-run", "--yes"):
        pruned = human.json("session", "prune", flag)
        assert [action["session"] for action in pruned["actions"]] == ["s2"] and named in pruned["warnings"][
            0
        ]
    human.gz("session", "prune", "--yes", "--force")
    assert not agent.path.exists()


def test_a_process_in_a_session_with_a_longer_name_does_not_count(human, agent, start):
    start("true", cwd=human.session("s2").path)
    human.gz("session", "rm", "s")


def test_the_commands_own_shell_and_pipeline_do_not_count(agent, terminal):
    terminal.start(agent.path, "sh", "-ic", "gz-ia session rm s 2>&1 | cat")
    terminal.expect("[exit")
    assert not agent.path.exists(), terminal.screen
