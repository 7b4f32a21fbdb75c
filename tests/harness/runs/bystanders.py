"""No way of ending a run touches anyone else's process. test_platforms.py runs these in a PID namespace."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from harness.core import platforms
from harness.core.process_groups import signal_group
from harness.runs import processes
from harness.runs.control import signal_supervisor
from harness.sessions.paths import run_lock
from harness.sessions.records import editing
from harness.workflows import control
from tests.harness.runs.driving import alive
from tests.support import eventually

assert "gz-ia-test-init" in psutil.Process(1).cmdline(), "run these through test_platforms.py"

# They stay pending, so that even a signal that does no harm can be seen afterwards.
BLOCKED = {signal.SIGTERM, signal.SIGCONT, signal.SIGHUP, signal.SIGINT}


@pytest.fixture
def bystander():
    started = []

    def start(*, pid=None, **options):
        if pid:
            Path("/proc/sys/kernel/ns_last_pid").write_text(str(pid - 1))
        options = {"start_new_session": True, **options}
        block = lambda: signal.pthread_sigmask(signal.SIG_BLOCK, BLOCKED)  # noqa: E731
        started.append(process := subprocess.Popen(["sleep", "600"], preexec_fn=block, **options))
        assert pid in (None, process.pid)
        return process

    yield start
    touched = [process.pid for process in started if was_signalled(process)]
    for process in started:
        process.kill()
        process.wait()
    assert not touched


def was_signalled(process):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    return status["State"].split()[0] in "TZ" or int(status["ShdPnd"], 16)


def kill(*victims):
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for victim in victims:
            victim.send_signal(number)


ENDINGS = {
    "exit": ("finished", lambda runs: (Path.home() / "gate").write_text("\n")),
    "stop": ("stopped", lambda runs: control.stop(runs.repo, ["s"])),
    "supervisor killed": ("lost", lambda runs: kill(runs.supervisor())),
    "keeper killed": ("lost", lambda runs: kill(*runs.supervisor().children())),
    "both killed": ("lost", lambda runs: kill(runs.supervisor(), *runs.supervisor().children())),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_ending_takes_the_runs_processes_and_none_that_resemble_them(runs, home, bystander, ending):
    bystander()
    os.mkfifo(home / "gate")
    runs.shell("sleep 600 & (setsid sleep 600 &); read go < ~/gate")
    tree, place = runs.sleepers(2), Path(runs.record().run.place)
    bystander(start_new_session=False)
    bystander(cwd=runs.worktree().path, env={**os.environ, "GZ_IA_SESSION": "s"})
    bystander(env={**os.environ, "GZ_IA_RUN": f"{place.name}0"})
    bystander(env={**os.environ, "GUARDED": "1"})
    with open(place / "marker", "ab") as marker:
        bystander(stdout=marker)
    state, end = ENDINGS[ending]
    end(runs)
    assert (runs.ended().state, alive(tree)) == (state, [])


def test_one_that_has_shed_every_mark_is_known_by_where_it_came_from(runs, home):
    """Its parent lives until the keeper has woken a few times, and exits before the run ends."""
    os.mkfifo(home / "gate")
    start = "import subprocess as s; s.Popen(['sleep', '600'], env={}, start_new_session=True); input()"
    runs.shell(f"{shlex.join([sys.executable, '-Ic', start])} < ~/gate; touch ~/orphaned; exec sleep 600")
    with open(home / "gate", "w") as gate:
        tree = runs.sleepers(1)
        (keeper,) = runs.supervisor().children()
        naps = keeper.num_ctx_switches().voluntary
        eventually(lambda: platforms.is_linux() or keeper.num_ctx_switches().voluntary > naps + 3)
        gate.write("\n")
    eventually((home / "orphaned").exists)
    control.stop(runs.repo, ["s"])
    assert not alive(tree)


def test_a_pid_that_changes_hands_after_it_was_found(bystander):
    child = subprocess.Popen(["sleep", "600"])
    (found,) = (process for process in processes.descendants() if process.pid == child.pid)
    born = found.create_time()
    child.kill()
    child.wait()
    eventually(lambda: start_time_of_a_new_process() > born)  # start times have 10 ms steps
    bystander(pid=child.pid)
    processes.terminate({found})
    processes.kill_all(iter([{found}, set(), set()]).__next__)
    signal_group(child.pid, signal.SIGKILL, reaped=True)


def start_time_of_a_new_process():
    with subprocess.Popen(["true"]) as process:
        return psutil.Process(process.pid).create_time()


def test_a_group_is_ended_after_its_leader_was_reaped():
    with subprocess.Popen(
        "sleep 600 & echo $!", shell=True, stdout=subprocess.PIPE, process_group=0
    ) as shell:
        left = psutil.Process(int(shell.stdout.readline()))
    signal_group(shell.pid, signal.SIGKILL, reaped=True)
    eventually(lambda: not alive([left]))


def test_no_name_and_no_foreign_session_marks_anyone(bystander):
    leader = bystander(env={**os.environ, "GZ_IA_RUN": ""})
    for session in (None, 0, 1, leader.pid):
        assert not processes.marked("", session=session)


def test_the_pid_on_record_is_not_taken_on_trust(runs, bystander):
    runs.shell("sleep 600")
    runs.sleepers(1)
    supervisor, record = runs.supervisor(), runs.record()
    for pid in (0, 1, -1, bystander().pid):
        record.run.pid = pid
        assert not signal_supervisor(runs.repo, record, signal.SIGKILL)

    # A new run holds the lock and has yet to write its pid. The old pid's holder is testing that lock.
    supervisor.suspend()
    with run_lock(runs.repo, "s").open() as lock, editing(runs.repo, "s") as record:
        record.state, record.run.pid = "finished", bystander(stdin=lock).pid
    refused = not signal_supervisor(runs.repo, record, signal.SIGKILL)
    supervisor.kill()
    assert refused


def test_the_calls_of_an_earlier_releases_keeper_still_end_its_processes(bystander):
    bystander()
    keeper = """
import os, subprocess
from harness.runs import processes
children = [subprocess.Popen(["sleep", "600"]) for _ in "12"]
find = lambda: processes.descendants() | processes.marked("run-0", session=os.getpid())
processes.terminate({min(find(), key=lambda process: process.pid != children[0].pid)})
children[0].wait()
processes.kill_all(find)
print([child.wait() for child in children])
"""
    ended = subprocess.check_output([sys.executable, "-c", keeper], start_new_session=True, text=True)
    assert ended == "[-15, -9]\n"
