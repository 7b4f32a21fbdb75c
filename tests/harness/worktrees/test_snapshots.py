"""The corners in which the obvious git commands miss an edit."""

import os
import shutil
import subprocess
import threading

import pytest

from tests.support import GZ_IA, make_repository

pytestmark = pytest.mark.slow

# Root may read anything, unless it gives that right up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


def admin(human):
    return human / ".git/worktrees/s"


def test_the_agents_index_is_untouched_even_while_locked(human, agent):
    agent.edit(1, "agent")
    agent.write("new.txt", "n\n")
    index = admin(human) / "index"
    before = index.read_bytes(), index.stat().st_mtime_ns
    (admin(human) / "index.lock").touch()
    for command in ("diff s", "read s", "list", "overlap", "get s --yes"):
        human.gz("session", *command.split())
    assert (index.read_bytes(), index.stat().st_mtime_ns) == before
    assert human.files() == agent.files()


def test_an_edit_of_the_same_size_in_the_second_of_an_add(human, agent):
    for round in range(3):
        agent.write("f", f"old {round}\n")
        agent.git("add", "f")
        agent.write("f", f"new {round}\n")
        assert human.gz("session", "read", "s", "f").stdout == f"new {round}\n"


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_file_that_git_was_told_to_skip(human, agent, flag):
    agent.git("update-index", flag, "app.txt")
    assert human.changed("s") == {}
    agent.edit(1, "hidden")
    assert human.changed("s") == {"app.txt": "modified"}


def test_intent_to_add_and_force_added_files(human, agent):
    agent.write("later.txt", "l\n")
    agent.write(".env", "e\n")
    agent.git("add", "-N", "later.txt")
    agent.git("add", "-f", ".env")
    assert human.changed("s") == {".env": "added", "later.txt": "added"}


def test_a_sparse_checkout_deletes_nothing_and_takes_files_outside_its_cone(human):
    human.commit(files={"in/a": "a\n", "out/b": "b\n"})
    human.git("sparse-checkout", "set", "in")
    agent = human.session("s")
    assert not (agent / "out").exists()
    agent.write("elsewhere/c", "c\n")
    assert human.changed("s") == {"elsewhere/c": "added"}


def test_a_split_index_is_not_littered(human):
    human.git("config", "core.splitIndex", "true")
    agent = human.session("s")
    agent.commit(files={"a": "a\n"})
    agent.write("b", "b\n")
    shared = set(admin(human).glob("sharedindex.*"))
    assert set(human.changed("s")) == {"a", "b"}
    assert shared and set(admin(human).glob("sharedindex.*")) == shared


@pytest.mark.parametrize("state", ["empty", "committed", "staged"])
def test_a_nested_repository_is_reported_and_blocks_removal(human, agent, state):
    agent.write("real.txt", "r\n")
    if state == "empty":
        agent.git("init", "-q", "vendor")
    else:
        make_repository(agent / "vendor")
    if state == "staged":
        agent.git("add", "-A")
    result = human.get("s")
    assert result["results"][0]["files"] == ["real.txt"]
    assert "vendor/ is left out: a nested git repository" in result["warnings"][0]
    assert human.error("session", "rm", "s")["files"] == ["vendor/"]


def test_a_huge_untracked_file_is_refused_by_name_and_not_hashed(human, agent):
    with (agent / "dump.bin").open("wb") as file:
        file.truncate(2**40)  # hashing a terabyte would never end
    for command in ("diff s", "get s --yes", "rm s"):
        assert human.error("session", *command.split())["files"] == ["dump.bin"]
    assert "dump.bin" in human.json("session", "list")["sessions"][0]["warnings"][0]


def test_the_size_limit_can_be_set(human, agent):
    agent.write("data.bin", b"x" * 2000)
    human.configure("max_file_mb = 0.001")
    assert human.error("session", "diff", "s")["files"] == ["data.bin"]


@pytest.mark.parametrize("path", ["app.txt", "private"])
def test_what_cannot_be_read_is_named(human, agent, path):
    agent.edit(1, "agent")
    agent.write("private/work.txt", "w\n")
    (agent / path).chmod(0)
    result = subprocess.run(
        [*AS_A_USER, GZ_IA, "session", "diff", "s"], cwd=human.path, capture_output=True, text=True
    )
    (agent / path).chmod(0o700)
    assert result.returncode == 1 and f"  {path}" in result.stderr


def test_named_pipes_never_hang_a_command(human, agent):
    os.mkfifo(agent / "untracked")
    assert human.changed("s") == {}
    (agent / "app.txt").unlink()
    os.mkfifo(agent / "app.txt")
    assert human.error("session", "diff", "s")["files"] == ["app.txt"]
    (agent / ".gitignore").unlink()
    os.mkfifo(agent / ".gitignore")
    error = human.error("session", "diff", "s", env={"GZ_IA_GIT_TIMEOUT": "2"})
    assert error["kind"] in ("git_timeout", "cannot_snapshot")


def test_files_that_vanish_while_git_reads_them(human, agent):
    agent.write("steady.txt", "s\n")
    stop = threading.Event()

    def churn():
        while not stop.wait(0.001):
            for number in range(20):
                agent.write(f"tmp/{number}", "x" * 100)
            shutil.rmtree(agent / "tmp")

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        assert all("steady.txt" in human.changed("s") for _ in range(10))
    finally:
        stop.set()
        thread.join()


def test_looking_leaves_no_objects_behind(human, agent):
    agent.write("new.txt", "n\n")
    before = human.git("count-objects")
    for command in ("list", "read s", "diff s --stat", "overlap"):
        human.gz("session", *command.split())
    assert human.git("count-objects") == before


def test_no_hook_monitor_or_filter_that_the_agent_wrote_is_run(human, tmp_path):
    human.git("config", "core.hooksPath", "hooks")
    human.git("config", "core.fsmonitor", "./monitor")
    human.script("filter", "cat")
    human.commit(files={".gitattributes": "*.txt filter=own\n", "filter": human.read("filter")})
    for step in ("clean", "smudge"):
        human.git("config", f"filter.own.{step}", "./filter")
    agent = human.session("s")
    nested = make_repository(agent / "nested")
    agent.git("add", "nested")
    ran = tmp_path / "ran"
    nested.git("config", "filter.inner.clean", f"touch {ran}; cat")
    nested.write(".gitattributes", "* filter=inner\n")
    nested.edit(1, "LINE 1")
    hooks = ("post-index-change", "reference-transaction", "post-checkout", "post-merge", "commit-msg")
    human.commit(files={"later.txt": "l\n"})
    for name in ("monitor", "filter", *(f"hooks/{hook}" for hook in hooks)):
        agent.script(name, f"touch {ran}; cat")
    agent.edit(1, "agent")
    for command in (
        "list",
        "diff s",
        "sync s",
        "rm s -f",
        "restore s",
        "get s --yes --path app.txt --path hooks",
    ):
        human.gz("session", *command.split())
        assert not ran.exists(), command


def test_sha256_repositories_work(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    human = make_repository(tmp_path / "sha256")
    agent = human.session("s")
    agent.git("rm", "-q", "README.md")
    agent.edit(1, "agent")
    assert len(human.get("s", "--path", "README.md")["results"][0]["commit"]) == 64
