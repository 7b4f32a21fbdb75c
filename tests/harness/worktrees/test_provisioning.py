"""Worktrees that are ready to use, and of whose furniture nothing lands."""

import pytest

from tests.support import make_repository

pytestmark = pytest.mark.slow


@pytest.fixture
def dependencies(human):
    human.commit(files={".gitignore": ".env\nnode_modules/\nbuild/\n*.log\n"})
    for name in (
        ".env",
        "api/.env",
        "node_modules/pkg/index.js",
        "build/a.o",
        "build/keep.json",
        "loose.txt",
    ):
        human.write(name, f"{name}\n")
    (human / "node_modules/link").symlink_to("pkg")
    (human / "node_modules/empty").mkdir()
    human.write(".worktreeinclude", "# comment\n.env\nnode_modules/\nbuild/*\n!build/*.o\nloose.txt\n")


def test_worktreeinclude_copies_the_ignored_files_that_it_names(human, dependencies):
    agent = human.session("s")
    copied = set(agent.files()) - {".gitignore", "README.md", "app.txt"}
    assert copied == {".env", "api/.env", "node_modules/pkg/index.js", "node_modules/link", "build/keep.json"}
    assert (agent / "node_modules/empty").is_dir()
    agent.write("node_modules/pkg/index.js", "edited\n")
    assert human.read("node_modules/pkg/index.js") == "node_modules/pkg/index.js\n"
    assert not (human.session("second") / ".harness").exists()


