"""Files that went with the worktree are not the agent's deletions, and `restore` puts them back."""

import shutil

import pytest

from harness.core.errors import HarnessError
from harness.project.repository import find_repository
from harness.worktrees.snapshots import add_checkpoint
from tests.support import make_repository

pytestmark = pytest.mark.slow

WORK = {"README.md": "deleted", "committed.txt": "added", "loose.txt": "added", "staged.txt": "added"}


@pytest.fixture
def agent(human):
    human.commit(files={f"{folder}/{folder}{n}.txt": f"{folder}{n}\n" for folder in "abc" for n in range(6)})
    agent = human.session("s")
    agent.commit(files={"committed.txt": "c\n"})
    agent.write("loose.txt", "l\n")
    delete(agent, "README.md")
    human.gz("session", "diff", "s")
    agent.write("staged.txt", "s\n")
    agent.git("add", "staged.txt")
    return agent


def delete(agent, *names):
    for path in (agent / name for name in names):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def made_again(agent):
    shutil.rmtree(agent.path)
    (agent / ".cache").mkdir(parents=True)


ACCIDENTS = {
    "made again": made_again,
    "emptied but for .git": lambda a: delete(a, *(p.name for p in a.path.iterdir() if p.name != ".git")),
    "emptied but for dotfiles": lambda a: delete(a, *(p.name for p in a.path.glob("[!.]*"))),
    "interrupted after .git": lambda a: delete(a, ".git", "a/a1.txt"),
    "interrupted after an untracked file": lambda a: delete(a, ".git", "loose.txt"),
    "interrupted before .git": lambda a: delete(a, "a", "b", "c/c0.txt"),
}


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_nothing_takes_a_loss_for_work_and_restore_mends_it(human, agent, accident):
    before, checkout = (agent.everything(), agent.status), human.everything()
    ACCIDENTS[accident](agent)
    left = sorted(agent.path.rglob("*"))
    (listed,) = human.json("session", "list")["sessions"]
    assert listed["changes"]["files"] == 0 and "session restore s" in listed["warnings"][0]
    for command in ("diff s", "get s --yes --latest", "sync s", "rm s"):
        assert human.error("session", *command.split())["kind"] == "worktree_missing"
    with pytest.raises(HarnessError, match="has lost"):
        add_checkpoint(find_repository(human.path), "s", "turn")
    human.gz("session", "prune", "--yes")
    assert human.everything() == checkout and sorted(agent.path.rglob("*")) == left

    assert human.json("session", "restore", "s")["restored"]
    assert (agent.everything(), agent.status) == before and human.changed("s") == WORK
    assert not human.json("session", "restore", "s")["restored"]


def test_no_agent_starts_in_an_emptied_worktree(human, agent, tmp_path):
    ACCIDENTS["emptied but for .git"](agent)
    error = human.as_process().error("session", "resume", "s", "--", "touch", tmp_path / "ran")
    assert error["kind"] == "worktree_missing" and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("removed", [False, True])
def test_what_is_in_the_folder_stays(human, agent, removed):
    made_again(agent)
    for name in ("loose.txt", "later.txt", ".env"):
        agent.write(name, "newer\n")
    if removed:
        human.gz("session", "rm", "s", "--force")
    human.gz("session", "restore", "s")
    assert [agent.read(name) for name in ("loose.txt", "later.txt", ".env")] == ["newer\n"] * 3
    assert human.changed("s") == WORK | {"later.txt": "added"}
    human.gz("session", "rewind", "s", 1)
    assert agent.read("loose.txt") == "l\n"


def test_what_no_snapshot_can_hold_stays_and_new_files_are_named(human, agent):
    made_again(agent)
    nested = make_repository(agent / "clone")
    agent.write("watcher.log", "x\n")
    before = nested.everything()
    assert "watcher.log" in human.json("session", "restore", "s")["warnings"][-1]
    assert nested.everything() == before


