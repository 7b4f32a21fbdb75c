"""Many commands at once, as separate processes."""

import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.slow

NEW = ("session", "new", "--no-start", "--driver", "shell", "--name")


def at_once(repo, commands):
    with ThreadPoolExecutor(len(commands)) as pool:
        return list(pool.map(lambda command: repo.json(*command), commands))


def test_32_new_at_once_among_list_diff_and_rm(human):
    for number in range(6):
        human.session(f"old{number}").write("work.txt", "w\n")
    commands = [(*NEW, f"new{number}") for number in range(32)]
    commands += [("session", "rm", "--force", f"old{number}") for number in range(3)]
    commands += [("session", "diff", f"old{number}") for number in range(3, 6)]
    commands += [("session", "list"), (*NEW, "new0")] * 2
    random.Random(1).shuffle(commands)
    at_once(human.as_process(), commands)

    sessions = human.json("session", "list")["sessions"]
    assert len(sessions) == len({session["port"] for session in sessions}) == 35
    assert all(session["state"] == "ready" and not session["warnings"] for session in sessions)
    assert len(human.git("branch", "--list", "harness/*").splitlines()) == 35
    assert len(human.events("new0")) == 1
    assert human.git("fsck", "--no-dangling") == "" and human.status == ""


def test_concurrent_gets_all_land_once(human):
    for number in range(5):
        human.session(f"s{number}").edit(1 + 4 * number, f"from {number}")
    commands = [("session", "get", f"s{number}", "--yes") for number in (0, 1, 2, 3, 4, 0)]
    results = at_once(human.as_process(), commands)
    assert sum(result["landed"] for result in results) == 5
    assert [human.line(1 + 4 * number) for number in range(5)] == [f"from {number}" for number in range(5)]
    assert (human.git("rev-list", "--count", "HEAD"), human.status) == ("6", "")


WRITER = """
import sys, pathlib
from harness.sessions.log import append, make_event
for n in range(100):
    event = make_event("s", "READ", "note", {"n": n, "message": sys.argv[2] * 30000})
    append(pathlib.Path(sys.argv[1]), event)
"""


def test_writers_never_interleave_lines(tmp_path):
    log = tmp_path / "log"
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, log, letter]) for letter in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    events = [json.loads(line)["data"] for line in log.read_text().splitlines()]
    for letter in "abcd":
        assert [event["n"] for event in events if event["message"] == letter * 30000] == list(range(100))
