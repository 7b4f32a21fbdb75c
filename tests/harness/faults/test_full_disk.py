"""A real full disk: a small tmpfs, in a mount namespace of the test's own."""

import errno
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from harness.core.disks import system_error
from harness.git.runner import Git, GitError
from tests.support import InProcess, make_repository

pytestmark = [pytest.mark.linux, pytest.mark.slow]

PAGE = 4096


@pytest.mark.parametrize(
    "scenario", ["fill_the_disk", "sync_and_rewind", "fill_tmpdir", "use_every_inode", "write_a_large_file"]
)
def test_a_full_disk_is_named_and_does_no_harm(tmp_path, scenario):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs Linux with user namespaces, for a disk of its own to fill")
    (tmp_path / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=4m,nr_inodes=1000 none "$1"'
    script = f'{mount} && exec "$0" -m tests.harness.faults.test_full_disk "$1" {scenario}'
    argv = ["unshare", "-rm", "sh", "-c", script, sys.executable, tmp_path / "disk"]
    result = subprocess.run(argv, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_quota_is_named(tmp_path):
    failure = GitError("add", b"fatal: unable to write loose object file: Disk quota exceeded", [tmp_path])
    for error in (failure, system_error(OSError(errno.EDQUOT, os.strerror(errno.EDQUOT), str(tmp_path)))):
        assert "is over your quota" in error.message and error.hints[0].startswith("free some disk space")


def test_another_failure_is_not_blamed_on_the_disk(human):
    with pytest.raises(GitError) as failure:
        Git(human.path).run("cat-file", "blob", "missing")
    assert "disk" not in failure.value.with_hints


def assert_names(disk, result):
    assert result.returncode == 1, result.stderr
    assert re.search(f"error: the disk at {re.escape(str(disk))} (is|seems to be) full", result.stderr), (
        result
    )
    assert "hint: free some disk space" in result.stderr and "doctor" not in result.stderr, result.stderr


def until_it_fits(human, command, unharmed, disk=None):
    """Run the command with more and more room. Each failure must explain itself and do no harm."""
    disk = disk or human.path.parent
    filler = disk / "filler"
    for failures, pages in enumerate(itertools.count(0, 2)):
        with filler.open("wb", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(PAGE * 16))
        os.truncate(filler, max(0, filler.stat().st_size - pages * PAGE))
        result = human.gz("session", *command.split(), code=None)
        filler.unlink()
        if result.returncode == 0:
            assert failures, command
            return
        assert_names(disk, result)
        human.gz("session", "list")
        assert unharmed(), (command, pages, result.stderr)


def fill_the_disk(disk):
    human = make_repository(disk / "repo", InProcess)
    human.write("staged.txt", "s\n")
    human.git("add", "staged.txt")

    def state():
        return human.status, human.files()

    before = state()
    until_it_fits(human, "new --name s --no-start --driver shell", lambda: state() == before)
    agent = InProcess(human / ".harness/worktrees/s")
    agent.write("app.txt", "long, and so in need of room\n" * 2000)
    agent.write("new.txt", "n\n")
    agent.write(".env", "e\n")
    landed = (before[0], before[1] | {name: agent.files()[name] for name in ("app.txt", "new.txt")})
    until_it_fits(human, "get s --yes", lambda: state() in (before, landed))
    assert state() == landed
    until_it_fits(human, "undo s --yes", lambda: state() in (before, landed))
    assert state() == before

    work = agent.everything()

    def restorable():
        human.gz("session", "restore", "s")
        return agent.everything() == work

    until_it_fits(human, "rm s --force", restorable)
    assert restorable() and human.git("fsck", "--no-dangling") == ""


def sync_and_rewind(disk):
    human = make_repository(disk / "repo", InProcess)
    agent = human.session("s")
    agent.edit(1, "agent")
    agent.write("new.txt", "n\n")
    human.commit(files={"README.md": "long, and so in need of room\n" * 2000, "mine.txt": "m\n"})
    before = agent.files()
    synced = before | {name: human.files()[name] for name in ("README.md", "mine.txt")}

    def whole():
        return agent.files() in (before, synced) and set(human.changed("s")) == {"app.txt", "new.txt"}

    for command, files in (("sync s", synced), ("rewind s 1", before), ("rewind s 2", synced)):
        until_it_fits(human, command, whole)
        assert agent.files() == files and whole()


def fill_tmpdir(disk):
    human = make_repository(disk.parent / "repo", InProcess)
    human.session("s").edit(1, "agent")
    os.environ["TMPDIR"] = tempfile.tempdir = str(disk)
    before = human.everything()
    for command in ("diff s", "read s", "get s --yes"):
        until_it_fits(human, command, lambda: human.everything() == before, disk)


def use_every_inode(disk):
    human = make_repository(disk / "repo", InProcess)
    human.session("s").write("new/file.txt", "n\n")
    before, fillers = human.files(), []
    with suppress(OSError):
        for filler in (disk / str(n) for n in itertools.count()):
            filler.touch()
            fillers.append(filler)
    for failures in itertools.count():
        if (result := human.gz("session", "get", "s", "--yes", code=None)).returncode == 0:
            break
        assert_names(disk, result)
        assert human.files() in (before, before | {"new/file.txt": (b"n\n", False)})
        for _ in range(failures + 1):  # more each time, because a failed get leaves objects behind
            fillers.pop().unlink()
    assert failures and human.read("new/file.txt") == "n\n"


def write_a_large_file(disk):
    """With enough files git writes them in parallel, and deletes the one that did not fit."""
    human = make_repository(disk / "repo", InProcess)
    human.git("config", "checkout.thresholdForParallelism", "1")
    human.commit(files={"large": b"x" * 2_500_000})
    assert_names(disk, human.gz("session", "new", "--no-start", "--driver", "shell", code=None))


if __name__ == "__main__":
    globals()[sys.argv[2]](Path(sys.argv[1]))
