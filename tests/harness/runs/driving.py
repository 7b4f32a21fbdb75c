"""Start and watch real runs from inside the test's own process, which spares it a `gz-ia` each time."""

import json
from contextlib import suppress
from pathlib import Path

import psutil

from harness.project.repository import find_repository
from harness.runs.processes import marked
from harness.runs.spec import RunOptions
from harness.sessions.paths import worktree_path
from harness.sessions.records import is_live, load
from harness.workflows import approve, control
from harness.workflows.start import prepare_new, prepare_resume, start_detached
from tests.support import Checkout, eventually

STAGES = ["READ", "PENDING", "FINISH"]


class Runs:
    def __init__(self, checkout):
        self.checkout = checkout
        self.repo = find_repository(checkout.path)

    def start(self, script=None, name="s", **options):
        """Run Python in the scripted agent, detached."""
        defaults = {"driver": "scripted", "prompt": None if options.get("interactive") else "go"}
        options = RunOptions(**{**defaults, "args": (script,) if script else (), **options}, detach=True)
        return start_detached(self.repo, prepare_new(self.repo, options, name=name).spec)

    def shell(self, script, name="s", **options):
        return self.start(name=name, driver="shell", prompt=None, args=("sh", "-c", script), **options)

    def run(self, script=None, name="s", **options):
        self.start(script, name, **options)
        return self.wait(name)

    def resume(self, name="s", **options):
        start_detached(self.repo, prepare_resume(self.repo, name, RunOptions(**options, detach=True)).spec)
        return self.wait(name)

    def wait(self, name="s"):
        assert control.wait(self.repo, [name], 120)
        return self.record(name)

    def ended(self, name="s"):
        eventually(lambda: not is_live(self.repo, name), "the run to end")
        return self.wait(name)

    def record(self, name="s"):
        return load(self.repo, name)

    def worktree(self, name="s"):
        return Checkout(worktree_path(self.repo, self.record(name)))

    def data(self, type, name="s"):
        return [event["data"] for event in self.checkout.events(name, type)]

    def said(self, name="s"):
        """The agent's last message, which its script made JSON."""
        return json.loads(self.record(name).last_message)

    def request(self, count=1):
        """The oldest pending request, once there are that many."""
        return eventually(lambda: found if len(found := approve.pending(self.repo)) == count else None)[0]

    def closing(self, name="s"):
        """The data of the latest run's closing event, having checked the shape of the run's log."""
        events = self.checkout.events(name)
        began = max(n for n, event in enumerate(events) if event["type"] == "run.started")
        stages = [event["stage"] for event in events[began:]]
        assert stages == sorted(stages, key=STAGES.index)
        assert (stages[0], stages.count("FINISH"), events[-1]["type"]) == ("READ", 1, "run.finished")
        assert len(self.data("run.started", name)) == len(self.data("run.finished", name))
        return events[-1]["data"]

    def supervisor(self, name="s"):
        return psutil.Process(self.record(name).run.pid)

    def sleepers(self, count, name="s"):
        """Every process of the run, once that many of them are `sleep`."""

        def found():
            with suppress(psutil.Error):
                tree = self.supervisor(name).children(recursive=True)
                # macOS gives orphans to init.
                tree += marked(Path(self.record(name).run.place).name).difference(tree)
                return tree if sum(process.name() == "sleep" for process in tree) == count else None

        return eventually(found, f"{count} sleeping processes")


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found
