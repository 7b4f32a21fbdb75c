"""Whatever dies or goes missing on either side, a host's work is not lost."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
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


def placement(repo):
    return json.loads(repo.read(".git/harness/s.json"))["placement"]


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
        "echo aside > README.md; git stash -q; head -c 5000 /dev/zero > big; "
        "git commit -q --allow-empty -m One; git rebase -x false HEAD~; true"
    )
    start(repo, "s", script, "--sandbox", "off")
    warnings = "\n".join(finish(repo, "s")["warnings"])
    assert "big is left out, and stays on box" in warnings
    assert repo.error("get", "s", "--yes")["kind"] == "operation_in_progress"
    repo.gz("exec", "s", "--", "git", "rebase", "--abort")
    assert repo.error("rm", "s")["kind"] == "cannot_keep"
    repo.gz("exec", "s", "--", "rm", "big")
    repo.gz("rm", "s")
    notes = [event["data"]["message"] for event in repo.events("s", "note")]
    (stash,) = [note.split()[-1] for note in notes if note.startswith("its stash is kept here")]
    repo.git("gc", "--quiet", "--prune=now")
    repo.git("stash", "apply", stash)
    assert repo.read("README.md") == "aside\n"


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


def test_a_setup_that_is_killed_there_does_not_take_the_work_for_its_own(repo, box):
    repo.configure(f'setup = ["touch ~/began built; {UNTIL_GO}"]\n')
    run = ("--host", "box", "--driver", "shell", "--mode", "autonomous", "--no-start")
    mirror = Checkout(repo.json("new", "--name", "s", *run)["path"])
    mirror.write("mine", "mine\n")
    with ThreadPoolExecutor() as pool:
        entering = pool.submit(repo.gz, "exec", "s", "--", "true", code=1)
        eventually((box.home / "began").exists)
        kill(box.far, "serve")
        box.home.write("go", "")
        entering.result()
    assert repo.gz("exec", "s", "--", "cat", "mine").stdout == "mine\n"
    assert repo.changed("s") == {"mine": "added"}


def test_a_git_clean_here_neither_stops_the_run_nor_brings_back_older_work(repo, box):
    start(repo, "s", "echo 1 > f")
    finish(repo, "s")
    repo.gz("resume", "s", "--detach", "--headless", "--", "sh", "-c", f"echo 2 > f; {UNTIL_GO}; echo 3 > g")
    mirror = Checkout(repo / ".harness/worktrees/s")
    eventually(lambda: repo.git("show", placement(repo)["mirrored"]["tree"] + ":f") == "2")
    repo.git("clean", "-ffdx")
    repo.gz("restore", "s")
    assert (mirror.read("f"), repo.state("s")) == ("2\n", "running")
    box.home.write("go", "")
    assert finish(repo, "s")["warnings"] == []
    assert (mirror.read("f"), mirror.read("g")) == ("2\n", "3\n")


def test_what_is_done_after_a_forced_removal_out_of_reach_is_kept(repo, box):
    for name in ("restored", "pruned"):
        start(repo, name, f"{UNTIL_GO}; echo late > late; touch ~/{name}; [ {name} = restored ] || sleep 600")
    repo.gz("new", "--name", "here", "--driver", "shell", "--detach", "--headless", "--", "sleep", "600")
    box.cut(silently=False)
    assert repo.error("stop", "pruned", "here")["kind"] == "unreachable"
    assert repo.state("here") == "stopped"
    repo.gz("rm", "--force", "restored", "pruned")
    box.home.write("go", "")
    eventually(lambda: (box.home / "restored").exists() and (box.home / "pruned").exists())
    box.mend()

    repo.gz("restore", "restored")
    eventually(lambda: repo.state("restored") == "finished")
    assert [each["session"] for each in repo.json("prune", "--yes")["actions"]] == ["pruned"]
    assert "sleep 600" not in box.run("ps", "-eo", "args").stdout
    repo.gz("restore", "pruned")
    assert repo.changed("restored") == repo.changed("pruned") == {"late": "added"}
    assert repo.state("pruned") == "stopped"


def test_a_copy_of_the_repository_and_an_older_state_leave_the_hosts_work_alone(repo, box, tmp_path):
    start(repo, "s", f"{UNTIL_GO}; echo late > late")
    copy = Checkout(
        shutil.copytree(
            repo.path,
            tmp_path / "copy",
            symlinks=True,
            ignore=lambda _, names: [n for n in names if n.endswith(".tmp")],
        )
    )
    copy.gz("rm", "--force", "s")
    copy.gz("prune", "--yes", "--force")
    box.home.write("go", "")
    assert finish(repo, "s")["state"] == "finished"

    record = json.loads(repo.read(".git/harness/s.json"))
    repo.write(".git/harness/s.json", json.dumps(record | {"placement": None}))
    assert "prune --force" in repo.json("prune", "--yes")["warnings"][0]
    assert list(box.home.path.glob(".local/share/gz-ia/hosted/*/.harness/worktrees/s/late"))
    assert [each["session"] for each in repo.json("prune", "--yes", "--force")["actions"]] == ["s"]
