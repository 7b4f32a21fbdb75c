"""A real full disk: a small tmpfs, in a mount namespace of the test's own."""

import itertools
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import InProcess, make_repository

PAGE = 4096


def test_each_command_at_every_level_of_free_space(tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs Linux with user namespaces, for a disk of its own to fill")
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=4m none "$1" && exec "$0" -m tests.harness.faults.test_full_disk "$1"'
    argv = ["unshare", "-rm", "sh", "-c", script, sys.executable, tmp_path / "disk"]
    result = subprocess.run(argv, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def until_it_fits(human, command, unharmed):
    """Run the command with more and more room. Each failure must explain itself and do no harm."""
    filler = human.path.parent / "filler"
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
        assert result.returncode == 1 and "hint: " in result.stderr, result.stderr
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


if __name__ == "__main__":
    fill_the_disk(Path(sys.argv[1]))
