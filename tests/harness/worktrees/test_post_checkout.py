"""The human's `post-checkout` hook runs wherever a worktree is made ready."""

import shutil

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def agent(human):
    human.script(".git/hooks/post-checkout", 'mkdir -p build; echo "$2" > build/generated')
    return human.session("s")


def test_check_passes_work_that_needs_the_hook(human, agent):
    human.configure('check = ["test -s build/generated"]')
    agent.edit(1, "agent")
    assert human.json("session", "check", "s")["ok"]


@pytest.mark.parametrize("loss", ["removed", "deleted", "emptied"])
def test_a_restored_worktree_has_what_the_hook_makes(human, agent, loss):
    agent.commit(files={"work.txt": "w\n"})
    head = agent.head
    shutil.rmtree(agent / "build")
    if loss == "removed":
        human.gz("session", "rm", "s", "--force")
    else:
        shutil.rmtree(agent.path)
    if loss == "emptied":
        agent.path.mkdir()
    assert human.json("session", "restore", "s")["restored"]
    assert agent.read("build/generated") == f"{head}\n"
    assert human.changed("s") == {"work.txt": "added"}


def test_the_hook_cannot_overwrite_work_in_a_restore_in_place(human, agent):
    human.script(".git/hooks/post-checkout", "echo hook | tee app.txt build/generated > build/ran")
    for name in (".git", "README.md"):
        (agent / name).unlink()
    agent.edit(1, "agent")
    agent.write("build/generated", "agent\n")
    human.gz("session", "restore", "s")
    assert (agent / "build/ran").exists()
    assert (agent.line(1), agent.read("build/generated")) == ("agent", "agent\n")


def test_a_relative_hooks_path_means_the_checkouts_hook(human, tmp_path):
    log = tmp_path / "ran"
    human.git("config", "core.hooksPath", "hooks")
    human.script("hooks/post-checkout", f"echo human >> {log}")
    human.commit()
    human.configure('check = ["true"]')
    human.session("s").script("hooks/post-checkout", f"echo agent >> {log}")
    for command in ("check s", "rm s --force", "restore s"):
        human.gz("session", *command.split())
    assert log.read_text().split() == ["human"] * 3
