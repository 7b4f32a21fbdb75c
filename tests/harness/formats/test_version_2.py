"""`v2/` is a repository as format 2 left it in mid-run. Every later release must open it: never edit it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import InProcess

V2 = Path(__file__).with_name("v2")

pytestmark = pytest.mark.slow


def unpack(human):
    human.write(".harness/config.toml", (V2 / "config.toml").read_bytes())
    human.git("init", "-q")
    objects = (V2 / "objects.fast-import").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=human.path, input=objects, check=True)
    human.git("reset", "-q", "--hard")
    for name in ("parent", "child", "looping"):
        locked = ("--lock", f"--reason=gz-ia session {name}")
        human.git("worktree", "add", "-q", *locked, f".harness/worktrees/{name}", f"harness/{name}")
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
