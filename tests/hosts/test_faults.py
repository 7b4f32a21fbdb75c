"""Whatever dies or goes missing on either side, a host's work is not lost."""

import shutil
from contextlib import suppress

import psutil
import pytest

from tests.hosts.namespaces import namespace_of
from tests.hosts.test_journey import finish, start
from tests.support import Checkout, eventually

pytestmark = [pytest.mark.slow, pytest.mark.linux]

UNTIL_GO = "while [ ! -e ~/go ]; do sleep 0.1; done"


def kill(side, *words):
    """End the processes on that side of the rig that have one of these arguments."""
    for process in psutil.process_iter(["cmdline"]):
        if set(words) & set(process.info["cmdline"] or ()) and namespace_of(process.pid) == namespace_of(
            side.pid
        ):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def test_a_killed_follower_a_damaged_record_and_edits_here_lose_nothing(repo, box):
    mirror = Checkout(start(repo, "s", f"echo one; {UNTIL_GO}; echo two; echo far > far")["path"])
    eventually(lambda: repo.events("s", "message"))
    kill(box.near, "harness.workflows.follower")
    repo.write(".git/harness/s.json", "{")
    repo.gz("prune", "--yes")
    eventually(lambda: repo.state("s") == "running")

    mirror.write("mine", "mine\n")
    kill(box.near, "harness.workflows.follower")
    box.home.write("go", "")
    session = finish(repo, "s")
    assert (session["host"], repo.changed("s")) == ("box", {"far": "added"})
    assert [event["data"]["text"] for event in repo.events("s", "message")] == ["one", "two"]
    assert session["warnings"][0].endswith("yours are checkpoint 1")
    repo.gz("rewind", "s", "1")
    assert mirror.read("mine") == "mine\n"


def test_what_a_snapshot_cannot_hold_is_said_and_blocks_a_removal(repo, box):
    repo.configure("max_file_mb = 0.001\n")
    script = (
        "head -c 5000 /dev/zero > big; git commit -q --allow-empty -m One; git rebase -x false HEAD~; true"
    )
    start(repo, "s", script, "--sandbox", "off")
    warnings = "\n".join(finish(repo, "s")["warnings"])
    assert "big is left out, and stays on box" in warnings
    assert repo.error("get", "s", "--yes")["kind"] == "operation_in_progress"
    repo.gz("exec", "s", "--", "git", "rebase", "--abort")
    assert repo.error("rm", "s")["kind"] == "cannot_keep"
    repo.gz("exec", "s", "--", "rm", "big")
    repo.gz("rm", "s")


def test_a_host_that_has_lost_the_session_leaves_what_was_fetched(repo, box):
    start(repo, "s", f"echo early > early; {UNTIL_GO}")
    eventually(lambda: repo.changed("s") == {"early": "added"})
    box.cut(silently=False)
    kill(box.far, "harness.cli.supervise", "serve")
    shutil.rmtree(box.home / ".local/share/gz-ia")
    box.mend()
    session = finish(repo, "s", code=4)
    assert session["state"] == "lost" and "is checkpoint 1" in session["reason"]
    assert repo.gz("resume", "s", "--headless", "--", "cat", "early").stdout.startswith("early\n")
    assert [event["data"]["run"] for event in repo.events("s", "run.finished")] == [1, 2]
