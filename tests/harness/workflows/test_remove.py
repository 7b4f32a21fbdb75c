"""`rm`, `restore` and `prune`."""

import json
import shutil

import pytest

from tests.support import make_repository

pytestmark = pytest.mark.slow


def edit_record(human, name, change):
    path = human / f".git/harness/{name}.json"
    record = json.loads(path.read_text())
    change(record)
    path.write_text(json.dumps(record))


@pytest.mark.parametrize("work", ["untracked", "committed", "left on the branch"])
def test_work_that_was_not_got_blocks_rm(human, agent, work):
    human.git("config", "status.showUntrackedFiles", "no")
    agent.write("work.txt", "w\n")
    if work != "untracked":
        agent.commit()
    if work == "left on the branch":
        agent.git("switch", "-q", "--detach", "HEAD^")
    error = human.error("session", "rm", "s")
    assert error["files"] == ["work.txt"] and "--force" in error["hints"][-1]
    before = agent.everything(), agent.git("rev-parse", "harness/s")
    human.gz("session", "rm", "s", "--force")
    human.gz("session", "restore", "s")
    assert (agent.everything(), agent.git("rev-parse", "harness/s")) == before


def test_rm_leaves_no_worktree_or_branch_and_can_be_repeated(human, agent):
    agent.write("work.txt", "w\n")
    human.get("s")
    human.git("switch", "-qc", "other", "HEAD^")  # it has landed all the same
    assert human.json("session", "rm", "s")["results"][0]["removed"]
    assert not human.json("session", "rm", "s")["results"][0]["removed"]
    assert list(agent.path.parent.iterdir()) == [] and "harness" not in human.git("branch")
    assert len(human.git("worktree", "list").splitlines()) == 1
    assert human.json("session", "list")["sessions"] == []
    assert human.json("session", "list", "--all")["sessions"][0]["state"] == "removed"
    assert "restore" in human.error("session", "diff", "s")["hints"][0]


def test_one_refusal_keeps_every_session(human):
    clean, busy = human.session("clean"), human.session("busy")
    busy.write("work.txt", "w\n")
    human.gz("session", "rm", "clean", "busy", code=1)
    assert clean.path.exists()


def test_everything_comes_back_after_force_and_gc(human, agent):
    agent.commit(files={"committed.txt": "c\n"})
    agent.write("staged.txt", "as staged\n")
    agent.git("add", "staged.txt")
    agent.write("staged.txt", "and edited\n")
    agent.script("untracked.sh", "true")
    (agent / "README.md").unlink()
    agent.write(".env", "SECRET=1\n").chmod(0o600)
    agent.write("build/deep/report.txt", "r\n")
    (agent / "build/link").symlink_to("/nowhere")
    before = agent.everything(), agent.status
    for _ in range(2):
        human.gz("session", "rm", "--force", "s")
        human.git("reflog", "expire", "--expire=now", "--all")
        human.git("gc", "-q", "--prune=now")
        assert human.json("session", "restore", "s")["restored"]
        assert (agent.everything(), agent.status) == before
    assert (agent / ".env").stat().st_mode & 0o777 == 0o600
    assert not human.json("session", "restore", "s")["restored"]
    assert "SECRET" not in human.git("log", "--all", "-p")


def test_force_stops_a_live_session_and_keeps_its_work(repo):
    repo.gz("session", "new", "--name", "s", "--driver", "shell", "--detach", "--", "sleep", "600")
    repo.write(".harness/worktrees/s/work.txt", "w\n")
    assert repo.error("session", "rm", "s")["kind"] == "session_live"
    repo.gz("session", "rm", "--force", "s")
    repo.gz("session", "restore", "s")
    assert (repo.state("s"), repo.changed("s")) == ("stopped", {"work.txt": "added"})


def test_what_cannot_be_kept_blocks_rm_and_is_named_when_forced(human, agent):
    human.configure("keep_ignored_mb = 0.01")
    agent.write("build/model.bin", b"x" * 20_000)
    agent.write("build/small.txt", "s\n")
    make_repository(agent / "build/clone")
    assert sorted(human.error("session", "rm", "s")["files"]) == ["build/clone/", "build/model.bin"]
    assert "build/model.bin" in human.gz("session", "rm", "s", "--force").stderr
    assert "build/model.bin" in str(human.json("session", "restore", "s")["warnings"])
    assert agent.read("build/small.txt") == "s\n"


