import pytest

from harness.core.errors import HarnessError
from harness.project.repository import find_repository
from harness.review import undo as undoing

pytestmark = pytest.mark.slow


def undo(human, name="s", code=0):
    return human.json("session", "undo", name, "--yes", code=code)


@pytest.mark.parametrize(
    ("flag", "method"), [("--latest", "reset"), ("--merge", "reset"), ("--no-commit", "unstage")]
)
def test_undo_puts_everything_back_and_allows_another_get(human, agent, flag, method):
    agent.commit(files={"dir/new.txt": "n\n"})
    agent.edit(1, "agent")
    human.write("staged.txt", "s\n")
    human.git("add", "staged.txt")
    human.write("README.md", "unstaged\n")
    before = human.everything()
    human.get("s", flag)
    assert undo(human)["method"] == method
    assert human.everything() == before
    assert not undo(human)["undone"] and human.everything() == before
    assert len(human.events("s", "undo")) == 1
    assert human.get("s")["results"][0]["files"] == ["app.txt", "dir/new.txt"]


def test_a_second_undo_leaves_an_earlier_get_alone(human, agent):
    for text in ("first", "second"):
        agent.edit(1, text)
        human.get("s")
    assert [undo(human)["undone"], undo(human)["undone"], human.line(1)] == [True, False, "first"]


@pytest.mark.parametrize("flag", ["--latest", "--merge", "--no-commit"])
@pytest.mark.parametrize("synced", [False, True])
def test_with_later_commits_it_reverts(human, agent, flag, synced):
    agent.edit(1, "agent")
    agent.commit()
    human.get("s", flag)
    human.edit(20, "human")
    top = human.commit()
    if synced:
        human.gz("session", "sync", "s")
    assert undo(human)["method"] == "revert"
    assert (human.git("rev-parse", "HEAD^"), human.line(1), human.line(20)) == (top, "line 1", "human")
    assert human.changed("s") == {"app.txt": "modified"}
    human.gz("session", "sync", "s")
    assert agent.line(1) == "agent"
    human.get("s")
    assert (human.line(1), human.line(20)) == ("agent", "human")


def test_once_pushed_it_reverts(human, agent, tmp_path):
    human.git("init", "-q", "--bare", tmp_path / "remote")
    human.git("remote", "add", "origin", tmp_path / "remote")
    agent.edit(1, "agent")
    pushed = human.get("s")["results"][0]["commit"]
    human.git("push", "-q", "origin", "main")
    assert undo(human)["commit"] == human.head and human.git("rev-parse", "HEAD^") == pushed


def test_it_refuses_to_overwrite_uncommitted_or_ignored_files(human, agent):
    agent.edit(1, "agent")
    agent.write(".gitignore", "README.md\n")
    agent.git("rm", "-q", "README.md")
    human.get("s")
    human.edit(1, "mine")
    human.write("README.md", "ignored now\n")
    before = human.everything()
    assert sorted(undo(human, code=1)["error"]["files"]) == ["README.md", "app.txt"]
    assert human.everything() == before


def test_later_commits_to_the_same_lines_are_a_conflict(human, agent):
    agent.edit(1, "agent")
    human.get("s")
    human.edit(1, "human")
    head = human.commit()
    assert undo(human, code=3)["error"]["files"] == ["app.txt"]
    assert (human.head, human.status) == (head, "")


def test_it_works_after_rm_but_not_from_another_branch_or_unasked(human, agent):
    agent.edit(1, "agent")
    human.get("s", "--rm")
    assert human.error("session", "undo", "s")["kind"] == "confirmation_required"
    human.git("switch", "-qc", "other", "HEAD^")
    assert undo(human, code=1)["error"]["hints"] == ["git switch main"]
    human.git("switch", "-q", "main")
    assert undo(human)["undone"] and human.line(1) == "line 1"


def test_an_undo_on_one_branch_leaves_the_landing_on_another(human, agent):
    agent.edit(1, "first")
    human.get("s")
    human.git("switch", "-qc", "other")
    undo(human)
    human.git("switch", "-q", "main")
    agent.edit(1, "second")
    human.get("s")
    assert human.line(1) == "second"


def test_it_never_takes_back_half_of_a_staged_get(human, agent):
    for name in "xy":
        agent.write(name, "1\n")
    human.get("s", "--no-commit")
    human.git("commit", "-qm", "Half", "x")
    assert undo(human, code=1)["error"]["kind"] == "staged_work"


@pytest.mark.parametrize(
    ("clone", "branch", "push", "method"),
    [
        ("--depth=1", "feature", ["-u", "origin", "feature"], "revert"),
        ("--single-branch", "feature", ["origin", "feature"], "revert"),
        ("--bare", "feature", ["origin", "feature"], "revert"),
        ("--depth=1", "main", None, "reset"),
        ("--no-single-branch", "feature", None, "reset"),
    ],
)
def test_it_reverts_where_a_push_leaves_no_tracking_ref(human, tmp_path, clone, branch, push, method):
    human.git("clone", "-q", clone, f"file://{human.path}", tmp_path / "clone")
    checkout = type(human)(tmp_path / "clone")
    if clone == "--bare":
        checkout.git("worktree", "add", "-q", tmp_path / "linked", "main")
        checkout = type(human)(tmp_path / "linked")
    checkout.git("switch", "-qC", branch)
    checkout.session("s").edit(1, "agent")
    checkout.get("s")
    if push:
        checkout.git("push", "-q", *push)
    assert undo(checkout)["method"] == method


def test_it_refuses_if_another_get_landed_since_the_preview(human, agent):
    agent.edit(1, "first")
    human.get("s")
    repo = find_repository(human.path)
    plan = undoing.preview_undo(repo, "s")
    agent.edit(9, "second")
    human.get("s")
    before = human.everything()
    with pytest.raises(HarnessError) as refusal:
        undoing.undo(repo, plan)
    assert refusal.value.kind == "head_moved" and human.everything() == before


def test_it_takes_back_a_staged_get_that_cancelled_part_of_an_earlier_one(human, agent):
    agent.edit(1, "agent")
    agent.write("new.txt", "n\n")
    human.get("s", "--no-commit")
    agent.edit(1, "line 1")
    human.get("s", "--no-commit")
    assert undo(human)["method"] == "unstage" and human.line(1) == "agent"
