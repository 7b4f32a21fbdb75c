"""`v1/` is a repository as format 1 left it. Every later release must open it whole: never edit it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import InProcess

V1 = Path(__file__).with_name("v1")


@pytest.fixture
def human(tmp_path, home):
    human = InProcess(tmp_path / "repo")
    human.write(".harness/config.toml", (V1 / "config.toml").read_bytes())
    human.write(home / ".config/gz-ia/config.toml", (V1 / "user-config.toml").read_bytes())
    human.git("init", "-q")
    objects = (V1 / "objects.fast-import").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=human.path, input=objects, check=True)
    human.git("reset", "-q", "--hard")
    human.git(
        "worktree",
        "add",
        "-q",
        "--lock",
        "--reason=gz-ia session open",
        ".harness/worktrees/open",
        "harness/open",
    )
    human.write(".harness/worktrees/open/setup.txt", "made\n")
    shutil.copytree(V1 / "state", human / ".git/harness")
    return human


def test_records_logs_and_trust_open(human):
    listing = human.json("session", "list", "--all")
    assert [(s["id"], s["state"]) for s in listing["sessions"]] == [("open", "finished"), ("gone", "removed")]
    assert listing["warnings"] == listing["sessions"][0]["warnings"] == []
    assert human.json("session", "read", "open")["task"] == "Rename the numbers"
    assert human.json("session", "metrics", "open")["duration_s"] > 0
    for name in ("open", "gone"):
        logged = human.gz("session", "logs", name, "--json").stdout
        assert logged == (V1 / f"state/{name}.events.jsonl").read_text()
    assert not human.json("trust")["changed"]


def test_the_review_the_partial_get_and_the_checkpoint_still_hold(human):
    assert human.changed("open") == {"a.txt": "modified", "later.txt": "added"}
    agent = InProcess(human / ".harness/worktrees/open")
    agent.edit(1, "uno", "a.txt")
    assert human.get("open", code=1)["error"]["kind"] == "changed_since_review"
    assert human.get("open", "--reviewed")["results"][0]["files"] == ["later.txt"]
    assert human.get("open", "--latest")["results"][0]["files"] == ["a.txt"]
    human.gz("session", "rewind", "open", 1)
    assert agent.line(1, "a.txt") == "one"


def test_the_removed_session_comes_back_with_its_undone_work(human):
    agent = InProcess(human.json("session", "restore", "gone")["path"])
    assert agent.read("build/report.txt") == "kept\n" and "A  staged.txt" in agent.status
    assert human.get("gone")["results"][0]["files"] == ["gone.txt", "loose.txt", "staged.txt"]


def test_a_newer_record_is_refused_and_untouched(human):
    record = human / ".git/harness/open.json"
    record.write_text(json.dumps({**json.loads(record.read_text()), "v": 3}))
    before = record.read_bytes()
    for command in ("show open", "path open", "diff open", "rm open --force", "new --name open --no-start"):
        assert human.error("session", *command.split())["kind"] == "newer_format"
    assert "newer gz-ia" in human.json("session", "list")["warnings"][0]
    human.gz("session", "prune", "--yes")
    assert record.read_bytes() == before and (human / ".harness/worktrees/open/a.txt").exists()


def test_fields_from_a_later_release_survive_a_rewrite(human):
    record = human / ".git/harness/open.json"
    record.write_text(json.dumps({**json.loads(record.read_text()), "added_later": [1]}))
    human.gz("session", "diff", "open")
    assert json.loads(record.read_text())["added_later"] == [1]
