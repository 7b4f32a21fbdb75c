"""A session's work as a diff. Reading all of it counts as the review."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import Field

from harness.core.errors import InputError
from harness.core.model import Model
from harness.git import trees
from harness.git.merging import with_named_sides
from harness.git.trees import FileChange
from harness.project.repository import Repository
from harness.review.baseline import as_reviewed, review_start
from harness.sessions.paths import all_ids, worktree_path
from harness.sessions.records import editing, load_present
from harness.sessions.schema import Landing, Record, Snapshot
from harness.worktrees.readable import readable_sides
from harness.worktrees.snapshots import capture, keep, scratch_objects


class Diff(Model):
    snapshot: str
    files: list[FileChange]
    patch: str | None
    warnings: list[str]
    since_review: bool = False
    """Only what is new. False also if that was asked for and nothing has been reviewed."""
    old_tree: str = Field(default="", exclude=True)
    """What `snapshot` was compared with."""


@dataclass(frozen=True)
class DiffFormat:
    """Which files a diff shows, and how."""

    paths: Sequence[str] = ()
    must_exist: Sequence[str] = ()
    """Those of `paths` that may be a typing mistake."""
    patch: bool = True
    form: Literal["readable", "stored", "binary"] = "readable"
    """A readable patch is for a person. A stored one applies, and a binary one does for binary files too."""
    context: int = 3
    ignore_whitespace: bool = False

    @property
    def is_whole(self) -> bool:
        """Nothing is hidden, so that reading it is a review."""
        return self.patch and not self.paths and not self.ignore_whitespace


def diff_session(
    repo: Repository,
    session: str,
    format: DiffFormat = DiffFormat(),
    *,
    since_review: bool = False,
    remember: bool = False,
    **fields: Any,
) -> Diff:
    """With `remember`, a whole patch that the human asked for becomes the reviewed snapshot."""
    format = replace(format, **fields)  # a live supervisor of the first release passes `paths` and `patch`
    record = load_present(repo, session)
    remember = remember and format.is_whole and not repo.calling_agent
    with nullcontext(repo) if remember else scratch_objects(repo) as repo:
        captured = capture(repo, record)
        snapshot = captured.whole(session)
        seen = last_seen(repo, record, snapshot) if since_review else None
        old = seen or review_start(repo, record, snapshot)
        diff = compare_trees(repo, record, old, snapshot.tree, format)
    diff.warnings = [*record.offline_warnings, *record.warnings_of_host, *captured.warnings, *diff.warnings]
    diff.since_review = seen is not None
    if remember:
        mark_reviewed(repo, session, snapshot)
    return diff


def compare_trees(repo: Repository, record: Record, old: str, new: str, format: DiffFormat) -> Diff:
    for path in format.must_exist:
        _require_known(repo, record, path, old, new)
    paths, readable, binary = format.paths, format.form == "readable", format.form == "binary"
    with readable_sides(repo, old, new, paths) as shown:
        sides = shown[:3] if readable else (repo.git, old, new)
        hide, patch = format.ignore_whitespace, None
        files = (trees.ignoring_whitespace if hide else trees.changed_files)(*shown[:3], paths)
        if format.patch:
            patch = trees.patch(*sides, paths, binary=binary, context=format.context, ignore_whitespace=hide)
    warnings = list(shown.warnings) if readable else []
    return Diff(snapshot=new, old_tree=old, files=files, patch=patch, warnings=warnings)


def _require_known(repo: Repository, record: Record, path: str, *sides: str) -> None:
    if any(os.path.lexists(root / path) for root in (worktree_path(repo, record), repo.checkout)):
        return
    if any(trees.entry_at(repo.git, side, path) for side in sides):
        return
    hints = [f"see what changed: gz-ia session diff {record.id} --name-only"]
    if (name := os.path.basename(path)) in all_ids(repo):
        hints = [f"diff takes one session at a time: gz-ia session diff {name}"]
    raise InputError(
        "unknown_path",
        f"{path} is no file or folder of session {record.id}, nor of your checkout",
        *hints,
        "to use it as a path all the same, put -- before it",
    )


def mark_reviewed(repo: Repository, session: str, snapshot: Snapshot) -> None:
    keep(repo, session, "reviewed", snapshot)
    with editing(repo, session) as record:
        record.reviewed = snapshot


def count_as_reviewed(repo: Repository, record: Record, landing: Landing) -> None:
    """If the session was reviewed before, count the files that a get previewed as reviewed too."""
    snapshot = landing.snapshot
    if record.reviewed and landing.taken != snapshot.tree:
        seen = as_reviewed(repo, record, record.reviewed, snapshot)
        brought = {path: new for path, _, new in trees.changes(repo.git, landing.base, landing.taken)}
        tree = trees.edit_tree(repo.git, seen.tree, brought)
        conflicts = sorted({*record.reviewed.conflicts, *seen.conflicts} - set(brought))
        snapshot = snapshot.model_copy(
            update={"tree": tree, "raw": tree, "conflicts": conflicts, "ts": record.reviewed.ts}
        )
    if record.reviewed:
        mark_reviewed(repo, record.id, snapshot)


def last_seen(repo: Repository, record: Record, current: Snapshot) -> str | None:
    last = record.landings[-1] if record.landings else None
    seen = record.reviewed or (last and last.snapshot.model_copy(update={"tree": last.taken}))
    if not seen:
        return None
    incoming = record.parent or record.base.ref or "the base"
    return with_named_sides(
        repo.git, as_reviewed(repo, record, seen, current), "as you reviewed it", incoming
    )
