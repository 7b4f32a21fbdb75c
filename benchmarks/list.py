"""Listing 20 sessions, against plain git and, if it is installed, agent-worktree."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import PEER, peer, worktree_called
from benchmarks.pairs import GZ_IA, Row, Trial, compare, run, timed
from benchmarks.repositories import add_session, edit, generate, settle


def measure(folder: Path) -> Iterator[Row]:
    repo = generate(folder / "list", 5000)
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

    unedited = [(*baselines[0][:2], 0.8), *baselines[1:]]
    yield from compare("`session list`, 20 dirty sessions", ours, unedited, 11)
    yield from compare("The same, all 20 edited since the last list", after_edits, baselines, 11)