def test_copies_and_the_results_of_setup_are_made_again(human):
    human.commit(files={".worktreeinclude": "build/\n"})
    human.write("build/deep/copied", "c\n")
    human.configure('setup = ["echo default > .env; echo made > made.txt; echo made > build/made"]')
    agent = human.session("s")
    agent.write(".env", "edited\n")
    before = agent.files()
    delete(agent, ".git", "app.txt", "made.txt", "build/made", "build/deep/copied")
    human.gz("session", "restore", "s")
    assert agent.files() == before and human.changed("s") == {}


def test_edits_in_a_submodule_stay(human, tmp_path):
    human.git("submodule", "add", "-q", make_repository(tmp_path / "lib").path, "lib")
    human.commit()
    agent = human.session("s")
    agent.write("lib/app.txt", "edited\n")
    delete(agent, ".git", "app.txt", "lib/.git")
    assert "submodule lib" in human.gz("session", "restore", "s").stderr
    assert agent.read("lib/app.txt") == "edited\n"


def test_a_file_that_a_conflicted_merge_brought_comes_back(human):
    agent = human.session("s")
    agent.commit(files={"README.md": "agent\n"})
    human.commit(files={"README.md": "human\n", "incoming.txt": "i\n"})
    agent.git("merge", "main", check=False)
    made_again(agent)
    human.gz("session", "restore", "s")
    assert agent.status == "UU README.md\nA  incoming.txt"


@pytest.mark.parametrize("gone", ["removed", "forgotten by git"])
def test_a_folder_in_the_place_of_a_worktree_is_moved_aside(human, agent, gone):
    if gone == "removed":
        human.gz("session", "rm", "s", "--force")
    else:
        human.git("worktree", "remove", "--force", "--force", agent.path)
    agent.write("watcher.log", "x\n")
    assert "s.orphan" in human.gz("session", "restore", "s").stderr
    assert agent.read("../s.orphan/watcher.log") == "x\n" and agent.read("loose.txt") == "l\n"


def test_a_deleted_git_file_alone_is_repaired_and_known_deletions_stay(human, agent):
    agent.git("rm", "-q", "app.txt")
    delete(agent, ".git")
    assert human.changed("s") == WORK | {"app.txt": "deleted"} and (agent / ".git").exists()


@pytest.mark.parametrize("names", [["a"], ["a", "app.txt", ".gitignore"]])
def test_ordinary_deletions_are_work(human, agent, names):
    delete(agent, *names)
    assert human.changed("s")["a/a0.txt"] == "deleted"


def test_deleting_one_folder_that_is_most_of_the_project_is_work(human):
    human.commit(files={f"vendor/{n}.txt": "v\n" for n in range(20)})
    delete(human.session("s"), "vendor")
    assert len(human.changed("s")) == 20


def test_moving_everything_is_work(human, agent):
    paths = list(agent.path.glob("[!.]*"))
    (agent / "new").mkdir()
    for path in paths:
        path.rename(agent / "new" / path.name)
    assert human.changed("s")["new/app.txt"] == "renamed"


def test_deleting_everything_is_work_once_it_is_staged(human, agent):
    ACCIDENTS["emptied but for dotfiles"](agent)
    hint = human.error("session", "diff", "s")["hints"][-1]
    human.as_process().gz(*hint.partition("gz-ia ")[2].split())
    human.get("s", "--latest")
    assert list(human.files()) == [".gitignore"]


def test_an_interrupted_setup_leaves_the_sessions_ignored_files_as_they_were(human, agent):
    agent.write(".env", "edited\n")
    delete(agent, ".git", "app.txt")
    human.configure('setup = ["echo default > .env; kill -INT $PPID; sleep 600"]')
    human.as_process().gz("session", "restore", "s", code=130)
    assert agent.read(".env") == "edited\n" and human.changed("s") == WORK
    assert "setup has not finished" in human.json("session", "show", "s")["warnings"][0]
