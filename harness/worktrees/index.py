"""Ask git what changed in a worktree, on a copy of the index so that the agent's stays untouched."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.git.index_copy import THOROUGH, status_with_index
from harness.git.runner import Git
from harness.git.spelling import follow_spelling
from harness.git.status import Status
from harness.git.trees import temporary_index
from harness.worktrees.early_status import take_early_status


@contextmanager
def status_on_index_copy(git: Git, cache: Path) -> Iterator[tuple[Git, Status]]:
    """The worktree's status, and git on a throwaway index that the caller may change."""
    with temporary_index(git.with_settings(*THOROUGH)) as (copy, index):
        status = take_early_status(git, index) or status_with_index(git, index, cache)
        yield copy, follow_spelling(copy, status)


def staged_state(git: Git, cache: Path, if_unmerged: str) -> tuple[str, list[str]]:
    """The index as a tree, and its unmerged entries. With such entries, the tree is `if_unmerged`."""
    with status_on_index_copy(git, cache) as (copy, _):
        unmerged = copy.fields("ls-files", "--unmerged", "-z")
        return if_unmerged if unmerged else copy.text("write-tree"), unmerged
