"""Tell whether a readonly run changed its worktree."""

import hashlib
import os
from contextlib import suppress

from harness.core.model import Model
from harness.git.trees import changed_files
from harness.isolation.leaks.report import Leak, differing, some_of
from harness.project.repository import Repository
from harness.sessions.schema import Record
from harness.worktrees.locate import open_worktree
from harness.worktrees.snapshots import capture


class WorktreeState(Model):
    tree: str
    raw: str
    git: dict[str, str]
    """HEAD, its branch and the index."""
    stamps: dict[str, str]
    """The size and time of each file that a snapshot leaves out, such as an ignored one."""


def worktree_state(repo: Repository, record: Record) -> WorktreeState:
    captured, git = capture(repo, record), open_worktree(repo, record)
    snapshot, stamps = captured.snapshot, {}
    ignored = git.fields("ls-files", "--others", "--ignored", "--exclude-standard", "-z")
    for name in (*ignored, *captured.refused, *captured.left_out):
        with suppress(OSError):
            found = os.lstat(git.cwd / name)
            stamps[name] = f"{found.st_size} {found.st_mtime_ns} {found.st_mode}"
    parts = {
        "HEAD": " ".join([git.maybe("symbolic-ref", "--quiet", "HEAD") or "", *snapshot.parents]),
        "the index": hashlib.sha256(git.run("ls-files", "--stage", "-z").stdout).hexdigest(),
    }
    return WorktreeState(tree=snapshot.tree, raw=snapshot.raw, git=parts, stamps=stamps)


def changed_worktree(repo: Repository, record: Record, before: WorktreeState) -> list[Leak]:
    after = worktree_state(repo, record)
    paths = []
    # What an agent's CLI does by itself is no change: a declared insertion, or a cache in its own folder.
    if after.raw != before.raw:
        paths += [change.path for change in changed_files(repo.git, before.tree, after.tree)]
    paths += [
        name for name in differing(before.stamps, after.stamps) if not name.startswith(f".{record.driver}/")
    ]
    changed = [*paths, *differing(before.git, after.git)]
    message = f"the readonly run changed its worktree: {some_of(changed)}"
    return [Leak("readonly_changed", message, tuple(paths), fails_run=True)] if changed else []
