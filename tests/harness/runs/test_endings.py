"""However a run ends, its log is closed once and none of its processes is left."""

import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.runs.control import signal_supervisor
from harness.runs.processes import marked
from harness.runs.recovery import close_lost_run
from harness.runs.spec import RunOptions
from harness.sessions.records import editing, is_live
from harness.workflows import control
from harness.workflows.listing import list_sessions
from harness.workflows.start import prepare_new, start_detached
from tests.harness.runs.driving import Runs, alive
from tests.support import GZ_IA, Checkout, eventually

pytestmark = pytest.mark.slow

# A child, an orphan in a session of its own, and another that has also dropped its environment.
MARKED = "sleep 600 & (setsid sleep 600 &); "
ESCAPING = MARKED + "(env -i setsid sleep 600 &); "


def test_success(runs):
    record = runs.run("Path('made').write_text('x'); say('Done.')")
    closing = runs.closing()
    assert (closing["status"], closing["exit_code"], closing["reason"], closing["failed_stage"]) == (
        ("OK", 0, None, None)
    )
    assert (record.state, record.stage, record.last_message) == ("finished", "FINISH", "Done.")
    assert runs.checkout.git("show", f"{record.checkpoints[0].snapshot.tree}:made") == "x"
    assert not Path(record.run.place).exists()
    assert not (runs.repo.private("s") / "run").exists()


@pytest.mark.parametrize(
    ("script", "code", "stage", "reason"),
    [
        ("sys.exit('no key')", 1, "READ", "the agent exited with code 1: no key"),
        ("print(json.dumps({'failure': 'HTTP 401'}))", 0, "READ", "HTTP 401"),
        (
            "emit('ToolStarted', id='1', tool='Bash', input={}); os.kill(os.getpid(), 9)",
            137,
            "PENDING",
            "137",
        ),
    ],
)
def test_a_failure_has_its_cause_its_stage_and_exit_code_4(runs, repo, script, code, stage, reason):
    made = repo.json(
        "session", "new", "--name", "s", "--driver", "scripted", "-p", "go", "--", script, code=4
    )
    closing = runs.closing()
    assert (closing["status"], closing["exit_code"], closing["failed_stage"]) == ("FAILED", code, stage)
    assert reason in closing["reason"]
    assert (made["state"], made["run"]["reason"]) == ("failed", closing["reason"])


def test_a_failure_to_start_is_a_closed_run(runs):
    assert runs.start(driver="shell", args=("./missing",)) is False
    assert runs.record().state == "failed"
    assert "./missing could not be started: No such file" in runs.closing()["reason"]


@pytest.mark.parametrize(
    ("script", "state"),
    [
        ("emit('Ready'); emit('ToolStarted', id='1', tool='Bash', input={})", "finished"),
        ("emit('TurnStarted'); time.sleep(600)", "failed"),
        ("ask('Bash', command='ls'); time.sleep(600)", "failed"),
        ("pass", "failed"),
    ],
)
def test_an_agent_must_confirm_its_settings_before_it_acts(runs, script, state):
    record = runs.run(script, driver="wary")
    assert record.state == state
    assert state == "finished" or "never confirmed" in record.run.reason
    assert not runs.data("approval.requested")


def test_timeout(runs):
    runs.shell("sleep 600", timeout=0.5)
    assert (runs.wait().state, runs.closing()["reason"]) == ("failed", "it timed out after 0.5 s")


def test_stop_asks_first_then_kills_every_descendant(runs, repo):
    runs.shell(ESCAPING + "(trap '' TERM; exec sleep 600) & trap 'echo saved > last; exit 7' TERM; wait")
    tree = runs.sleepers(4)
    assert repo.json("session", "stop", "s")["sessions"][0]["state"] == "stopped"
    assert not alive(tree)
    assert runs.worktree().read("last") == "saved\n"
    assert runs.closing()["exit_code"] == 7

    events = repo.events("s")
    assert control.stop(runs.repo, ["s"]) == []
    assert repo.events("s") == events
    repo.gz("session", "wait", "s", code=4)


def test_stop_gives_a_sandboxed_agent_time_to_save(runs, sandbox):
    runs.shell(ESCAPING + "trap 'echo saved > last; exit' TERM; sleep 600 & wait", sandbox="repo")
    tree = runs.sleepers(4)
    control.stop(runs.repo, ["s"])
    assert not alive(tree)
    assert runs.worktree().read("last") == "saved\n"


def test_stop_reaches_a_suspended_supervisor(runs, monkeypatch):
    monkeypatch.setattr(control, "_ANSWER_TIMEOUT", 0.1)
    runs.shell("sleep 600")
    tree = runs.sleepers(1)
    runs.supervisor().suspend()
    control.stop(runs.repo, ["s"])
    assert (runs.record().state, runs.closing()["state"], alive(tree)) == ("stopped", "stopped", [])


def test_what_an_agent_leaves_behind_ends_with_it(runs, home):
    os.mkfifo(home / "gate")
    runs.shell(ESCAPING + "read go < ~/gate")
    tree = runs.sleepers(3)
    (home / "gate").write_text("\n")
    assert runs.wait().state == "finished"
    assert not alive(tree)


