"""--branch, --dir, a remote's branch as --base, and branches that the human renames."""

import pytest

from tests.support import Checkout, eventually

pytestmark = pytest.mark.slow

NEW = ("session", "new", "--name", "s", "--driver", "shell", "--no-start")


def test_a_chosen_branch_is_used_and_outlives_the_sessions_name(human):
    agent = human.session("s", "--branch", "feature/ABC-123")
    assert agent.git("branch", "--show-current") == "feature/ABC-123"
    human.gz("session", "rm", "s")
    human.session("s")
    human.gz("session", "restore", "old1-s")
    assert human.json("session", "show", "old1-s")["branch"] == "feature/ABC-123"


@pytest.mark.parametrize("name", ["", "a b", "--force", "HEAD", "main", "main/x"])
def test_a_bad_or_taken_branch_changes_nothing(human, name):
    before = human.git("for-each-ref")
    error = human.error(*NEW, f"--branch={name}", code=None)
    assert error["kind"] == ("branch_in_the_way" if "main" in name else "invalid_input")
    assert "--branch" in " ".join(error["hints"]) and human.git("for-each-ref") == before


@pytest.mark.parametrize("sandbox", ["off", "repo"])
def test_the_agent_and_exec_start_in_the_chosen_folder(repo, sandbox):
    repo.commit("Add", {"services/api/main.py": "\n"})
    here = Checkout(repo / "services")
    agent = here.session("s", "--dir", "api")
    script = 'pwd -P > where; echo "$PWD" >> where; touch ../../top'
    repo.gz("session", "resume", "s", "--sandbox", sandbox, "--", "sh", "-c", script)
    assert agent.read("services/api/where").split() == [str(agent / "services/api")] * 2
    assert (agent / "top").exists()
    assert repo.gz("session", "exec", "s", "--", "pwd").stdout == f"{agent / 'services/api'}\n"


def test_a_folder_that_became_a_link_is_not_entered(human):
    human.commit("Add", {"api/main.py": "\n"})
    agent = human.session("s", "--dir", "api")
    agent.git("rm", "-rq", "api")
    (agent / "api").symlink_to(human.path)
    result = human.as_process().gz("session", "exec", "s", "--", "pwd")
    assert result.stdout == f"{agent.path}\n" and "api is gone" in result.stderr


@pytest.mark.parametrize(
    ("folder", "hint"),
    [("..", "inside"), ("app.txt", "tracks"), ("absent", "tracks"), ("new", "--with-changes")],
)
def test_a_folder_that_the_worktree_would_lack_is_refused(human, folder, hint):
    human.write("new/file", "x\n")
    assert hint in human.error(*NEW, "--dir", folder, code=2)["hints"][0]
    assert human.json("session", "list")["sessions"] == []


def test_dir_is_mentioned_in_a_subfolder_only(human):
    human.commit("Add", {"api/main.py": "\n"})
    below, unnamed = type(human)(human / "api"), (*NEW[:2], *NEW[4:])
    assert "--dir . would start it in api" in below.gz(*unnamed).stderr
    assert "--dir" not in below.gz(*unnamed, "--dir", "..").stderr + human.gz(*unnamed).stderr


@pytest.fixture
def origin(human, tmp_path):
    origin = Checkout(tmp_path / "origin")
    human.git("clone", "-q", ".", origin.path)
    origin.git("switch", "-qc", "feat/search")
    origin.commit("Search", {"search.txt": "x\n"})
    human.git("remote", "add", "origin", origin.path)
    return origin


@pytest.mark.parametrize(
    ("typed", "fetched"), [("feat/search", True), ("feat/search", False), ("origin/feat/search", False)]
)
def test_base_takes_a_branch_that_only_the_remote_has(human, origin, typed, fetched):
    if fetched:
        human.git("fetch", "-q")
    assert human.json(*NEW, "--base", typed)["base"] == {"ref": "origin/feat/search", "commit": origin.head}
    assert human.git("branch", "--list", "feat/*") == ""


def test_a_branch_on_no_remote_or_on_two_is_refused(human, origin):
    assert human.error(*NEW, "--base", "feat/typo", code=2)["kind"] == "unknown_base"
    human.git("remote", "add", "other", origin.path)
    assert "other/feat/search" in human.error(*NEW, "--base", "feat/search", code=2)["message"]
    human.git("config", "checkout.defaultRemote", "other")
    assert human.json(*NEW, "--base", "feat/search")["base"]["ref"] == "other/feat/search"


def test_a_remote_that_never_answers_is_given_up(human, origin, monkeypatch):
    human.git("config", "remote.origin.uploadpack", "read -r nothing #")
    monkeypatch.setenv("GZ_IA_GIT_TIMEOUT", "1")
    error = human.error(*NEW, "--base", "feat/typo", code=2)
    assert error["kind"] == "unknown_base" and "origin: git fetch did not finish" in error["message"]


def test_renames_of_the_branch_and_its_base_are_followed(human, agent):
    agent.commit("Work", {"work.txt": "x\n"})
    human.git("pack-refs", "--all")
    human.git("branch", "-m", "harness/s", "first")
    human.git("branch", "-m", "first", "feature/TEAM-7")
    human.git("branch", "-c", "feature/TEAM-7", "a-copy")
    human.git("branch", "-m", "main", "trunk")
    human.commit("More", {"more.txt": "x\n"})
    shown = human.json("session", "show", "s")
    assert (shown["branch"], shown["base"]["ref"], shown["behind"]) == ("feature/TEAM-7", "trunk", 1)
    assert human.json("session", "sync", "s")["files"] == ["more.txt"]
    human.get("s")
    human.gz("session", "rm", "s")
    assert human.git("branch", "--format=%(refname:short)").split() == ["a-copy", "trunk"]


def test_a_deleted_branch_is_not_taken_for_a_renamed_one(human, agent):
    human.git("branch", "mine")
    agent.git("switch", "-q", "mine")
    human.git("branch", "-D", "harness/s")
    assert human.json("session", "show", "s")["branch"] == "harness/s"


@pytest.mark.parametrize("sandbox", ["off", "repo"])
def test_a_rename_during_a_run_loses_no_commit(repo, sandbox):
    agent = repo.session("s")
    script = "touch began; until [ -e go ]; do sleep 0.1; done; git add began && git commit -qm Later"
    repo.gz("session", "resume", "s", "--detach", "--sandbox", sandbox, "--", "sh", "-c", script)
    eventually((agent / "began").exists)
    repo.git("branch", "-m", "harness/s", "feature/x")
    repo.gz("session", "list")
    agent.write("go", "")
    repo.gz("session", "wait", "s")
    assert repo.json("session", "show", "s")["branch"] == agent.git("branch", "--show-current") == "feature/x"
    assert repo.git("log", "-1", "--format=%s", "feature/x") == "Later"
    assert repo.git("branch", "--list", "harness/*") == ""
