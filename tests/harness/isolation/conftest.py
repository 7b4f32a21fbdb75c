"""Runs with real git and real bubblewrap, but no supervisor, for the tests in which that is not the point."""

import functools
import os
import subprocess
from pathlib import Path

import pytest

from harness.isolation.bubblewrap import sandbox_problem
from harness.isolation.run import Isolation
from harness.project.repository import find_repository
from harness.sessions.paths import worktree_path
from harness.sessions.records import load
from harness.sessions.socket_folder import make_socket_folder, remove_socket_folder
from harness.workflows.create import create_session
from harness.worktrees.locate import session_environment
from tests.harness.isolation.lab import Lab
from tests.support import Checkout

_problem = functools.cache(sandbox_problem)


class Run:
    """A run that has begun. Each `sh` is one command of its agent."""

    def __init__(self, checkout, place, sandbox, mode, name):
        self.repo = find_repository(checkout.path)
        create_session(self.repo, name=name, driver="shell", mode=mode)
        self.record = load(self.repo, name)
        self.worktree = Checkout(worktree_path(self.repo, self.record))
        self.git_dir = self.repo.private(name) / "git"
        self.isolation = Isolation(
            self.repo, self.record, mode=mode, sandbox=sandbox, socket=place / "run.sock"
        )
        self.refresh, self.finish = self.isolation.refresh, self.isolation.finish

    def command(self, script):
        env = session_environment(self.repo, self.record) | {"GZ_IA_SESSION": self.record.id}
        argv, env = self.isolation.wrap(["sh", "-ec", script], env)
        return {"args": argv, "env": env, "cwd": self.worktree.path, "text": True}

    def attempt(self, script):
        return subprocess.run(**self.command(script), stdin=subprocess.DEVNULL, capture_output=True)

    def sh(self, script):
        result = self.attempt(script)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.rstrip("\n")

    def refused(self, script):
        result = self.attempt(script)
        assert result.returncode != 0, f"{script} succeeded"
        return result.stderr


@pytest.fixture
def bubblewrap(home):
    if problem := _problem():
        pytest.skip(f"needs the sandbox, but {problem}")


@pytest.fixture(params=["off", "repo"])
def sandbox(request):
    if request.param == "repo":
        request.getfixturevalue("bubblewrap")
    return request.param


@pytest.fixture
def begin(repo, request):
    place = make_socket_folder()
    (place / "run.sock").touch()

    def begin(sandbox="repo", mode="autonomous", name="one", checkout=repo):
        if sandbox == "repo":
            request.getfixturevalue("bubblewrap")
        return Run(checkout, place, sandbox, mode, name)

    yield begin
    remove_socket_folder(place)


@pytest.fixture
def remote(repo, tmp_path):
    """A bare `origin` that has `main`."""
    repo.git("clone", "-q", "--bare", ".", tmp_path / "remote.git")
    repo.git("remote", "add", "origin", tmp_path / "remote.git")
    repo.git("fetch", "-q", "origin")
    return Checkout(tmp_path / "remote.git")


@pytest.fixture
def lab(tmp_path, home, bubblewrap, monkeypatch):
    lab = Lab(tmp_path / "lab")
    monkeypatch.delenv("https_proxy")  # the namespace has no way out
    monkeypatch.setenv("SSL_CERT_FILE", str(lab.certificate))
    yield lab
    lab.close()


@pytest.fixture
def script():
    def script(path, body):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(f"#!/bin/sh\n{body}\n")
        os.chmod(path, 0o755)

    return script
