"""`session new`: what it makes, and that bad input leaves nothing behind."""

import os
import shutil

import pytest

from tests.support import InProcess, make_repository

NEW = ("session", "new", "--no-start", "--driver", "shell")


def footprint(human):
    made = [
        path for folder in (".git/harness", ".harness/worktrees") for path in (human / folder).glob("[!.]*")
    ]
    return made, human.git("for-each-ref"), human.git("worktree", "list"), human.status


def test_it_makes_a_worktree_and_a_branch_and_keeps_git_status_clean(human):
    human.write("README.md", "uncommitted\n")
    result = human.gz(*NEW, "--name", "fix-login")
    assert "1 uncommitted change" in result.stderr
    session = human.json("session", "show", "fix")
    assert session["path"] == str(human / ".harness/worktrees/fix-login")
    assert session["base"] == {"ref": "main", "commit": human.head}
    assert (session["state"], session["branch"]) == ("ready", "harness/fix-login")
    assert InProcess(session["path"]).read("README.md") == "# demo\n"
    assert human.status == " M README.md"
    for name in ("fix-login.json", "fix-login.events.jsonl"):
        assert (human / ".harness/sessions" / name).stat().st_mode & 0o077 == 0


def test_the_same_name_again_reports_the_session_and_changes_nothing(human, agent):
    agent.write("work.txt", "w\n")
    assert human.session("s").read("work.txt") == "w\n"
    assert len(human.events("s", "session.created")) == 1


def test_base_picks_the_start_and_a_branch_beats_a_tag(human, tmp_path):
    human.git("tag", "feature")
    human.git("switch", "-qc", "feature")
    tip = human.commit(files={"feature.txt": "f\n"})
    human.git("switch", "-q", "main")
    human.git("tag", "harness/s")
    assert human.session("s", "--base", "feature").head == tip
    assert human.changed("s") == {} and human.json("session", "rm", "s")["results"][0]["removed"]
    human.git("clone", "-q", ".", tmp_path / "clone")
    clone = InProcess(tmp_path / "clone")
    config = clone.read(".git/config")
    assert clone.session("s", "--base", "origin/feature").head == tip and clone.read(".git/config") == config


def test_it_starts_from_the_local_head_even_when_detached(human):
    human.git("switch", "-q", "--detach")
    head = human.commit(files={"local.txt": "l\n"})
    assert human.json(*NEW)["base"] == {"ref": None, "commit": head}


def test_post_checkout_runs_and_its_failure_is_a_warning(human):
    human.script(".git/hooks/post-checkout", 'echo "$@" > .env; echo broken; exit 1')
    assert "post-checkout hook failed: broken" in human.gz(*NEW, "--name", "s").stderr
    assert human.read(".harness/worktrees/s/.env") == f"{'0' * 40} {human.head} 1\n"


@pytest.mark.parametrize(
    ("args", "says"),
    [
        *(
            (["--name", name], "cannot name a session")
            for name in ("../x", "-f", "A b", "x" * 65, "", "a.lock", "a\n")
        ),
        (["--base", "nowhere"], "names no commit"),
        (["--base", "--orphan"], "names no commit"),
        (["--mode", "yolo"], "supervised"),
        (["--driver", "nobody"], "opencode"),
    ],
)
def test_bad_input_leaves_nothing_behind(human, args, says):
    before = footprint(human)
    error = human.error(*NEW, *args, code=2)
    assert says in str(error) and error["hints"]
    assert footprint(human) == before and not (human / ".harness").exists()


@pytest.mark.parametrize("branch", ["harness", "harness/s", "harness/s/below"])
def test_a_branch_in_the_way_is_named_and_kept(human, branch):
    human.git("branch", branch)
    before = footprint(human)
    assert "branch_prefix" in human.error(*NEW, "--name", "s")["hints"][1]
    assert footprint(human) == before
    human.configure('branch_prefix = "agents/"')
    assert human.json(*NEW, "--name", "s")["branch"] == "agents/s"


def test_a_failed_checkout_is_rolled_back(human):
    human.commit(files={".gitattributes": "app.txt filter=broken\n"})
    for key, value in (("clean", "cat"), ("smudge", "false"), ("required", "true")):
        human.git("config", f"filter.broken.{key}", value)
    before = footprint(human)
    assert "smudge" in human.error(*NEW)["message"]
    assert footprint(human) == before


def test_no_repository_no_commit_and_no_checkout(tmp_path):
    (tmp_path / "plain").mkdir()
    folder = InProcess(tmp_path / "plain")
    assert folder.error(*NEW, code=2)["kind"] == "no_repository"
    folder.git("init", "-q")
    assert folder.error(*NEW, code=2)["kind"] == "no_commit"
    assert os.listdir(folder.path) == [".git"] and not (folder / ".git/harness").exists()
    folder.git("init", "-q", "--bare", "../bare")
    assert InProcess(tmp_path / "bare").error(*NEW, code=2)["kind"] == "no_checkout"


def test_an_old_or_missing_git(repo, tmp_path):
    old = InProcess(tmp_path)
    old.script(
        "old/git",
        f'case "$*" in *version) echo git version 2.37.9;; *) exec {shutil.which("git")} "$@";; esac',
    )
    error = repo.error(*NEW, env={"PATH": str(tmp_path / "old")})
    assert "2.37.9" in error["message"] and "2.38" in error["message"]
    assert repo.error(*NEW, env={"PATH": str(tmp_path / "none")})["kind"] == "git_missing"


def test_inherited_git_variables_cannot_aim_it_elsewhere(human, tmp_path):
    other = make_repository(tmp_path / "other")
    human.write("staged.txt", "s\n")
    human.git("add", "staged.txt")
    before = human.everything()
    human.gz(*NEW, env={"GIT_DIR": str(other / ".git"), "GIT_INDEX_FILE": str(human / ".git/index")})
    assert human.everything() == before and len(human.git("worktree", "list").splitlines()) == 2


@pytest.mark.parametrize("layout", ["separate", "submodule", "odd path"])
def test_other_layouts(human, tmp_path, layout):
    if layout == "separate":
        human.git("init", "-q", "--separate-git-dir", tmp_path / "store")
    elif layout == "submodule":
        outer = make_repository(tmp_path / "outer")
        outer.git("submodule", "-q", "add", human.path, "inner")
        human = InProcess(outer / "inner")
    else:
        human = InProcess(human.path.rename(tmp_path / "mes prôjets: [1] 100%"))
    agent = human.session("s")
    agent.write("new.txt", "n\n")
    assert agent.changed("s") == {"new.txt": "added"}
    agent.get("s")
    assert (human.read("new.txt"), human.status) == ("n\n", "")
    assert (human / ".harness/sessions/s.json").exists()