def test_copied_files_never_land_even_if_unignored_or_committed(human, dependencies):
    agent = human.session("s")
    agent.write(".gitignore", "")
    assert human.changed("s") == {".gitignore": "modified"}
    agent.commit()
    assert human.changed("s") == {".gitignore": "modified"}
    assert human.get("s", "--merge", code=1)["error"]["kind"] == "provisioned_history"
    assert human.get("s")["results"][0]["files"] == [".gitignore"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_worktreeinclude_as_windows_saves_it(human, encoding):
    human.write("dé jà/.env", "x\n")
    human.write(".worktreeinclude", "dé jà/.env\r\n".encode(encoding))
    assert human.session("s").read("dé jà/.env") == "x\n"


def test_what_setup_changes_is_not_the_sessions_work(human):
    human.configure(
        """setup = ["echo $GZ_IA_PORT $GZ_IA_WORKTREE > made.txt", "echo by setup >> app.txt; echo hi"]"""
    )
    created = human.gz("session", "new", "--name", "s", "--no-start", "--driver", "shell")
    assert "setup [2/2]" in created.stderr and "  hi" in created.stderr
    shown = human.json("session", "show", "s")
    agent = type(human)(shown["path"])
    assert agent.read("made.txt") == f"{shown['port']} {shown['path']}\n"
    assert (shown["changes"]["files"], human.changed("s")) == (0, {})
    agent.edit(1, "agent")
    agent.commit()
    human.commit(files={"mine.txt": "m\n"})
    human.gz("session", "sync", "s")
    assert agent.line(21) == "by setup"
    human.get("s", "--rm")
    assert (
        human.line(1) == "agent"
        and "by setup" not in human.read("app.txt")
        and not (human / "made.txt").exists()
    )
    human.gz("session", "restore", "s")
    assert agent.read("app.txt").count("by setup") == 1


def test_a_failed_setup_keeps_the_session_and_resume_runs_it_again(repo, tmp_path):
    repo.configure(f"""setup = ["test -e {tmp_path}/fixed || (echo no network; exit 9)", "touch .env"]""")
    error = repo.error("session", "new", "--name", "s", "--driver", "shell", "--", "cp", ".env", "ran")
    assert error["kind"] == "setup_failed" and "no network" in error["message"]
    shown = repo.json("session", "show", "s")
    assert shown["state"] == "ready" and "setup has not finished" in shown["warnings"][0]
    (tmp_path / "fixed").touch()
    repo.gz("session", "resume", "s")
    assert repo.changed("s") == {"ran": "added"}


def test_each_session_has_ten_ports_of_its_own(human):
    for name in "abc":
        human.session(name)
    ports = sorted(session["port"] for session in human.json("session", "list")["sessions"])
    assert ports[1] - ports[0] >= 10 and ports[2] - ports[1] >= 10


@pytest.mark.parametrize("folder", ["../trees/{repo}", "agents dir"])
def test_worktrees_can_live_elsewhere(human, folder):
    human.configure(f'worktrees = "{folder}"')
    agent = human.session("s")
    assert agent.path == (human / folder.replace("{repo}", "repo") / "s").resolve()
    agent.write("new.txt", "n\n")
    assert human.status == "?? .harness/config.toml"
    assert agent.get("s", "--rm")["removed"] == ["s"] and (human / "new.txt").exists()


@pytest.fixture
def submodule(human, tmp_path):
    make_repository(tmp_path / "library")
    human.git("submodule", "-q", "add", tmp_path / "library", "lib")
    human.commit("Add the library")


def test_submodules_come_from_the_checkout_without_the_network(human, submodule, tmp_path):
    (tmp_path / "library").rename(tmp_path / "unreachable")
    config = human.read(".git/config")
    agent = human.session("s")
    assert agent.read("lib/README.md") == "# demo\n" and human.read(".git/config") == config
    assert human.changed("s") == {}
    human.gz("session", "rm", "s")
    human.gz("session", "restore", "s")
    assert agent.read("lib/README.md") == "# demo\n"


def test_an_uninitialised_submodule_says_so_and_files_in_it_block_removal(human, submodule):
    human.git("submodule", "-q", "deinit", "lib")
    made = human.gz("session", "new", "--name", "s", "--no-start", "--driver", "shell")
    assert "submodule lib is empty" in made.stderr
    human.write(".harness/worktrees/s/lib/work.txt", "w\n")
    assert human.error("session", "rm", "s")["files"] == ["lib"]


def test_work_inside_a_submodule_is_never_dropped_silently(human, submodule):
    library = type(human)(human.session("s") / "lib")
    library.edit(1, "agent")
    assert "uncommitted changes inside a submodule" in human.json("session", "read", "s")["warnings"][0]
    assert human.error("session", "rm", "s")["files"] == ["lib"]
    commit = library.commit()
    assert "own commits" in human.error("session", "rm", "s")["message"]
    hint = human.get("s", code=1)["error"]["hints"][0]
    human.git(*hint.split()[4:])
    human.get("s")
    assert human.git("rev-parse", "HEAD:lib") == commit


@pytest.mark.parametrize("by", ["sync", "the agent's merge"])
def test_the_humans_new_submodule_commit_is_not_taken_back(human, submodule, by):
    agent = human.session("s")
    agent.write("new.txt", "n\n")
    type(human)(human / "lib").commit(files={"newer.txt": "n\n"})
    human.commit("Bump the library")
    human.gz("session", "sync", "s") if by == "sync" else agent.git("merge", "-q", "main")
    assert (agent / "lib/newer.txt").exists() == (by == "sync")
    assert human.get("s")["results"][0]["files"] == ["new.txt"]


def test_a_tag_or_a_review_does_not_hide_a_submodules_own_commit(human, submodule):
    library = type(human)(human.session("s") / "lib")
    library.commit(files={"fix.txt": "f\n"})
    library.git("tag", "v2")
    human.gz("session", "diff", "s")
    assert human.get("s", "--reviewed", code=1)["error"]["kind"] == "submodule_commit"


def test_ignored_files_inside_a_submodule_come_back(human, submodule):
    agent = human.session("s")
    agent.write("lib/.env", "e\n")
    human.gz("session", "rm", "s")
    human.gz("session", "restore", "s")
    assert agent.read("lib/.env") == "e\n"


def test_a_file_that_the_agent_adds_to_a_copied_folder_is_its_own(human, dependencies):
    agent = human.session("s")
    agent.write("node_modules/patch.js", "1\n")
    agent.git("add", "-f", "node_modules")
    result = human.get("s")
    assert result["results"][0]["files"] == ["node_modules/patch.js"]
    assert "node_modules is left out" in result["warnings"][0]
    assert not human.get("s")["landed"]


def test_setups_edit_stays_out_after_the_file_has_landed_and_been_synced(human):
    human.configure('setup = ["echo by setup >> app.txt"]')
    human.session("s").edit(1, "agent")
    human.get("s")
    human.gz("session", "sync", "s")
    assert not human.get("s")["landed"]


def test_what_a_killed_setup_wrote_is_not_work(repo):
    repo.configure('setup = ["echo token > local.cfg; kill -9 $PPID"]')
    repo.gz("session", "new", "--name", "s", "--no-start", "--driver", "shell", code=-9)
    assert repo.changed("s") == {} and repo.state("s") == "ready"
