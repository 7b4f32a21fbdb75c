"""One task for several sessions, and a child that waits for its parent."""

import pytest

from tests.support import InProcess

pytestmark = pytest.mark.slow

DRIVERS = "".join(
    f"[drivers.{name}]\ncommand = ['sh', '-c', '{script}']\nmodes.supervised = []\n"
    for name, script in {
        "long": "echo fixed >> app.txt; seq 5 > extra.txt",
        "short": "echo fixed >> app.txt",
        "cheat": "rm test_app.sh",
        "wrong": "echo wrong >> app.txt",
    }.items()
)


def test_a_race_from_start_to_landing(runs, repo):
    human = InProcess(repo.path)
    repo.commit("A red test", {"test_app.sh": "grep -q fixed app.txt\n"})
    human.configure(f"check = ['[ ! -e test_app.sh ] || sh test_app.sh']\nsandbox = 'off'\n{DRIVERS}")
    race = ("new", "--name", "fix", "-p", "Fix it", "--driver")
    for flags, said in {
        ("long,nobody",): "nobody",
        ("long,long",): "twice",
        ("long", "--count", "0"): "1 to 100",
        ("long,short", "--branch", "x"): "its own branch",
    }.items():
        assert said in human.error(*race, *flags, code=None)["message"]
    assert human.json("list")["sessions"] == []

    started = repo.json(*race, "wrong, cheat,long,short")
    assert (started["group"], len(started["sessions"])) == ("fix", 4)
    human.gz("wait", "--group", "fix")
    assert [s["run"]["interactive"] for s in human.json(*race, "long,short")["sessions"]] == [False] * 2
    assert len(repo.events("fix-long", "run.started")) == 1

    repo.git("checkout", "-q", "--detach")  # the checkout plays no part
    rows = human.json("compare", "fix")["sessions"]
    assert [(row["id"], row["check"], row["warnings"]) for row in rows] == [
        ("fix-short", "passed", []),
        ("fix-long", "passed", []),
        ("fix-cheat", "passed", ["deletes tests: test_app.sh"]),
        ("fix-wrong", "failed", []),
    ]
    assert rows[1]["changes"] == {"files": 2, "added": 6, "deleted": 0}
    assert "passed, loses tests" in human.gz("compare", "fix-cheat", "fix-l").stdout
    assert "did you mean fix?" in human.error("compare", "fixx", code=2)["hints"]
    repo.git("checkout", "-q", "main")

    assert human.error("keep", "fix-short")["kind"] == "confirmation_required"
    assert len(human.json("keep", "fix-short", "--yes")["removed"]) == 3
    assert human.json("keep", "fix-short", "--yes")["removed"] == []
    assert "-wrong\n+fixed\n" in human.gz("diff", "fix-short", "--against", "fix-wrong").stdout
    assert not human.json("show", "fix-short")["reviewed"]
    human.gz("restore", "fix-long")
    assert human.changed("fix-long") == {"app.txt": "modified", "extra.txt": "added"}


def test_a_race_is_named_from_its_task_and_compared_without_a_check(human):
    race = ("new", "--driver", "shell", "--count", "2", "--no-start", "-p", "Fix the login")
    assert [s["id"] for s in human.json(*race)["sessions"]] == ["fix-login-1", "fix-login-2"]
    assert human.json(*race)["group"] == "fix-login-3"
    human.write(".harness/worktrees/fix-login-2/new.txt", "x\n")
    found = human.json("compare", "fix-login-1")
    assert [(row["id"], row["check"]) for row in found["sessions"]] == [
        ("fix-login-2", None),
        ("fix-login-1", None),
    ]
    assert "no check" in found["warnings"][0]


def test_children_wait_for_their_parent_and_are_set_up_in_its_sandbox(runs, repo, home, sandbox):
    repo.commit("Setup", {"setup.sh": "true\n"})
    repo.configure("setup = ['sh setup.sh']\ncheck = ['test -e build/ran']\n")
    repo.script(".git/hooks/post-checkout", "sh setup.sh")
    escape = 'mkdir -p build; touch build/ran; touch "$PWD/../../../escaped"; true'
    work = f"while [ ! -e {home}/go ]; do sleep 0.1; done; echo '{escape}' > setup.sh"
    shell = ("--driver", "shell", "--mode", "autonomous")
    repo.gz("new", "--name", "parent", *shell, "--sandbox", "repo", "-d", "--", "sh", "-c", work)
    flags = ("--name", "child", "--from", "parent", "--count", "1", "--sandbox", "off")
    (child,) = repo.json("new", *flags, *shell, "--", "cp", "setup.sh", "copy.sh")["sessions"]
    assert (child["state"], child["parent"]) == ("queued", "parent")
    (home / "go").touch()
    human = InProcess(repo.path)
    human.gz("wait", "child-1")
    assert human.changed("child-1") == {"copy.sh": "added"}
    assert (repo / ".harness/worktrees/child-1/build/ran").exists() and not (repo / "escaped").exists()
    assert human.json("check", "child-1")["sessions"] == ["child-1"]
