"""Tell files that were lost with a worktree from files that the agent deleted.

A deletion that is staged, committed or in the latest snapshot is always work. Any other is a loss if the
`.git` file has gone too, or if it is part of one so wide that it looks like an `rm -rf` of the whole folder.
"""

import os
from collections.abc import Collection
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.text import plural
from harness.git.runner import Git
from harness.git.status import Status
from harness.git.workfiles import left_off_disk
from harness.project.repository import Repository
from harness.sessions.schema import Record
from harness.worktrees.last_known import last_known_state

_MANY = 10


def missing_files(git: Git, tree: str) -> list[str]:
    """The files of `tree` that are not on disk, and that nothing has taken the place of."""
    paths = set(git.fields("ls-tree", "-r", "-z", "--name-only", tree)) - left_off_disk(git)
    return sorted(path for path in paths if _is_vacant(git.cwd, path))


def _is_vacant(root: Path, path: str) -> bool:
    if os.path.lexists(root / path):
        return False
    parents = (root / parent for parent in Path(path).parents)
    return not any(parent.is_symlink() or parent.is_file() for parent in parents)


def require_every_file(repo: Repository, record: Record, git: Git) -> None:
    """For a worktree without its `.git` file, which may be all that it has lost."""
    if missing := _unexplained(repo, record, git):
        raise _lost(record, f"its .git file and {plural(len(missing), 'other file')}", missing)


def require_not_emptied(repo: Repository, record: Record, git: Git, status: Status) -> None:
    if not status.deleted or (len(status.deleted) == 1 and any(map(_is_visible, os.listdir(git.cwd)))):
        return
    tracked = {line[2:] for line in git.fields("ls-files", "-t", "-z") if not line.startswith("S")}
    moved = {os.path.basename(path) for path in status.untracked}
    gone = {path for path in status.deleted if os.path.basename(path) not in moved}
    if not _looks_emptied(gone, tracked):
        return
    if _looks_emptied(missing := gone.intersection(_unexplained(repo, record, git)), tracked):
        raise _lost(
            record,
            f"{len(missing)} of its {plural(len(tracked), 'file')}",
            sorted(missing),
            f"or, if they were deleted on purpose: gz-ia session exec {record.id} -- git add --update",
        )


def _looks_emptied(gone: Collection[str], tracked: Collection[str]) -> bool:
    visible = [path for path in tracked if _is_visible(path)]
    if visible and all(path in gone for path in visible):
        return True  # `rm -rf *` spares what starts with a dot
    # An agent may well delete one large folder, or most of a tiny project, but seldom its dotfiles too.
    scattered = len({path.partition("/")[0] for path in gone}) > 1
    indiscriminate = len(gone) >= _MANY or not all(map(_is_visible, gone))
    return 2 * len(gone) >= len(tracked) and scattered and indiscriminate


def _is_visible(path: str) -> bool:
    return not path.startswith(".")


def _unexplained(repo: Repository, record: Record, git: Git) -> list[str]:
    return missing_files(git, last_known_state(repo, record, git.git_dir)[0].raw)


def _lost(record: Record, what: str, missing: list[str], *hints: str) -> HarnessError:
    return HarnessError(
        "worktree_missing",
        f"the worktree of session {record.id} has lost {what}, which is not taken for work",
        f"put them back, keeping what is there: gz-ia session restore {record.id}",
        *hints,
        files=missing,
    )
