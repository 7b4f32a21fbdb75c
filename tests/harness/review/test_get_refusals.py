"""Whatever `get` would destroy makes it refuse, and a refusal touches nothing."""

import pytest

from harness.core.errors import HarnessError
from harness.project.repository import find_repository
from harness.review.get import get, preview_get
from harness.review.plan import GetOptions

pytestmark = pytest.mark.slow


def refused(human, *flags, code=1):
    before = human.everything()
    error = human.get("s", *flags, code=code)["error"]
    assert human.everything() == before
    assert not (human / ".git/index.lock").exists()
    return error


def test_a_conflict_names_the_files_and_exits_3(human, agent):
    agent.edit(5, "agent")
    agent.write("fine.txt", "f\n")
    human.edit(5, "human")
    human.commit()
    error = refused(human, code=3)
    assert (error["kind"], error["files"]) == ("conflict", ["app.txt"])
    assert "session resolve s" in error["hints"][0] and "session sync s" in error["hints"][1]


def test_a_conflict_without_markers_is_still_one(human):
    human.commit(files={"old/a.txt": "a\n", "old/b.txt": "b\n"})
    human.session("s").git("mv", "old", "new")
    human.commit(files={"old/c.txt": "c\n"})
    assert refused(human, code=3)["files"] == ["new/c.txt"]


def hide_edit(flag):
    def hide(human):
        human.git("update-index", flag, "app.txt")
        human.edit(20, "hidden")

    return hide


LOCAL_WORK = {
    "unstaged": ("app.txt", lambda human: human.edit(20, "mine")),
    "staged": ("app.txt", lambda human: (human.edit(20, "mine"), human.git("add", "app.txt"))),
    "deleted": ("app.txt", lambda human: (human / "app.txt").unlink()),
    "assume-unchanged": ("app.txt", hide_edit("--assume-unchanged")),
    "skip-worktree": ("app.txt", hide_edit("--skip-worktree")),
    "untracked": ("dir/new.txt", lambda human: human.write("dir/new.txt", "mine\n")),
    "file where a folder goes": ("dir", lambda human: human.write("dir", "mine\n")),
    "link where a folder goes": ("dir", lambda human: (human / "dir").symlink_to("..")),
    "ignored": (".env", lambda human: human.write(".env", "SECRET=mine\n")),
    "ignored folder": ("build/out.o", lambda human: human.write("build/out.o", "mine\n")),
}


@pytest.mark.parametrize("kind", LOCAL_WORK)
def test_local_work_in_the_way_is_named(human, agent, kind):
    agent.edit(1, "agent")
    for name in ("dir/new.txt", ".env", "build"):
        agent.write(name, "agent\n")
    agent.git("add", "-f", ".env")
    human.git("config", "merge.autostash", "true")
    path, make = LOCAL_WORK[kind]
    make(human)
    for flags in ((), ("--no-commit",)):
        assert refused(human, *flags)["files"] == [path]


def test_a_file_that_was_only_touched_is_not_in_the_way(human, agent):
    agent.edit(1, "agent")
    human.write("app.txt", human.read("app.txt"))
    assert human.get("s")["landed"]


def test_a_sparse_checkout_receives_files_outside_its_cone(human):
    human.commit(files={"in/a.txt": "a\n", "out/b.txt": "b\n"})
    human.session("s").write("out/b.txt", "agent\n")
    human.git("sparse-checkout", "set", "in")
    human.get("s")
    assert human.git("show", "HEAD:out/b.txt") == "agent"
    assert not (human / "out").exists() and human.status == ""


@pytest.mark.parametrize(
    "command",
    [
        "merge other",
        "rebase other",
        "cherry-pick other",
        "revert --no-commit HEAD",
        "bisect start",
        "switch --detach",
    ],
)
def test_a_checkout_in_the_middle_of_something(human, agent, command):
    agent.write("new.txt", "n\n")
    human.git("switch", "-qc", "other")
    human.commit(files={"README.md": "other\n"})
    human.git("switch", "-q", "main")
    human.commit(files={"README.md": "main\n"})
    human.git(*command.split(), check=False)
    assert refused(human)["kind"] in ("operation_in_progress", "detached_head")


def test_our_own_files_cannot_be_overwritten(human, agent):
    agent.write(".harness/sessions/s.json", "{}")
    agent.git("add", "-f", ".harness")
    assert refused(human)["files"] == [".harness/sessions/s.json"]


def test_someone_elses_index_lock_is_respected(human, agent):
    agent.edit(1, "agent")
    lock = human.write(".git/index.lock", "an editor")
    assert human.get("s", code=1)["error"]["kind"] == "checkout_busy"
    assert lock.read_text() == "an editor" and human.line(1) == "line 1"


def test_a_locked_branch_rolls_the_files_back_and_a_retry_lands(human, agent):
    agent.edit(1, "agent")
    agent.write("dir/new.txt", "n\n")
    (agent / "README.md").unlink()
    lock = human.write(".git/refs/heads/main.lock", "")
    assert "main.lock" in refused(human)["message"]
    assert human.status == "" and not (human / "dir").exists()
    lock.unlink()
    assert human.get("s")["landed"]


def test_a_filter_that_fails_half_way_is_rolled_back(human):
    human.commit(files={".gitattributes": "z.txt filter=broken\n", "z.txt": "z\n"})
    agent = human.session("s")
    agent.edit(1, "agent")
    agent.write("z.txt", "agent\n")
    for key, value in (("clean", "cat"), ("smudge", "false"), ("required", "true")):
        human.git("config", f"filter.broken.{key}", value)
    assert "smudge" in refused(human)["message"]


def test_a_branch_that_moves_back_after_the_preview_keeps_its_dropped_commit_dropped(human, agent):
    agent.write("new.txt", "n\n")
    human.commit(files={"dropped.txt": "d\n"})
    repo = find_repository(human.path)
    plan = preview_get(repo, ["s"], GetOptions())
    human.git("reset", "-q", "--hard", "HEAD^")
    agent.write("after-the-preview.txt", "x\n")
    assert get(repo, plan).landed
    assert set(human.files()) == {".gitignore", "README.md", "app.txt", "new.txt"}


def test_switching_branch_after_the_preview_is_refused(human, agent):
    agent.write("new.txt", "n\n")
    repo = find_repository(human.path)
    plan = preview_get(repo, ["s"], GetOptions())
    human.git("switch", "-qc", "other")
    with pytest.raises(HarnessError, match="changed since the preview"):
        get(repo, plan)


def test_an_unresolved_file_in_the_checkout_is_named_before_the_question(human, agent):
    agent.write("new.txt", "n\n")
    human.write("README.md", "stashed\n")
    human.git("stash", "-q")
    human.commit(files={"README.md": "committed\n"})
    human.git("stash", "pop", check=False)
    assert refused(human, "--dry-run")["files"] == ["README.md"]
