"""Ten times the earlier gets of one session."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.pairs import Row, Trial, compare
from benchmarks.repositories import add_session, edit, generate, settle
from benchmarks.scale import command


def after_gets(path: Path, count: int) -> tuple[Trial, Trial]:
    """One more get, and a list. Each get brings another file, and the human commits none of them."""
    repo = generate(path, 500)
    worktree = add_session(repo, "s")
    get = command(repo, "get", "s", "--no-commit", "--yes")
    for number in range(count):
        edit(worktree, 1, first=number)
        get()
    # Each trial starts from a copy of this state, so that the number of gets stays the same.
    saved = shutil.copytree(repo, f"{repo}-saved", symlinks=True)

    def afresh(trial: Trial, edits: int) -> float:
        shutil.rmtree(repo)
        shutil.copytree(saved, repo, symlinks=True)
        edit(worktree, edits, first=count)
        settle(repo, worktree)
        return trial()

    return lambda: afresh(get, 1), lambda: afresh(command(repo, "list"), 0)


def measure(folder: Path) -> Iterator[Row]:
    trials = zip(after_gets(folder / "twenty", 20), after_gets(folder / "two", 2), strict=True)
    for words, (many, few) in zip(("get --no-commit", "list"), trials, strict=True):
        yield from compare(f"`session {words}`, after 20 gets", many, [("after 2", few, 2.0)], 5)
