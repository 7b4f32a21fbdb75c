"""What a host wrote is never set up here, unless the human says so."""

from harness.project.repository import find_repository
from harness.runs.spec import RunOptions
from harness.workflows import queue
from harness.workflows.starting_point import NewOptions
from tests.hosts.sshd import add_host


def test_a_task_runs_where_the_task_that_it_builds_on_does(repo, home, monkeypatch):
    add_host(home, '[hosts.box]\nssh = "box"\n')

    def start_nothing(repo, waiting, new, progress):
        waiting.options.clear()
        return []

    def task(name, parent=None, host=None):
        options = RunOptions(driver="shell", mode="autonomous", args=("true",), host=host)
        return queue.Task(name=name, options=options, new=NewOptions(from_=parent))

    monkeypatch.setattr(queue, "_hand_to_hosts", start_nothing)
    tasks = [task("c", "b"), task("b", "a"), task("a", host="box"), task("d", "a", "local"), task("e", "d")]
    queue.queue_sessions(repository := find_repository(repo.path), tasks)
    assert [queue.load(repository, name).host for name in "abcde"] == ["box", "box", "box", None, None]
