"""Everyday commands against plain git and, if it is installed, agent-worktree."""

import itertools
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.pairs import GZ_IA, Row, Trial, compare, run, timed
from benchmarks.repositories import add_session, edit, generate, settle

PEER = "agent-worktree"
NEW = (GZ_IA, "session", "new", "--no-start", "--driver", "shell", "--name")
_names = (f"w{number}" for number in itertools.count())


def fresh_name() -> str:
    return next(_names)


def peer() -> str | None:
    return os.environ.get("AGENT_WORKTREE")


def worktree_called(repo: Path, name: str) -> Path:
    lines = run(repo, "git", "worktree", "list", "--porcelain").splitlines()
    paths = (Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree "))
    return next(path for path in paths if path.name == name)


def creating(repo: Path, *argv: str, before: Callable[[], object] = lambda: None) -> Trial:
    """`{}` in `argv` stands for a fresh name. The files are deleted afterwards, to keep the disk level."""

    def trial() -> float:
        name = fresh_name()
        os.sync()
        before()
        seconds = timed(repo, *(word.replace("{}", name) for word in argv))
        shutil.rmtree(worktree_called(repo, name) / "src")
        return seconds

    return trial


def new(repo: Path) -> Trial:
    return creating(repo, *NEW, "{}")


def reviewing(repo: Path, *command: str) -> Trial:
    name = fresh_name()
    worktree = add_session(repo, name)
    first = 0 if command[0] == "get" else 5
    settle()

    def trial() -> float:
        edit(worktree, 50, first)
        return timed(repo, GZ_IA, "session", command[0], name, *command[1:])

    return trial


def measure(folder: Path) -> Iterator[Row]:
    small, medium = generate(folder / "small", 500), generate(folder / "medium", 5000)
    for command in (("diff",), ("get", "--yes")):
        baseline = [("the same on 500 files", reviewing(small, *command), 2.0)]
        yield from compare(
            f"`session {command[0]}`, 50 changed files", reviewing(medium, *command), baseline, 7
        )
