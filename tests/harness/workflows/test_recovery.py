"""After an accident the next command repairs, or says exactly what to run."""

import shutil
import subprocess

import pytest

from tests.support import InProcess

WORK = {"committed.txt": "added", "loose.txt": "added"}


@pytest.fixture
def agent(agent):
    agent.commit(files={"committed.txt": "c\n"})
    agent.write("loose.txt", "l\n")
    return agent


def follow(human, hint):
    human.gz(*hint.partition("gz-ia ")[2].split(), *(["--yes"] if "prune" in hint else []))


def test_git_clean_takes_only_the_link_which_comes_back(human, agent):
    human.git("clean", "-fdxq")
    assert human.changed("s") == WORK
    assert (human / ".harness/sessions/s.json").exists() and human.status == ""


@pytest.mark.parametrize("accident", ["clean", "delete", "delete everything"])
def test_a_deleted_worktree_is_rebuilt_from_what_is_known(human, agent, accident):
    human.gz("session", "diff", "s")
    if accident == "clean":
        human.git("clean", "-ffdxq")
    else:
        shutil.rmtree(agent.path)
    if accident == "delete everything":
        shutil.rmtree(human / ".git/worktrees")
    assert "session restore s" in human.json("session", "list")["sessions"][0]["warnings"][0]
    for command in ("diff s", "path s", "get s --yes", "exec s -- true"):
        assert human.gz("session", *command.split(), code=1).stderr.endswith("gz-ia session restore s\n")
    assert human.error("session", "rm", "s")["kind"] == "unlanded_work"
    human.gz("session", "restore", "s")
    assert human.changed("s") == WORK


def test_resume_never_starts_an_agent_outside_its_worktree(repo, tmp_path):
    shutil.rmtree(repo.session("s").path)
    error = repo.error("session", "resume", "s", "--", "touch", tmp_path / "ran")
    assert error["kind"] == "worktree_missing" and not (tmp_path / "ran").exists()


def test_a_deleted_git_file_is_rewritten_and_the_checkout_is_safe_meanwhile(repo):
    agent = repo.session("s")
    repo.edit(1, "the human's edit")
    repo.gz("session", "exec", "s", "--", "sh", "-c", "rm .git; git reset --hard", code=128)
    assert repo.line(1) == "the human's edit"
    assert "repaired" in repo.gz("session", "path", "s").stderr
    assert agent.git("branch", "--show-current") == "harness/s"


def test_a_moved_repository(human, agent, tmp_path):
    moved = InProcess(human.path.rename(tmp_path / "moved"))
    moved.git("worktree", "prune")
    inside = InProcess(moved / ".harness/worktrees/s")
    assert "session list" in inside.error("session", "diff", "s", code=2)["hints"][0]
    assert moved.gz("session", "path", "s").stdout == f"{inside.path}\n"
    assert inside.status == "?? loose.txt"
    assert moved.get("s")["results"][0]["files"] == list(WORK)


def test_a_copied_repository_leaves_the_original_alone(human, agent, tmp_path):
    before = agent.everything()
    copy = InProcess(shutil.copytree(human.path, tmp_path / "copy", symlinks=True))
    copy.gz("session", "list")
    InProcess(copy / ".harness/worktrees/s").commit(files={"copy.txt": "c\n"})
    copy.gz("session", "rm", "s", "--force")
    assert agent.everything() == before and human.changed("s") == WORK


def test_a_copy_does_not_take_over_a_worktree_outside_the_original(human, tmp_path):
    human.configure(f'worktrees = "{tmp_path}/trees"')
    outside = human.session("outside")
    copy = InProcess(shutil.copytree(human.path, tmp_path / "copy", symlinks=True))
    assert copy.error("session", "rm", "outside", "--force")["kind"] == "not_our_worktree"
    assert outside.git("rev-parse", "--git-common-dir") == str(human / ".git")


def test_an_empty_commondir_is_rewritten(human, agent):
    human.write(".git/worktrees/s/commondir", "")
    human.session("other")
    assert "harness/s" in human.git("worktree", "list")


def test_a_worktree_that_git_forgot(human, agent):
    shutil.rmtree(human / ".git/worktrees/s")
    follow(human, human.error("session", "diff", "s")["hints"][0])
    assert human.changed("s") == WORK and agent.status == "?? loose.txt"


@pytest.mark.parametrize("content", ['{"v": 1, "id": "s", "sta', "[]", '{"v": 1}', "\0\0\0"])
def test_a_damaged_record_hides_no_other_session_and_can_be_rebuilt(human, agent, content):
    human.session("fine")
    human.write(".git/harness/s.json", content)
    listing = human.json("session", "list")
    assert [session["id"] for session in listing["sessions"]] == ["fine"] and "s.json" in listing["warnings"][
        0
    ]
    follow(human, human.error("session", "diff", "s")["hints"][0])
    assert human.changed("s") == WORK and human.read(".git/harness/s.json.damaged") == content


def test_the_damaged_record_of_a_removed_session(human, agent):
    human.gz("session", "rm", "s", "--force")
    human.write(".git/harness/s.json", "")
    human.gz("session", "prune", "--yes")
    human.gz("session", "restore", "s")
    assert human.changed("s") == WORK


def test_a_worktree_without_a_record_is_adopted(human, agent):
    (human / ".git/harness/s.json").unlink()
    human.gz("session", "prune", "--yes")
    assert human.changed("s") == WORK


def test_a_folder_that_blocks_a_name_is_moved_aside_not_deleted(human):
    human.write(".harness/worktrees/left/notes.txt", "n\n")
    follow(
        human, human.error("session", "new", "--name", "left", "--no-start", "--driver", "shell")["hints"][0]
    )
    human.session("left")
    assert human.read(".harness/worktrees/left.orphan/notes.txt") == "n\n"


def test_a_linked_checkout_that_was_moved(human, tmp_path):
    human.git("worktree", "add", "-q", tmp_path / "side")
    InProcess(tmp_path / "side").session("nested").write("work.txt", "w\n")
    human.git("worktree", "move", tmp_path / "side", tmp_path / "moved")
    assert human.changed("nested") == {"work.txt": "added"}


def test_edits_after_a_killed_restore_are_set_aside(human, agent):
    human.gz("session", "rm", "s", "--force")
    human.configure('setup = ["kill -9 $PPID"]')
    human.as_process().gz("session", "restore", "s", code=-9)
    agent.write("later.txt", "l\n")
    assert "s.interrupted" in human.gz("session", "list").stderr
    assert human.read(".harness/worktrees/s.interrupted/later.txt") == "l\n"
    human.configure("setup = []")
    human.gz("session", "restore", "s")
    assert human.changed("s") == WORK


def test_a_shell_left_in_a_removed_worktree_is_told_where_to_go(human, agent):
    script = "gz-ia session rm --force s; gz-ia session list"
    result = subprocess.run(script, shell=True, cwd=agent.path, capture_output=True, text=True)
    assert f"{agent.path} no longer exists" in result.stderr and "cd to" in result.stderr
