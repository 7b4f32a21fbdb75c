"""Everyday commands against plain git and, if it is installed, agent-worktree."""

import itertools
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.pairs import GZ_IA, Row, Trial, compare, run, timed
from benchmarks.repositories import add_session, edit, generate, settle

PEER = "agent-worktree"
_names = (f"w{number}" for number in itertools.count())


def peer() -> str | None:
    return os.environ.get("AGENT_WORKTREE")


def worktree_called(repo: Path, name: str) -> Path:
    lines = run(repo, "git", "worktree", "list", "--porcelain").splitlines()
    paths = (Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree "))
    return next(path for path in paths if path.name == name)


def creating(repo: Path, *argv: str) -> Trial:
    """`{}` in `argv` stands for a fresh name. The files are deleted afterwards, to keep the disk level."""

    def trial() -> float:
        name = next(_names)
        os.sync()
        seconds = timed(repo, *(word.replace("{}", name) for word in argv))
        shutil.rmtree(worktree_called(repo, name) / "src")
        return seconds

    return trial


def new(repo: Path) -> Trial:
    return creating(repo, GZ_IA, "session", "new", "--no-start", "--driver", "shell", "--name", "{}")


def measure_new(repo: Path, files: str, target: float, peer_target: float | None, rounds: int) -> list[Row]:
    plain = creating(repo, "git", "worktree", "add", "-q", "-b", "{}", f"{repo}-plain/{{}}")
    baselines = [("`git worktree add -b`", plain, target)]
    baselines += [(PEER, creating(repo, wt, "new", "{}"), peer_target)] if (wt := peer()) else []
    return compare(f"`session new --no-start`, {files} files", new(repo), baselines, rounds)


def measure_list(repo: Path) -> Iterator[Row]:
    worktrees = [add_session(repo, f"s{number}") for number in range(20)]
    loop = 'for w in "$@"; do git -C "$w" status --porcelain; git -C "$w" diff --shortstat; done'
    baselines: list[tuple[str, Trial, float | None]] = [
        (
            "`git status` and `git diff --shortstat` in each",
            lambda: timed(repo, "sh", "-c", loop, "sh", *worktrees),
            1.0,
        )
    ]
    theirs = []
    if wt := peer():
        other = generate(repo.with_name("list-peer"), 5000)
        for number in range(20):
            run(other, wt, "new", f"s{number}")
            theirs.append(worktree_called(other, f"s{number}"))
        baselines.append((PEER, lambda: timed(other, wt, "ls"), 1.0))
    for number, worktree in enumerate((*worktrees, *theirs)):
        edit(worktree, 5, first=number * 5)
        (worktree / "notes.txt").write_text("untracked\n")
    settle(*worktrees, *theirs)
    time.sleep(1)

    def ours() -> float:
        return timed(repo, GZ_IA, "session", "list")

    def after_edits() -> float:
        for number, worktree in enumerate(worktrees):
            edit(worktree, 1, first=number * 5)
        return ours()

    yield from compare("`session list`, 20 dirty sessions", ours, baselines, 11)
    yield from compare("The same, all 20 edited since the last list", after_edits, baselines, 11)


def reviewing(repo: Path, *command: str) -> Trial:
    name = next(_names)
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
    yield from measure_new(generate(folder / "new", 5000), "5,000", 1.6, None, 11)
    yield from measure_list(generate(folder / "list", 5000))
