"""What an SSH host is sent, what it never is, and when it is refused."""

import os
import shlex

import pytest

from tests.harness.github.conftest import github, project, remote  # noqa: F401
from tests.harness.github.standins import WRITE_TOKEN
from tests.harness.github.test_from_pull_request import fork  # noqa: F401
from tests.hosts.using import UNTIL_GO, configure, files_that_hold, finish, project_on, start, worktree
from tests.support import Checkout, InProcess, eventually
from tests.test_upgrade import ROOT, Installed, first_release  # noqa: F401

pytestmark = pytest.mark.slow


def test_only_what_is_named_and_lacking_is_sent(human, home, box, tmp_path, monkeypatch):
    human.commit(files={"large": os.urandom(300_000), ".gitignore": ".env*\n", ".worktreeinclude": ".env*\n"})
    human.git("clone", "-q", "--depth=1", f"file://{human.path}", tmp_path / "shallow")
    human = InProcess(tmp_path / "shallow")
    human.git("remote", "set-url", "origin", "https://me:private-password@private-forge.test/demo.git")
    human.git("switch", "-qc", "other")
    private = human.commit(files={"other": "on another branch\n"})
    human.git("switch", "-q", "main")
    human.write(".env", "private-file\n")
    human.write(".env.test", "included\n")
    configure(home, 'env = ["APP_*"]\ninclude = [".env.test"]\n')
    variables = {"APP_KEY": "named-value", "OTHER": "private-variable", "GH_TOKEN": "private-token"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    start(human, "s", f"cat .env* > ~/seen; echo ${{#APP_KEY}} > length; {UNTIL_GO}", "--sandbox", "off")
    eventually((worktree(box, "s") / "length").exists)
    assert box.home.read("seen") == "included\n" and worktree(box, "s").read("length") == "11\n"
    assert "named-value" not in box.run("ps", "-eww", "-o", "args").stdout
    assert "private-" not in box.run("sh", "-c", "cat /proc/[0-9]*/environ", check=False).stdout
    box.home.write("go", "")
    assert finish(human, "s") == ["finished"]
    assert files_that_hold(box, "named-value", "private-") == []
    assert project_on(box).git("cat-file", "-t", private, check=False) == ""
    assert human.as_process().gz("exec", "s", "--", "sh", "-c", "echo ${#APP_KEY}").stdout == "11\n"
    human.get("s", "--rm")

    human.commit(files={"small": "x\n"})
    start(human, "later", "git log --format=%s > log")
    assert finish(human, "later") == ["finished"]
    packs = project_on(box).path.glob(".git/objects/pack/*.pack")
    assert 300_000 < sum(pack.stat().st_size for pack in packs) < 320_000
    assert human.gz("read", "later", "log").stdout == human.git("log", "--format=%s") + "\n"


def test_github_is_reached_from_here_only(project, box, fork, monkeypatch):  # noqa: F811
    monkeypatch.setenv("GZ_IA_GITHUB_WRITE_TOKEN", WRITE_TOKEN)
    human = InProcess(project.path)
    assert start(human, "s", "true", "--pr", "7", code=1)["error"]["kind"] == "confirmation_required"
    assert box.connections == 0
    start(human, "s", "id -un >> fix.txt", "--pr", "7", "--yes")
    finish(human, "s")
    human.gz("pr", "s", "--yes")
    assert fork.read("fix.txt") == "theirs\nfar\n"
    assert files_that_hold(box, WRITE_TOKEN, "github.com:") == []


def test_another_version_or_none_is_refused(human, box, first_release, tmp_path):  # noqa: F811
    def refusal():
        errors = [
            start(human, "s", "true", code=1)["error"],
            start(human, "s", "true", "--queue", code=1)["error"],
        ]
        assert {error["kind"] for error in errors} == {"host_version"}
        assert human.json("list", "--all")["sessions"] == []
        return errors[0]["message"]

    program = box.home / ".local/bin/gz-ia"
    program.unlink()
    box.export({"PATH": "/usr/bin:/bin"})
    assert "cannot run gz-ia" in refusal()

    old = Installed(box.home.path, box.home / "venv")
    old.install(first_release)
    box.home.script(".local/bin/gz-ia", f'exec {shlex.join(map(str, old.command))} "$@"')
    assert "has an older one" in refusal()

    old.install(ROOT)
    Checkout(old.site).write("harness/__init__.py", '__version__ = "99.0"\n')
    assert "has 99.0" in refusal()
