"""Generated repositories: 25 files a folder, of 20 to 500 lines each, packed. Always the same ones."""

import random
import subprocess
import time
from pathlib import Path

from benchmarks.pairs import run
from harness.project.repository import find_repository
from harness.workflows.create import create_session


def file_name(number: int) -> str:
    folder = number // 25
    return f"src/p{folder // 25}/m{folder % 25}/f{number}.py"


def generate(path: Path, files: int) -> Path:
    path.mkdir(parents=True)
    run(path, "git", "init", "-q", "-b", "main")
    chance = random.Random(files)
    lines = [
        f"value_{n} = compute({chance.randrange(10**6)}, {chance.random():.4f})\n" for n in range(20_000)
    ]
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=path, stdin=subprocess.PIPE) as git:
        assert git.stdin
        git.stdin.write(
            b"commit refs/heads/main\ncommitter B <b@example.com> 1700000000 +0000\ndata 5\nStart\n"
        )
        for number in range(files):
            content = "".join(chance.choices(lines, k=chance.randint(20, 500))).encode()
            git.stdin.write(
                b"M 644 inline %b\ndata %d\n%b\n" % (file_name(number).encode(), len(content), content)
            )
    run(path, "git", "reset", "-q", "--hard")
    settle(path)
    return path


def settle(*worktrees: Path) -> None:
    """Let git trust the files' timestamps, as it does a moment after any checkout."""
    time.sleep(1.1)
    for worktree in worktrees:
        run(worktree, "git", "status", "--porcelain")


def add_session(repository: Path, name: str) -> Path:
    create_session(find_repository(repository), name=name, driver="shell", mode="supervised")
    return repository / ".harness/worktrees" / name


def edit(worktree: Path, count: int, first: int = 0) -> None:
    """Add a new line to each of `count` files, spread over several folders."""
    for number in range(first, first + count):
        with (worktree / file_name(number * 9)).open("a") as file:
            file.write(f"edited = {time.time_ns()}\n")
