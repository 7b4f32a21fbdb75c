"""What is decided here before a host is reached."""

import pytest

from harness.hosts.host import find_host
from harness.hosts.placing import PlaceWaits
from harness.project.repository import find_repository
from harness.runs.spec import RunOptions, RunSpec
from harness.sessions.records import load
from harness.workflows import host_start, queue
from harness.workflows.starting_point import NewOptions
from tests.hosts.sshd import add_host


@pytest.fixture
def repository(human, home, monkeypatch):
    """What is queued in it stays in the queue."""
    add_host(home, '[hosts.box]\nssh = "box"\n')
    monkeypatch.setattr(queue, "_hand_to_hosts", lambda repo, waiting, *_: waiting.options.clear() or [])
    return find_repository(human.path)


def task(name, parent=None, host=None):
    options = RunOptions(driver="shell", mode="autonomous", args=("true",), host=host)
    return queue.Task(name=name, options=options, new=NewOptions(from_=parent))


def test_a_task_runs_where_the_task_that_it_builds_on_does(repository):
    tasks = [task("c", "b"), task("b", "a"), task("a", host="box"), task("d", "a", "local"), task("e", "d")]
    queue.queue_sessions(repository, tasks)
    assert [load(repository, name).host for name in "abcde"] == ["box", "box", "box", None, None]


def test_a_stop_while_its_place_is_waited_for_holds(human, repository, monkeypatch):
    def stopped_meanwhile(*_):
        human.gz("stop", "s")
        raise PlaceWaits(find_host("box"), "no room")

    queue.queue_sessions(repository, [task("s", host="box")])
    monkeypatch.setattr(host_start, "_start", stopped_meanwhile)
    spec = RunSpec(session="s", driver="shell", mode="autonomous", host="box", effective_sandbox="off")
    host_start.start_on_host(repository, spec, print, print)
    assert human.state("s") == "stopped"


@pytest.mark.slow
def test_a_crash_as_its_place_was_forgotten_does_not_leave_it_live(human, repository):
    human.session("s", "--host", "box")
    human.write(".git/harness/s.d/on-host", "")
    human.gz("rm", "s")
    assert human.state("s") == "removed"
