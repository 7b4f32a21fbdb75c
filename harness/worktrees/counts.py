"""How much a session has changed, cheaply enough to ask of every session every few seconds."""

import hashlib
import json
import os
import time
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from harness.core.errors import HarnessError
from harness.core.files import write_atomically
from harness.core.threads import side_by_side
from harness.git.filters import textconv_drivers
from harness.git.many_trees import changed_files_of_each, commit_each
from harness.git.runner import Git
from harness.git.status import Status
from harness.git.trees import FileChange
from harness.project.repository import Repository
from harness.sessions.paths import counts_cache
from harness.sessions.schema import Record, Snapshot, now
from harness.worktrees.human_edits import edits_beneath
from harness.worktrees.inherited import inherited_beneath
from harness.worktrees.plain_edits import PlainEdits, plain_edits
from harness.worktrees.readable import readable_files
from harness.worktrees.snapshots import capture_from_status, merge_heads, scratch_objects, with_status

# File systems round timestamps, so a file this new could change again without its time changing.
_SETTLED_NS = 2_000_000_000
_BATCH = 10  # sessions that one git counts; more batches use more cores

T = TypeVar("T")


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


Measured = Summary | HarnessError | None


class _Uncounted(NamedTuple):
    """A session whose edits wait to be counted with those of the others."""

    key: str | None
    plain: PlainEdits


def summarise_all(
    repo: Repository, records: Sequence[Record], tips: Mapping[str, str | None], compare: Compare
) -> list[Measured]:
    """`tips` is where each session's base is now. git is always asked; only the counting is remembered."""
    with scratch_objects(repo) as scratch:

        def look(record: Record, together: bool) -> Measured | _Uncounted:
            use = partial(_summarise, scratch, record, tips[record.id], compare, together)
            return attempt(lambda: with_status(repo, record, use)) if record.has_worktree else None

        def finish(item: tuple[Record, Measured | _Uncounted]) -> Measured:
            record, state = item
            if not isinstance(state, _Uncounted):
                return state
            if record.id not in counted:
                return cast(Measured, look(record, together=False))
            (head, fork, _), (tree, files) = state.plain, counted[record.id]
            snapshot = Snapshot(ts=now(), tree=tree, raw=tree, parents=[head], fork=fork)
            count = partial(_count, scratch, record, snapshot, files, [], tips[record.id], compare)
            return attempt(lambda: _remember(repo, record, state.key, count()))

        # Counting together has a cost of its own, and a converter to text runs file by file.
        together = len(records) > 1 and not textconv_drivers(repo.checkout, repo.common_dir)
        found = list(zip(records, side_by_side(partial(look, together=together), records), strict=True))
        waiting = [(record.id, state.plain) for record, state in found if isinstance(state, _Uncounted)]
        batches = [dict(waiting[start : start + _BATCH]) for start in range(0, len(waiting), _BATCH)]
        counted = ChainMap(*side_by_side(partial(_count_together, scratch.git), batches))
        return side_by_side(finish, found)


def attempt(measure: Callable[[], T]) -> T | HarnessError | None:
    """One session's trouble must not hide the others."""
    try:
        return measure()
    except HarnessError as error:
        return error
    except FileNotFoundError:  # removed while we looked
        return None


def _summarise(
    repo: Repository,
    record: Record,
    tip: str | None,
    compare: Compare,
    together: bool,
    git: Git,
    status: Status,
) -> Summary | _Uncounted:
    key, git = _fingerprint(git, status, record, tip), git.with_env(**repo.git.env)
    with suppress(OSError, ValueError, TypeError):
        stored_key, *fields = json.loads(counts_cache(repo, record.id).read_bytes())
        if key and key == stored_key:
            return Summary(*fields)
    if together and (plain := plain_edits(repo, record, git, status)):
        return _Uncounted(key, plain)
    captured = capture_from_status(repo, record, git, status)
    files = readable_files(repo, captured.snapshot.fork, captured.snapshot.tree)
    return _remember(
        repo, record, key, _count(repo, record, captured.snapshot, files, captured.warnings, tip, compare)
    )


def _count_together(git: Git, sessions: Mapping[str, PlainEdits]) -> dict[str, tuple[str, list[FileChange]]]:
    """Each session's tree and changed files. Nothing if git fails, so that each is then counted alone."""
    try:
        written = commit_each(git, [(plain.head, plain.edits) for plain in sessions.values()])
        pairs = [(plain.fork, new.commit) for plain, new in zip(sessions.values(), written, strict=True)]
        files = changed_files_of_each(git, pairs)
    except HarnessError:
        return {}
    return dict(zip(sessions, zip((new.tree for new in written), files, strict=True), strict=True))


def _remember(repo: Repository, record: Record, key: str | None, summary: Summary) -> Summary:
    if key and not summary.warnings:
        with suppress(OSError):
            write_atomically(counts_cache(repo, record.id), json.dumps([key, *summary]), durable=False)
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
    repo: Repository,
    record: Record,
    snapshot: Snapshot,
    files: Sequence[FileChange],
    warnings: list[str],
    tip: str | None,
    compare: Compare,
) -> Summary:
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
        warnings=warnings,
        conflicts=conflicts,
        landed=bool(files or record.landings) and not pending,
        unresolved=snapshot.conflicts,
    )
