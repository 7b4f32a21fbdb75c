"""git allows names that hold what Python takes for a space or a line break, and bytes that are no text."""

import os

import pytest

from tests.support import InProcess, make_repository

pytestmark = pytest.mark.slow

NOT_TEXT = pytest.param(os.fsdecode(b"\xff"), marks=pytest.mark.linux, id="not UTF-8")


def go_through_everything(human, name):
    agent = human.session("s")
    agent.write(name, "agent\n")
    assert human.changed("s") == {name: "added"}
    assert human.gz("session", "read", "s", name).stdout == "agent\n"
    human.gz("session", "diff", "s")
    human.write(name, "human\n")
    human.git("add", "-A")
    human.git("commit", "-qm", "Clash")
    assert human.get("s", code=3)["error"]["files"] == [name]
    human.gz("session", "sync", "s", code=3)
    for command in ("list", "show s", "rm s --force", "restore s"):
        human.gz("session", *command.split())
    agent.write(name, "both\n")
    agent.git("add", "-A")
    assert human.get("s", "--latest")["results"][0]["files"] == [name]
    assert human.json("session", "undo", "s", "--yes")["undone"] and human.read(name) == "human\n"


@pytest.mark.parametrize("odd", ["\u00a0\u2028\u0085", NOT_TEXT])
def test_branches(human, odd):
    human.git("switch", "-qc", f"a{odd}b")
    go_through_everything(human, "plain.txt")


@pytest.mark.parametrize("odd", ['\n\t"\u2028: ', NOT_TEXT])
def test_files(human, odd):
    go_through_everything(human, f"a{odd}b/c{odd}")


@pytest.mark.parametrize("odd", ['\n"\u2028', NOT_TEXT])
def test_the_repositorys_own_folder(tmp_path, odd):
    go_through_everything(make_repository(tmp_path / f"a{odd}b", InProcess), "plain.txt")


def test_sha256(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    go_through_everything(make_repository(tmp_path / "repo", InProcess), "plain.txt")


def test_a_folder_for_worktrees_is_excluded_once(human):
    human.configure('worktrees = "a\\u2028b"')
    for name in ("one", "two"):
        human.session(name)
    assert human.read(".git/info/exclude").count("a\u2028b") == 1
