"""How much a session has changed, cheaply enough to ask of every session every few seconds."""

import hashlib
import json
import os
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness.files import write_atomically
from harness.git.runner import Git
from harness.git.status import Status
from harness.git.trees import changed_files
from harness.sessions.repository import Repository
from harness.sessions.schema import Record
from harness.sessions.snapshots import capture_surveyed, merge_heads, scratch_objects, surveyed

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
    landed: bool = False
    """Depends on the checkout, so the listing fills it in and it is never remembered."""


def summarise(repo: Repository, record: Record, tip: str | None) -> Summary:
    """`tip` is where the base branch is now. git is always asked; only the counting is remembered."""
    return surveyed(repo, record, partial(_summarise, repo, record, tip))


def _summarise(repo: Repository, record: Record, tip: str | None, git: Git, status: Status) -> Summary:
    cache = repo.private(record.id) / "summary.json"
    key = _fingerprint(git, status, record, tip)
    with suppress(OSError, ValueError, TypeError):
        stored_key, *fields = json.loads(cache.read_bytes())
        if key and key == stored_key:
            return Summary(*fields)
    with scratch_objects(repo) as scratch:
        summary = _count(scratch, record, git.with_env(**scratch.git.env), status, tip)
    if key and not summary.warnings:
        with suppress(OSError):
            write_atomically(cache, json.dumps([key, *summary]), durable=False)
    return summary


def _fingerprint(git: Git, status: Status, record: Record, tip: str | None) -> str | None:
    """Changes whenever the summary could. None if that cannot be promised."""
    stamps = [_stamp(git.cwd / path) for path in status.paths]
    if (git.cwd / ".gitmodules").exists() or any(time.time_ns() - s[0] < _SETTLED_NS for s in stamps if s):
        return None
    inputs = (status, stamps, merge_heads(git), tip, record.base, record.provisioned, len(record.landings))
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        found = os.lstat(path)
    except OSError:
        return ()
    return found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino


def _count(repo: Repository, record: Record, git: Git, status: Status, tip: str | None) -> Summary:
    captured = capture_surveyed(repo, record, git, status)
    snapshot = captured.snapshot
    files = changed_files(repo.git, snapshot.fork, snapshot.tree)
    head, tip = snapshot.parents[0], tip or record.base.commit
    counts = "0 0" if head == tip else repo.git.text("rev-list", "--left-right", "--count", f"{head}...{tip}")
    ahead, behind = map(int, counts.split())
    return Summary(
        tree=snapshot.tree,
        paths=[file.path for file in files],
        added=sum(file.added or 0 for file in files),
        deleted=sum(file.deleted or 0 for file in files),
        ahead=ahead,
        behind=behind,
        warnings=captured.warnings,
    )
