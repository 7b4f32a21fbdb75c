"""A session on an SSH host, from `new` to `rm`, through a real sshd."""

import pytest

from tests.support import eventually

pytestmark = [pytest.mark.slow, pytest.mark.linux]


def start(repo, name, script, *flags, host="box", **options):
    run = ("--driver", "shell", "--mode", "autonomous", "--detach", "--headless", *flags)
    return repo.json("new", "--host", host, "--name", name, *run, "--", "sh", "-c", script, **options)


def finish(repo, name, code=0):
    return repo.json("wait", name, "--timeout", "90s", code=code)["sessions"][0]


def test_work_is_done_there_and_lands_here(repo, box):
    repo.configure('setup = ["id -un > build-by"]\ncheck = ["test $(id -un) = far", "test -f kept"]\n')
    script = "echo one > kept; git add kept; git commit -qm Keep; cat build-by > loose; rm README.md"
    assert start(repo, "s", script)["host"] == "box"
    assert finish(repo, "s")["state"] == "finished"
    assert repo.changed("s") == {"kept": "added", "loose": "added", "README.md": "deleted"}
    assert [commit["subject"] for commit in repo.json("read", "s")["commits"]] == ["Keep"]

    repo.gz("diff", "s")
    repo.get("s")
    assert (repo.read("kept"), repo.read("loose")) == ("one\n", "far\n")
    repo.gz("undo", "s", "--yes")
    assert not (repo / "kept").exists()

    repo.gz("rm", "--force", "s")
    assert not list(box.home.path.glob(".local/share/gz-ia/hosted/*/.harness/worktrees/*"))
    repo.gz("restore", "s")
    assert repo.gz("exec", "s", "--", "cat", "loose", "build-by").stdout == "far\nfar\n"


def test_a_cut_link_changes_nothing(repo, box):
    start(repo, "s", "echo early > early; while [ ! -e ~/go ]; do sleep 0.1; done; echo late > late")
    eventually(lambda: repo.changed("s") == {"early": "added"})
    box.cut(silently=False)
    eventually(lambda: repo.state("s") == "unreachable")
    box.home.write("go", "")
    assert repo.json("wait", "s", "--timeout", "1s", code=124)["timed_out"]
    assert repo.error("stop", "s")["kind"] == "unreachable"
    repo.get("s")
    assert repo.read("early") == "early\n"

    box.mend()
    assert finish(repo, "s")["state"] == "finished"
    types = [event["type"] for event in repo.events("s") if "from_host" in event]
    assert types == ["run.started", "tool.started", "tool.finished", "run.finished"]
    repo.get("s")
    assert repo.read("late") == "late\n"


def test_a_sync_and_a_rewind_reach_the_host(repo, box):
    start(repo, "s", "sed -i '1s/.*/theirs/' app.txt")
    finish(repo, "s")
    repo.edit(1, "ours")
    repo.commit()
    repo.gz("sync", "s", code=3)
    assert "UU app.txt" in repo.gz("exec", "s", "--", "git", "status", "--short").stdout
    repo.gz(
        "exec", "s", "--", "sh", "-c", "git checkout -q --ours app.txt; git commit -qam Resolve; echo 2 > two"
    )
    assert repo.changed("s") == {"app.txt": "modified", "two": "added"}

    repo.gz("rewind", "s", "1")
    result = repo.gz("resume", "s", "--headless", "--", "sh", "-c", "ls; head -1 app.txt")
    assert result.stdout.split()[:3] == ["README.md", "app.txt", "theirs"]


def test_a_batch_waits_in_the_hosts_own_queue(repo, box):
    box.home.write(".config/gz-ia/config.toml", "max_running = 1\n")
    repo.write("tasks.md", "- first\n- second\n- third\n")
    script = "cat > $GZ_IA_SESSION.txt; while [ ! -e ~/go ]; do sleep 0.1; done"
    run = ("--host", "box", "--driver", "shell", "--mode", "autonomous", "--", "sh", "-c", script)
    ids = [session["id"] for session in repo.json("batch", "tasks.md", *run)["sessions"]]
    eventually(lambda: [repo.state(id) for id in ids] == ["running", "queued", "queued"])
    repo.gz("stop", ids[2])

    box.cut(silently=False)
    box.home.write("go", "")
    eventually(lambda: len(list(box.home.path.glob(".local/share/gz-ia/hosted/*/.harness/*/*/second*.txt"))))
    box.mend()
    found = repo.json("wait", "--group", "tasks", "--timeout", "90s", code=4)["sessions"]
    assert [session["state"] for session in found] == ["finished", "finished", "stopped"]

    repo.gz("resume", "--group", "tasks")
    repo.gz("wait", "--group", "tasks", "--timeout", "90s")
    repo.get(*ids)
    assert [repo.read(f"{id}.txt").strip() for id in ids] == ["first", "second", "third"]


def test_a_refusal_there_leaves_nothing_here(repo, box):
    repo.configure(
        '[drivers.absent]\ncommand = ["no-such-agent"]\nprompt = ["{prompt}"]\nmodes.supervised = []\n'
    )
    error = repo.error("new", "--host", "box", "--driver", "absent", "--detach", "--headless", "-p", "Go")
    assert error["kind"] == "not_installed" and error["message"].startswith("on box: ")
    assert repo.json("list", "--all")["sessions"] == [] and repo.git("branch", "--list", "harness/*") == ""


def test_prune_finds_what_a_removal_had_to_leave(repo, box):
    start(repo, "s", "sleep 600")
    box.cut(silently=False)
    assert "gz-ia session prune" in repo.gz("rm", "--force", "s").stderr
    box.mend()
    assert [each["session"] for each in repo.json("prune", "--yes")["actions"]] == ["s"]
    assert "sleep 600" not in box.run("ps", "-eo", "args").stdout
    assert repo.json("prune", "--yes")["actions"] == []
