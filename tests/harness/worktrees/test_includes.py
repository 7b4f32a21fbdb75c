"""What is copied into a worktree and what is not, its ports, and the progress shown."""

import os
import shutil
import socket

import pytest

from harness.worktrees import copying, shell
from tests.support import make_repository

pytestmark = pytest.mark.slow

NEW = ("session", "new", "--name", "s", "--driver", "shell", "--no-start")


def copies(agent):
    return set(agent.files()) - set(agent.git("ls-files").splitlines())


def test_no_link_writes_through_or_dangles(human, tmp_path):
    human.commit(files={".gitignore": "links/\nunnamed\n"})
    outside = type(human)(tmp_path / "outside")
    for path in (outside / "file", outside / "folder/file", human / "unnamed", human / "links/plain"):
        outside.write(path, "mine\n")
    (outside / "folder/loop").symlink_to(outside / "folder")
    (outside / "folder/back").symlink_to(human / "app.txt")
    links = {
        "tracked": human / "app.txt",
        "sibling": "plain",
        "unnamed": "../unnamed",
        "outside": "../../outside/file",
        "folder": outside / "folder",
        "nowhere": "missing",
        "above": tmp_path,
        "null": os.devnull,
    }
    for name, target in links.items():
        (human / "links" / name).symlink_to(target)
    human.write(".worktreeinclude", "links/\n")
    before = human.files(), outside.files()
    assert "links/nowhere (it leads nowhere)" in human.gz(*NEW).stderr
    agent = human.session("s")
    assert set(os.listdir(agent / "links")) == {*links, "plain"} - {"nowhere", "above"}
    assert os.readlink(agent / "links/null") == os.devnull
    for name in ("sibling", "unnamed", "outside", "folder/loop/file"):
        assert agent.read(f"links/{name}") == "mine\n"
    assert human.changed("s") == {}
    for name in ("tracked", "sibling", "unnamed", "outside", "folder/loop/file", "folder/back"):
        agent.write(f"links/{name}", "edited\n")
    assert (human.files(), outside.files()) == before
    assert agent.read("app.txt") == agent.read("links/plain") == "edited\n"
    human.gz("session", "rm", "--force", "s")
    human.gz("session", "restore", "s")
    assert agent.read("links/outside") == "edited\n" and (human.files(), outside.files()) == before


def test_other_worktrees_and_repositories_are_passed_over(human):
    human.commit(files={".gitignore": "tools/\n", ".worktreeinclude": "tools/\n"})
    human.write("tools/settings.json", "{}")
    human.git("worktree", "add", "-q", "--detach", "tools/trees/other")
    human.git("init", "-q", "--bare", "tools/bare.git")
    make_repository(human / "tools/clone")
    human.write("tools/stale/.git", "gitdir: /gone\n")
    human.write("tools/stale/file", "")
    assert "tools/trees/other" in human.gz(*NEW).stderr
    assert os.listdir(human.session("s") / "tools") == ["settings.json"]


def test_a_pattern_leaves_no_stub_in_a_folder_that_was_not_included(human):
    human.commit(files={".gitignore": ".env\nnode_modules/\nvendor/\nsecrets/\n", "build/tracked": ""})
    wanted = {".env", "build/.env", "secrets/.env", "node_modules/.prisma/client.js"}
    for name in (
        *wanted,
        "node_modules/pkg/.env",
        "web/node_modules/a/.env",
        "vendor/a/.env",
        "env/lib/.env",
    ):
        human.write(name, "")
    human.write("env/pyvenv.cfg", "")
    human.write("env/.gitignore", "*\n")
    (human / "node_modules/empty").mkdir()
    human.write(".worktreeinclude", "node_modules/.prisma/\n.env\n")
    agent = human.session("s")
    assert copies(agent) == wanted and os.listdir(agent / "node_modules") == [".prisma"]


def test_ports_that_a_program_uses_are_passed_over(human, tmp_path):
    human.configure(f'check = ["echo $GZ_IA_PORT > {tmp_path}/port"]')
    human.session("s").write("work.txt", "w\n")
    first = human.json("session", "show", "s")["port"]
    with (
        socket.create_server(("127.0.0.1", first + 3)),
        socket.create_server(("127.0.0.1", first + 17)),
    ):
        human.session("second")
        assert human.json("session", "show", "second")["port"] not in (first, first + 10)
        human.gz("session", "check", "s")
        assert int((tmp_path / "port").read_text()) not in (first, first + 10)
        human.gz("session", "rm", "--force", "s")
        assert "in use" in human.json("session", "restore", "s")["warnings"][0]
        assert human.json("session", "show", "s")["port"] != first


def test_a_long_copy_and_a_silent_command_report(human, tmp_path, monkeypatch):
    """Each goes on until it has been reported."""
    from harness.project.repository import find_repository
    from harness.workflows.create import create_session

    wait = f"until rm {tmp_path}/reported 2>/dev/null; do sleep 0.02; done"
    human.script(tmp_path / "slow/cp", f'{shutil.which("cp")} "$@"; {wait}')
    human.write("build/big", bytes(2**21))
    human.write(".worktreeinclude", "build/\n")
    human.configure(f'setup = ["{wait}"]')
    monkeypatch.setenv("PATH", str(tmp_path / "slow"), prepend=os.pathsep)
    monkeypatch.setattr(copying, "_REPORT_SECONDS", 0.05)
    monkeypatch.setattr(shell, "_QUIET_SECONDS", 0.05)
    awaited = ["copying build: 2 MB", "  still running"]

    def progress(line):
        if awaited and line.startswith(awaited[0]):
            del awaited[0]
            (tmp_path / "reported").touch()

    create_session(find_repository(human.path), driver="shell", mode="supervised", progress=progress)
    assert not awaited
