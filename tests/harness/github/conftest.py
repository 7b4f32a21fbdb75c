import json
from types import SimpleNamespace

import pytest

from harness.cli.main import run
from harness.github import client
from tests.harness.github.standins import WRITE_TOKEN, GitHub
from tests.support import Checkout


@pytest.fixture
def github(home, monkeypatch):
    with GitHub() as server:
        monkeypatch.setenv("GITHUB_API_URL", server.url)
        monkeypatch.setattr(client, "RETRY_PAUSES", (0, 0))
        yield server


@pytest.fixture
def writer(github, monkeypatch):
    monkeypatch.setenv("GZ_IA_GITHUB_WRITE_TOKEN", WRITE_TOKEN)


@pytest.fixture
def project(repo, monkeypatch):
    """The working folder is a clone of octo/demo."""
    repo.git("remote", "add", "origin", "git@github.com:octo/demo.git")
    monkeypatch.chdir(repo.path)
    return repo


@pytest.fixture
def remote(project, tmp_path):
    """The bare repository that stands in for octo/demo when git pushes."""
    bare = Checkout(tmp_path / "remote.git")
    project.git("clone", "-q", "--bare", ".", bare.path)
    project.git("config", f"url.{bare.path}.insteadOf", "git@github.com:octo/demo.git")
    return bare


class InProcess:
    """The command line without the cost of a process."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *args, code=0):
        actual = run([str(arg) for arg in args])
        stdout, stderr = self._capsys.readouterr()
        assert actual == code, stdout + stderr
        return SimpleNamespace(stdout=stdout, stderr=stderr)

    def json(self, *args, code=0):
        return json.loads(self(*args, "--json", code=code).stdout)

    def error(self, *args, code=1):
        return self.json(*args, code=code)["error"]

    def session(self, name, *args):
        return Checkout(
            self.json("session", "new", "--name", name, "--driver", "shell", "--no-start", *args)["path"]
        )


@pytest.fixture
def gz(capsys):
    return InProcess(capsys)


@pytest.fixture
def user_log(home):
    def events():
        path = home / ".local/state/gz-ia/events.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    return events