@pytest.mark.parametrize(
    ("number", "code", "reason"), [(signal.SIGINT, 130, "Ctrl-C"), (signal.SIGTERM, 4, "SIGTERM")]
)
def test_a_signal_to_the_foreground_command(runs, repo, number, code, reason):
    script = "trap 'exit 0' TERM; echo up; sleep 600 & wait"  # as some agents do, it exits 0 when interrupted
    argv = [GZ_IA, "session", "new", "--name", "s", "--driver", "shell", "--", "sh", "-c", script]
    with subprocess.Popen(argv, cwd=repo.path, stdout=subprocess.PIPE) as command:
        command.stdout.readline()
        tree = runs.sleepers(1)
        command.send_signal(number)
        assert command.wait() == code
    assert (runs.record().state, alive(tree)) == ("stopped", [])
    assert reason in runs.closing()["reason"]


def test_a_killed_supervisor_takes_its_agent_along_and_shows_as_lost(runs):
    runs.shell("echo work > made; " + ESCAPING + "wait")
    tree = runs.sleepers(3)
    runs.supervisor().kill()
    eventually(lambda: not alive(tree), "the agent to die with no command's help")
    with ThreadPoolExecutor() as pool:
        listed = list(pool.map(lambda _: list_sessions(runs.repo).sessions[0].state, range(4)))
    assert listed == ["lost"] * 4
    closing = runs.closing()
    assert (closing["status"], closing["failed_stage"], closing["exit_code"]) == ("FAILED", "PENDING", None)
    assert len(runs.record().checkpoints) == 1
    assert not Path(runs.record().run.place).exists()
    assert runs.resume(args=("true",)).state == "finished"


@pytest.mark.parametrize("with_supervisor", [False, True])
def test_a_killed_keeper_leaves_nothing_running_either(runs, with_supervisor):
    runs.shell(MARKED + "wait")
    tree, supervisor = runs.sleepers(2), runs.supervisor()
    victims = [*supervisor.children(), *[supervisor] * with_supervisor]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for victim in victims:
            victim.send_signal(number)
    assert (runs.ended().state, runs.closing()["state"], alive(tree)) == ("lost", "lost", [])


def test_a_supervisor_killed_at_any_moment_leaves_one_closed_run(runs):
    """Ten at once, each killed a little later into its short life than the one before."""

    def kill(number):
        name = f"s{number}"
        spec = prepare_new(runs.repo, RunOptions(driver="shell", args=("touch", "made")), name=name).spec
        starting = pool.submit(start_detached, runs.repo, spec)
        while not runs.record(name).run:
            assert not starting.done() or runs.record(name).run, starting.exception()
            time.sleep(0.005)
        time.sleep(number * 0.08)
        signal_supervisor(runs.repo, runs.record(name), signal.SIGKILL)
        starting.exception()
        return runs.ended(name)

    with ThreadPoolExecutor(20) as pool:
        records = list(pool.map(kill, range(10)))
    for record in records:
        assert record.state == runs.closing(record.id)["state"] in ("lost", "finished")
        assert not marked(Path(record.run.place).name) and not Path(record.run.place).exists()


def test_a_crash_between_the_log_and_the_record_closes_the_log_no_second_time(runs):
    done = runs.run()
    with editing(runs.repo, "s") as record:
        record.state, record.stage, record.run.finished, record.totals.duration_s = (
            "running",
            "READ",
            None,
            None,
        )
    assert close_lost_run(runs.repo, runs.record())
    assert (runs.record().state, runs.closing()["status"]) == ("finished", "OK")
    assert runs.record().totals == done.totals


def test_a_crash_before_the_first_event_still_gives_a_whole_run(runs):
    runs.run()
    with editing(runs.repo, "s") as record:
        record.state, record.stage, record.run.n = "running", "READ", 2
    assert (runs.wait().state, runs.closing()["run"]) == ("lost", 2)


def test_a_run_that_cannot_be_logged_does_not_go_on(runs, repo, home):
    runs.start("until('go'); say('more'); time.sleep(600)")
    tree = runs.supervisor().children(recursive=True)
    log = repo / ".git/harness/s.events.jsonl"
    aside = log.rename(log.with_name("aside"))
    log.mkdir()
    (home / "go").touch()
    eventually(lambda: not is_live(runs.repo, "s"))
    assert not alive(tree)
    log.rmdir()
    aside.rename(log)
    assert (runs.wait().state, runs.closing()["status"]) == ("lost", "FAILED")


def test_moving_the_repository_ends_the_run_and_leaves_nothing_in_its_place(runs, repo, tmp_path):
    runs.shell("sleep 600")
    tree = [*runs.sleepers(1), runs.supervisor()]
    moved = Runs(Checkout(repo.path.rename(tmp_path / "moved")))
    eventually(lambda: not alive(tree))
    assert not repo.path.exists()
    assert (moved.wait().state, moved.closing()["status"]) == ("lost", "FAILED")


def test_a_copy_of_the_repository_leaves_the_originals_run_alone(runs, repo, tmp_path):
    runs.shell("sleep 600")
    tree = runs.sleepers(1)
    eventually(lambda: runs.record().activity)
    copy = Runs(Checkout(shutil.copytree(repo.path, tmp_path / "copy", symlinks=True)))
    assert copy.wait().state == "lost"
    assert (runs.record().state, alive(tree)) == ("running", tree)
    assert control.stop(runs.repo, ["s"]) == ["s"]


def test_wait_gives_up_with_124_and_stops_nothing(runs, repo):
    runs.shell("sleep 600")
    waited = repo.json("session", "wait", "s", "--timeout", "0.1s", code=124)
    assert (waited["sessions"][0]["state"], is_live(runs.repo, "s")) == ("running", True)