def test_large_provisioned_files_and_caches_block_nothing(human):
    human.commit(files={".gitignore": "build/\nnode_modules/\n", ".worktreeinclude": "build/\n"})
    human.write("build/big.bin", b"x" * 20_000)
    human.configure("keep_ignored_mb = 0.01")
    agent = human.session("s")
    agent.write("node_modules/big.js", b"x" * 20_000)
    (result,) = human.json("session", "rm", "s")["results"]
    assert result["not_kept"] == ["node_modules/ (a large cache, which can be rebuilt)"]
    human.gz("session", "restore", "s")
    assert (agent / "build/big.bin").exists()


def test_symlinks_are_never_followed(human, agent, tmp_path):
    precious = make_repository(tmp_path / "precious")
    before = precious.everything()
    (agent / "link").symlink_to(precious.path)
    (agent / "build").mkdir()
    (agent / "build/link").symlink_to(precious.path)
    human.gz("session", "rm", "s", "--force")
    assert precious.everything() == before


@pytest.mark.parametrize("impostor", ["symlink", "repository", "record"])
def test_only_a_verified_worktree_is_deleted(human, agent, tmp_path, impostor):
    precious = make_repository(tmp_path / "s")
    if impostor == "record":
        shutil.rmtree(precious / ".git")
        edit_record(human, "s", lambda record: record.update(worktree=str(precious.path)))
    else:
        shutil.rmtree(agent.path)
        agent.path.symlink_to(precious.path) if impostor == "symlink" else precious.path.rename(agent.path)
        precious = agent
    before = precious.files()
    assert human.error("session", "rm", "s", "--force")["kind"] == "not_our_worktree"
    human.gz("session", "prune", "--yes")
    assert precious.files() == before and before


def test_force_needs_the_whole_id(human):
    human.session("long-name")
    assert human.error("session", "rm", "long", "--force", code=2)["hints"] == ["did you mean long-name?"]
    assert human.get("long", code=2)["error"]["kind"] == "unknown_session"


def test_a_removed_name_can_be_used_again_and_the_old_session_still_restored(human, agent):
    agent.write("old.txt", "o\n")
    agent.write(".env", "old\n")
    human.gz("session", "rm", "s", "--force")
    assert "old1-s" in human.gz("session", "new", "--name", "s", "--no-start", "--driver", "shell").stderr
    assert human.changed("s") == {}
    old = type(human)(human.json("session", "restore", "old1-s")["path"])
    assert human.changed("old1-s") == {"old.txt": "added"} and old.read(".env") == "old\n"


def test_prune_removes_what_has_landed_and_expires_after_30_days(human):
    for name in ("landed", "more", "old", "recent"):
        human.session(name).write(f"{name}.txt", "x\n")
    human.session("fresh")
    human.get("landed", "more")
    human.write(".harness/worktrees/more/extra.txt", "x\n")
    human.gz("session", "rm", "--force", "old", "recent")
    edit_record(human, "old", lambda record: record["removal"].update(ts="2001-01-01T00:00:00Z"))

    planned = human.json("session", "prune", "--dry-run")["actions"]
    assert [(a["action"], a["session"]) for a in planned] == [("remove", "landed"), ("expire", "old")]
    assert human.error("session", "prune")["kind"] == "confirmation_required"
    assert human.json("session", "prune", "--yes")["actions"] == planned
    states = {s["id"]: s["state"] for s in human.json("session", "list", "--all")["sessions"]}
    assert states == {"landed": "removed", "more": "ready", "recent": "removed", "fresh": "ready"}
    assert not list((human / ".git/harness").glob("old*")) and "/old/" not in human.git("for-each-ref")
    assert human.json("session", "prune")["actions"] == []


def test_trying_a_session_out_is_not_getting_it(human, agent):
    agent.commit(files={"work.txt": "w\n"})
    human.git("switch", "-q", "--detach", "harness/s")
    assert human.json("session", "prune", "--yes")["actions"] == []


def test_edits_that_a_rebase_set_aside_are_named_and_kept(human, agent):
    for side in (agent, human):
        side.commit(files={"README.md": str(side.path)})
    agent.edit(1, "uncommitted")
    agent.git("rebase", "--autostash", "main", check=False)
    assert "an unfinished rebase" in human.error("session", "rm", "s")["message"]
    human.gz("session", "rm", "s", "--force")
    human.git("prune", "--expire=now")
    stash = human.json("session", "restore", "s")["warnings"][-1].split()[-1].rstrip(")")
    assert agent.git("show", f"{stash}:app.txt").startswith("uncommitted")


def test_a_repository_inside_a_tracked_folder_blocks_rm(human):
    human.commit(files={"pkg/a.txt": "a\n"})
    human.session("s").git("init", "-q", "pkg")
    assert human.error("session", "rm", "s")["files"] == ["pkg/.git"]
