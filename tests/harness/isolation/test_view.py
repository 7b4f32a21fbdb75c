"""In the sandbox, the repository looks as it does outside, although its git directory is a stand-in."""

import json
import subprocess

import pytest

from tests.harness.isolation.test_commits import commit, subjects
from tests.harness.isolation.test_sandbox import READ_ONLY
from tests.support import Checkout, make_repository

pytestmark = [pytest.mark.linux, pytest.mark.slow]

WHERE = "git rev-parse --path-format=absolute --git-dir --git-common-dir --show-toplevel; cat .git"


def outside(run, script):
    return subprocess.check_output(["sh", "-ec", script], cwd=run.worktree.path, text=True).rstrip("\n")


def contents(folder):
    """Of a git directory, less our state."""
    files = (path for path in folder.rglob("*") if "harness" not in path.relative_to(folder).parts[0])
    return {path: path.read_bytes() for path in files if path.is_file()}


@pytest.mark.parametrize("kind", ["plain", "detached", "linked", "separate", "inside a bare one"])
def test_the_worktree_belongs_to_the_same_repository(repo, begin, tmp_path, kind):
    checkout = repo
    if kind == "detached":
        repo.git("switch", "-q", "--detach")
    elif kind == "linked":
        repo.git("worktree", "add", "-q", (checkout := Checkout(tmp_path / "linked")).path)
    elif kind == "separate":
        repo.git("init", "-q", "--separate-git-dir", tmp_path / "elsewhere")
    elif kind == "inside a bare one":
        repo.git("clone", "-q", "--bare", ".", tmp_path / "bare")
        checkout = Checkout(tmp_path / "bare/main")
        Checkout(tmp_path / "bare").git("worktree", "add", "-q", checkout.path, "main")
    checkout.write("app.txt", "the human's\n")
    run = begin(checkout=checkout)
    look = (
        f"{WHERE}; git worktree list; git -C {checkout.path} status --short --branch; gz-ia session path one"
    )
    assert run.sh(look) == outside(run, look)
    assert READ_ONLY in run.refused(f"git -C {checkout.path} commit -am no")
    assert READ_ONLY in run.refused(f"touch {checkout / 'app.txt'}")
    run.sh(f"{commit('a')}; git gc -q; git fsck --no-dangling")
    assert run.finish() == []
    assert subjects(checkout) == ["a", "Start"]


def test_nothing_done_at_the_git_directorys_path_reaches_the_real_one(repo, begin):
    repo.git("gc", "-q")
    begin("off", name="sibling").sh(commit("theirs"))
    run = begin()
    before = contents(repo / ".git")
    run.attempt(f"""set +e; cd {repo / ".git"}
        for file in HEAD index config packed-refs worktrees/*/HEAD worktrees/*/index; do echo x >> $file; done
        rm -rf worktrees/sibling/* {repo / ".git"}""")
    assert not (run.git_dir / "config").exists()
    assert contents(repo / ".git") == before
    assert (repo / ".git/harness/one.json").exists()


def test_other_sessions_can_be_looked_at_and_not_changed(repo, begin, remote):
    early = begin("off", name="early")
    run = begin()
    late = begin("off", name="late")
    for other in (early, late):
        other.sh(f"{commit('theirs')}; echo x > untracked")
    run.refresh()
    for other in (early, late):
        git = f"git -C {other.worktree.path}"
        assert run.sh(f"{git} log -1 --format=%s; {git} status --porcelain") == "theirs\n?? untracked"
        assert READ_ONLY in run.refused(f"{git} commit --allow-empty -m no")
        assert "may not push" in run.refused(f"{git} push --no-verify origin HEAD:main")
        assert run.sh(f"gz-ia -C {other.worktree.path} session path one") == str(run.worktree.path)
    listing = "gz-ia session list --json"
    assert json.loads(run.sh(listing)) == json.loads(outside(run, listing))
    repo.gz("session", "rm", "early", "--force")
    run.sh(f"{commit('a')}; git gc -q; git fetch -q; git worktree add -q --detach ~/scratch")
    assert run.finish() == []


@pytest.mark.parametrize("link", ["hook", "folder"])
def test_hooks_that_are_relative_links_run(repo, begin, script, link):
    script(repo / "tools/pre-commit", "echo lint failed >&2; exit 1")
    if link == "hook":
        (repo / ".git/hooks/pre-commit").symlink_to("../../tools/pre-commit")
    else:
        (repo / ".git/hooks").rename(repo / ".git/samples")
        (repo / ".git/hooks").symlink_to("../tools")
    assert "lint failed" in begin().refused(commit("a"))


def test_submodules_that_were_there_are_read_only_and_new_ones_are_not(repo, begin, tmp_path):
    library = make_repository(tmp_path / "library")
    repo.git("submodule", "-q", "add", library.path, "libs/old")
    repo.commit("Library")
    run = begin()
    for old in ("libs/old", repo / "libs/old"):
        assert run.sh(f"git -C {old} log --format=%s") == "Start"
        assert READ_ONLY in run.refused(f"git -C {old} commit --allow-empty -m no")
    run.sh(f"git submodule -q add {library.path} libs/new; git commit -qm new")
    assert run.finish() == []
    assert run.worktree.status == ""


def test_a_clone_made_inside_works_afterwards(begin, home):
    run = begin()
    run.sh(f"{commit('a')}; git clone -q . ~/clone")
    assert run.finish() == []
    assert subjects(Checkout(home / "clone"), "HEAD") == ["a", "Start"]
