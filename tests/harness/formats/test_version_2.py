"""`v2/` is a repository as format 2 left it in mid-run. Every later release must open it: never edit it."""

import json
import shutil
import subprocess
from pathlib import Path
from unittest.mock import ANY

import pytest

from tests.support import InProcess, eventually

V2 = Path(__file__).with_name("v2")

pytestmark = pytest.mark.slow


def unpack(human):
    human.write(".harness/config.toml", (V2 / "config.toml").read_bytes())
    human.git("init", "-q")
    for objects in sorted(V2.glob("*.fast-import")):
        subprocess.run(
            ["git", "fast-import", "--quiet"], cwd=human.path, input=objects.read_bytes(), check=True
        )
    human.git("reset", "-q", "--hard")
    for name in ("parent", "child", "looping", "away"):
        locked = ("--lock", f"--reason=gz-ia session {name}")
        human.git("worktree", "add", "-q", *locked, f".harness/worktrees/{name}", f"harness/{name}")
    human.git("-C", ".harness/worktrees/away", "read-tree", "--reset", "-u", "refs/harness/away/mirrored")
    shutil.copytree(V2 / "state", human / ".git/harness")
    return human


def test_the_stack_the_strict_session_the_rounds_and_the_queue_open(tmp_path):
    human = unpack(InProcess(tmp_path / "repo"))
    listing = human.json("list")
    assert [(s["id"], s["state"], s["sandbox"], s["parent"], s["group"]) for s in listing["sessions"]] == [
        ("parent", "finished", "off", None, None),
        ("child", "finished", "strict", "parent", None),
        ("looping", "lost", "off", None, None),
        ("waiting", "queued", None, None, "night"),
        ("away", ANY, "off", None, None),
    ]
    assert human.changed("child") == {"child.txt": "added"}
    assert human.get("child", code=1)["error"]["kind"] == "parent_not_landed"
    human.get("parent", "child", "--no-check")
    assert (human.read("parent.txt"), human.read("child.txt")) == ("p\n", "c\n")

    process = human.as_process()
    assert process.json("resume", "looping", "--", "touch", "go")["rounds"] == 1
    assert json.loads(human.read(".git/harness/looping.json"))["v"] == 1
    process.gz("resume", "--group", "night")
    process.gz("wait", "waiting")
    assert human.changed("waiting") == {"waiting.txt": "added"}


def test_a_session_that_was_live_on_a_host_opens_without_the_host(tmp_path):
    human = unpack(InProcess(tmp_path / "repo"))
    eventually(lambda: human.state("away") == "unreachable")
    assert human.json("show", "away")["host"] == "box"
    assert human.gz("logs", "away", "--json").stdout.count('"from_host"') == 8
    assert [commit["subject"] for commit in human.json("read", "away")["commits"]] == ["Away"]
    human.get("away", "--no-check")
    assert human.read("away.txt") == "2\n"

    human.gz("rm", "--force", "away")
    human.gz("restore", "away")
    human.gz("rewind", "away", "1")
    assert human.read(".harness/worktrees/away/away.txt") == "1\n"
    assert json.loads(human.read(".git/harness/away.json"))["v"] == 2
