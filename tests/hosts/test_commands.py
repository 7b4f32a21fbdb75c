"""The everyday commands do for a session on an SSH host what they do for a local one."""

import subprocess

import pytest

from tests import support
from tests.hosts.using import SHELL, UNTIL_GO, finish, project_on, start, worktree
from tests.support import Checkout, eventually

pytestmark = pytest.mark.slow


def test_follow_stop_discard_remove_and_restore(human, home, box):
    human.configure('teardown = ["false"]\n')
    work = "sed -i '1s/.*/first/; 20s/.*/last/' app.txt; echo x > extra; echo mine > .env; sleep 600"
    start(human, "s", work)
    argv = [support.GZ_IA, "logs", "s", "-f"]
    following = subprocess.Popen(argv, cwd=human.path, stdout=subprocess.PIPE, text=True)
    eventually((worktree(box, "s") / ".env").exists)
    assert human.error("rm", "s")["kind"] == "session_live"
    human.gz("stop", "s")
    assert "stopped" in following.communicate(timeout=60)[0] and human.state("s") == "stopped"
    assert len(human.json("checkpoints", "s")["checkpoints"]) == 1

    human.gz("discard", "s", "--path", "extra", "--yes")
    human.gz("diff", "s", "--hunks")
    human.get("s", "--hunk", "1")
    assert (human.line(1), human.line(20)) == ("first", "line 20")
    assert "not got" in human.gz("rm", "s", code=1).stderr
    assert human.as_process().gz("exec", "s", "--", "ls").stdout.split() == ["README.md", "app.txt"]

    human.gz("diff", "s")
    human.get("s")
    refusal = human.gz("rm", "s", code=1).stderr
    assert "teardown failed" in refusal and refusal.count("--force") == 1
    assert worktree(box, "s").path.exists()
    human.configure('teardown = ["true"]\n')
    human.gz("rm", "s")
    assert not worktree(box, "s").path.exists()
    human.gz("restore", "s")
    assert human.as_process().gz("exec", "s", "--", "cat", ".env").stdout == "mine\n"
    human.gz("rm", "s")

    human.write(".git/info/exclude", "scratch/\n")
    Checkout(home).write(".config/git/ignore", "*.swp\n")
    start(human, "s", "ls -A > seen; echo $GZ_IA_PORT >> seen; mkdir scratch; touch scratch/a a.swp")
    assert finish(human, "s") == ["finished"] and human.changed("s") == {"seen": "added"}
    *names, port = human.gz("read", "s", "seen").stdout.split()
    assert ".env" not in names and human.json("show", "s")["port"] == int(port)
    assert len(human.events("s", "run.started")) == 1
    human.get("s", "--rm")
    assert not worktree(box, "s").path.exists() and box.connections == 1


def test_an_interactive_run_is_typed_into_and_attached(human, box, terminal):
    human.gz("new", "--host", "box", "--name", "s", *SHELL[:4], "--interactive", "--detach")
    assert human.json("send", "s", 'echo "it\'s $(id -un)" | tee typed')["delivery"] == "typed"
    terminal.start(human.path, "gz-ia", "attach", "s")
    terminal.expect("it's far")
    terminal.press("touch attached; exit", "Enter")
    terminal.expect("[exit 0]")
    assert finish(human, "s") == ["finished"] and set(human.changed("s")) == {"typed", "attached"}


def test_starting_points(human, box):
    human.commit(files={"sub/file": "x\n"})
    human.edit(1, "uncommitted")
    script = "git branch --show-current > where; head -1 ../app.txt >> where"
    start(human, "a", f"{script}; {UNTIL_GO}", "--with-changes", "--dir", "sub", "--branch", "feature/a")
    start(
        human,
        "queued",
        "cat $(git rev-parse --show-cdup)sub/where > copy",
        "--from",
        "a",
        "--after",
        "a",
        host=None,
    )
    start(human, "here", "id -un > who", "--after", "queued", host=None)
    start(human, "there", "id -un > who", "--after", "here")
    start(human, "next", "id -un > who", "--after", "a")
    assert {human.state(name) for name in ("queued", "here", "there", "next")} == {"queued"}
    box.home.write("go", "")
    assert set(finish(human, "a", "queued", "here", "there", "next")) == {"finished"}
    assert human.gz("read", "a", "sub/where").stdout == "feature/a\nuncommitted\n"
    assert human.changed("a") == {"sub/where": "added"}
    assert human.changed("queued") == {"copy": "added"}
    assert [human.gz("read", name, "who").stdout == "far\n" for name in ("here", "there")] == [False, True]

    start(human, "local", "true", "--from", "a", host="local")
    hosts = {each["id"]: each["host"] for each in human.json("list")["sessions"]}
    assert (hosts["queued"], hosts["local"]) == ("box", None)
    assert finish(human, "local") == ["finished"]
    human.git("commit", "-qam", "Mine")
    human.get("a", "queued")
    assert human.read("sub/where") == "feature/a\nuncommitted\n"
    assert box.connections == 1


def test_a_failing_setup_a_loop_and_a_race(human, box):
    agent = '[drivers.adds]\ncommand = ["sh", "-c", "echo $GZ_IA_SESSION >> rounds", "sh"]\n'
    agent += 'prompt = ["{prompt}"]\nmodes.autonomous = []\n'
    human.configure(f'setup = ["cat ~/ready"]\ncheck = ["test $(wc -l < rounds) = 2"]\n{agent}')
    run = ("--host", "box", "--driver", "adds", "--mode", "autonomous", "--headless", "-d", "-p", "Go")
    error = human.error("new", "--name", "s", *run, "--until-check")
    assert error["kind"] == "setup_failed"
    box.home.write("ready", "")
    human.gz("resume", "s", "--headless", "--detach")
    assert finish(human, "s") == ["finished"] and human.gz("read", "s", "rounds").stdout == "s\ns\n"
    assert len(human.events("s", "round.finished")) == 2

    ids = [each["id"] for each in human.json("new", "--name", "r", *run, "--count", "2")["sessions"]]
    assert finish(human, "--group", "r") == ["finished"] * 2
    human.as_process().gz("exec", ids[1], "--", "sh", "-c", "echo more >> rounds")
    rows = human.gz("compare", "r").stdout.splitlines()[1:3]
    assert [row.split()[:2] for row in rows] == [[ids[1], "passed"], [ids[0], "failed"]]
    human.gz("keep", ids[1], "--yes")
    human.get(ids[1])
    assert human.read("rounds") == f"{ids[1]}\nmore\n" and not worktree(box, ids[0]).path.exists()


def test_a_batch_keeps_to_its_jobs_and_pauses_after_failures(human, box):
    human.write("tasks.md", "".join(f"- task {number}\n" for number in range(5)))
    script = "mkdir ~/alone || exit 9; sleep 0.2; rmdir ~/alone; test -e ~/go"
    human.gz("batch", "tasks.md", "--host", "box", *SHELL, "--jobs", "1", "--", "sh", "-c", script)
    assert finish(human, "--group", "tasks", code=4) == ["failed"] * 3 + ["queued"] * 2
    assert "2 paused" in human.gz("list").stdout
    box.home.write("go", "")
    human.gz("resume", "--group", "tasks", "--jobs", "1")
    assert finish(human, "--group", "tasks") == ["finished"] * 5
    assert len(project_on(box).git("worktree", "list").splitlines()) == 6
