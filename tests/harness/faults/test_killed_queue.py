"""`kill -9` of the submitter, the dispatcher or a supervisor, before each step that changes something."""

import itertools
import multiprocessing
import os
import shutil
import signal
import sys

import pytest

from harness.core.files import is_locked
from harness.workflows import dispatcher
from tests.harness.faults.test_kills import changes_something
from tests.queueing import Queue, fork_instead_of_spawning
from tests.support import eventually

pytestmark = pytest.mark.slow

PLAN = """
[[task]]
name = "a"
prompt = "echo a >> ~/began; echo work > a.txt"
"""


def submit_and_kill(step, human, plan):
    """The steps are counted across all the queue's processes. Returns their count, and if `batch` died."""
    steps = multiprocessing.RawValue("i")
    if pid := os.fork():
        return steps, os.WIFSIGNALED(os.waitpid(pid, 0)[1])

    def watch(event, args):
        if changes_something(human, event, args):
            steps.value += 1
            if steps.value == step:
                os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(watch)
        human.gz("batch", plan)
    finally:
        os._exit(0)


def test_nothing_is_lost_and_nothing_that_finished_runs_again(human, home, tmp_path, monkeypatch):
    fork_instead_of_spawning(monkeypatch)
    monkeypatch.setattr(dispatcher, "_LOOK_AGAIN", 0.05)
    queue, plan = Queue(human, home), human.write("../plan.toml", PLAN)
    saved, seen = shutil.copytree(human.path, tmp_path / "saved", symlinks=True), set()
    for step in itertools.count(1):
        steps, submitter_died = submit_and_kill(step, human, plan)
        if submitter_died:
            human.gz("batch", plan)
        (settled,) = human.json("wait", "a", code=None)["sessions"]
        killed, steps.value = steps.value >= step, 1000
        seen.add(settled["state"])
        human.gz("resume", "--group", "plan")
        (ended,) = human.json("wait", "a")["sessions"]
        assert ended["changes"]["files"] == 1 and len(human.git("worktree", "list").splitlines()) == 2
        *cut_short, last = (event["data"]["state"] for event in human.events("a", "run.finished"))
        assert cut_short in ([], ["lost"]) and last == "finished"
        assert 1 <= len(queue.began) <= 1 + len(cut_short)
        if not killed:
            break
        # Nothing of this round may still be writing when the repository is put back.
        eventually(lambda: not any(map(is_locked, human.path.glob(".git/harness/.queue/*"))))
        shutil.rmtree(human.path)
        shutil.copytree(saved, human.path, symlinks=True)
        (home / "began").unlink()
    assert seen >= {"failed", "lost", "finished"}
