"""How much a session has changed, cheaply enough to ask of every session every few seconds."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness.core.files import write_atomically
from harness.git.runner import Git
from harness.git.status import Status
from harness.git.trees import FileChange
from harness.project.repository import Repository
from harness.sessions.paths import counts_cache
from harness.sessions.schema import Record, Snapshot
from harness.worktrees.human_edits import edits_beneath
from harness.worktrees.inherited import inherited_beneath
from harness.worktrees.readable import readable_files
from harness.worktrees.snapshots import capture_from_status, merge_heads, scratch_objects, with_status

# File systems round timestamps, so a file this new could change again without its time changing.
_SETTLED_NS = 2_000_000_000


class Summary(NamedTuple):
    tree: str
    paths: list[str]
    added: int
    deleted: int
    ahead: int
    behind: int
    warnings: list[str]
    conflicts: list[str]
    landed: bool
    unresolved: Sequence[str] = ()
    left: Sequence[FileChange] | None = None
    """Of a session that has partly landed. It is not counted here, nor remembered."""


# Given a snapshot and the base's tip: the files that a get would change there, and those that would conflict.
Compare = Callable[[Repository, Record, Snapshot, str], tuple[list[str], list[str]]]


def summarise(repo: Repository, record: Record, tip: str | None, compare: Compare) -> Summary:
    """`tip` is where the base branch is now. git is always asked; only the counting is remembered."""
    return with_status(repo, record, partial(_summarise, repo, record, tip, compare))


def _summarise(
    repo: Repository, record: Record, tip: str | None, compare: Compare, git: Git, status: Status
) -> Summary:
    cache = counts_cache(repo, record.id)
    key = _fingerprint(git, status, record, tip)
    with suppress(OSError, ValueError, TypeError):
        stored_key, *fields = json.loads(cache.read_bytes())
        if key and key == stored_key:
            return Summary(*fields)
    with scratch_objects(repo) as scratch:
        summary = _count(scratch, record, git.with_env(**scratch.git.env), status, tip, compare)
    if key and not summary.warnings:
        with suppress(OSError):
            write_atomically(cache, json.dumps([key, *summary]), durable=False)
    return summary


def _fingerprint(git: Git, status: Status, record: Record, tip: str | None) -> str | None:
    """Changes whenever the summary could. None if that cannot be promised."""
    stamps = [_stamp(git.cwd / path) for path in status.paths]
    if (git.cwd / ".gitmodules").exists() or any(time.time_ns() - s[0] < _SETTLED_NS for s in stamps if s):
        return None
    gets = [(landing.holder, landing.undone) for landing in record.landings]
    inputs = (status, stamps, merge_heads(git), tip, record.base, record.provisioned, gets)
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        found = os.lstat(path)
    except OSError:
        return ()
    return found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino


def _count(
    repo: Repository, record: Record, git: Git, status: Status, tip: str | None, compare: Compare
) -> Summary:
    captured = capture_from_status(repo, record, git, status)
    snapshot = captured.snapshot
    files = readable_files(repo, snapshot.fork, snapshot.tree)
    head, tip = snapshot.parents[0], tip or record.base.commit
    counts = "0 0" if head == tip else repo.git.text("rev-list", "--left-right", "--count", f"{head}...{tip}")
    ahead, behind = map(int, counts.split())
    paths = [file.path for file in files]
    base_moved = tip != snapshot.fork or record.landings
    pending, conflicts = compare(repo, record, snapshot, tip) if base_moved else (paths, [])
    return Summary(
        tree=snapshot.tree,
        paths=paths,
        added=sum(file.added or 0 for file in files),
        deleted=sum(file.deleted or 0 for file in files),
        ahead=ahead
        - bool(edits_beneath(repo.git, record, head))
        - len(inherited_beneath(repo.git, record, head)),
        behind=behind,
        warnings=captured.warnings,
        conflicts=conflicts,
        landed=bool(files or record.landings) and not pending,
        unresolved=snapshot.conflicts,
    )
