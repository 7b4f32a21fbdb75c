"""Number the hunks that are left to get, and remember what each number stands for."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

from pydantic import Field

from harness.core.errors import HarnessError, InputError, listing
from harness.core.files import write_atomically
from harness.core.model import Model
from harness.git.merging import Merge
from harness.git.runner import Git
from harness.git.trees import is_under
from harness.project.repository import Repository
from harness.review.baseline import landing_baseline
from harness.review.diff import Diff, DiffFormat, compare_trees, last_seen, mark_reviewed
from harness.review.hunks import Hunk, Place, apply_hunks, split_hunks
from harness.review.left import landing_tip
from harness.sessions.paths import numbered_hunks
from harness.sessions.records import load_present
from harness.sessions.schema import Record, Snapshot
from harness.worktrees.snapshots import capture, keep, scratch_objects


class Numbering(Model):
    """The hunks from the tree `old` to a snapshot. They are stored, since a get may change the attributes."""

    session: str
    old: str
    snapshot: Snapshot
    places: list[Place]


class HunkDiff(Diff):
    hunks: list[Hunk]
    numbering: Numbering = Field(exclude=True)


class ChosenHunks(NamedTuple):
    numbering: Numbering
    numbers: Sequence[int]

    def merged_into(self, git: Git, tree: str, *, reverse: bool = False) -> Merge:
        sides = (self.numbering.old, self.numbering.snapshot.tree)
        return apply_hunks(git, sides, self.numbering.places, self.numbers, tree, reverse=reverse)

    def applied_to(self, git: Git, tree: str, *, reverse: bool = False) -> str:
        if (merge := self.merged_into(git, tree, reverse=reverse)).conflicts:
            raise HarnessError(
                "stale_hunks",
                listing("those hunks no longer fit these files, so nothing was changed:", merge.conflicts),
                f"number them again: gz-ia session diff {self.numbering.session} --hunks",
                files=list(merge.conflicts),
            )
        return merge.tree


def diff_hunks(
    repo: Repository,
    session: str,
    format: DiffFormat,
    *,
    since_review: bool = False,
    remember: bool = False,
) -> HunkDiff:
    """With `remember`, later commands go by these numbers, and seeing all of the hunks is the review."""
    record = load_present(repo, session)
    with scratch_objects(repo) if repo.calling_agent else nullcontext(repo) as repo:
        captured = capture(repo, record)
        snapshot = captured.whole(session)
        seen = last_seen(repo, record, snapshot) if since_review else None
        old = seen or landing_baseline(repo, record, snapshot, landing_tip(repo, record, here=True)).tree
        diff = compare_trees(repo, record, old, snapshot.tree, format)
        plain = format.is_whole and format.context == DiffFormat.context and format.form != "binary"
        hunks = split_hunks(repo, old, snapshot.tree, diff if plain else None)
        numbering = Numbering(session=session, old=old, snapshot=snapshot, places=[h.place for h in hunks])
        if format.paths and "." not in format.paths:
            hunks = [hunk for hunk in hunks if any(is_under(p, format.paths) for p in hunk.place.paths)]
        for hunk in hunks:
            hunk.patch = _patch(repo, record, numbering, hunk, format)
    diff.warnings = [*record.offline_warnings, *record.warnings_of_host, *captured.warnings, *diff.warnings]
    diff.since_review = seen is not None
    if remember and not repo.calling_agent:
        keep(repo, session, "hunks", snapshot, old)
        write_atomically(numbered_hunks(repo, session), json.dumps(numbering.model_dump()))
        if format.is_whole:
            mark_reviewed(repo, session, snapshot)
    return HunkDiff(**dict(diff), hunks=hunks, numbering=numbering)


def _patch(repo: Repository, record: Record, numbering: Numbering, hunk: Hunk, format: DiffFormat) -> str:
    """The hunk in the form, and with the context, that was asked for."""
    old, new, place = numbering.old, numbering.snapshot.tree, hunk.place
    if format.context == DiffFormat.context and not (hunk.converted and format.form == "readable"):
        return hunk.patch
    if place.lines or place.mode:
        new = ChosenHunks(numbering, [hunk.n]).applied_to(repo.git, old)
    alone = replace(format, paths=place.paths, must_exist=())
    return compare_trees(repo, record, old, new, alone).patch or ""


def choose_hunks(repo: Repository, session: str, numbers: Sequence[int]) -> ChosenHunks | None:
    """By the numbers of the last `diff --hunks`."""
    if not numbers:
        return None
    hint = f"number them: gz-ia session diff {session} --hunks"
    try:
        numbering = Numbering(**json.loads(numbered_hunks(repo, session).read_bytes()) | {"session": session})
    except (FileNotFoundError, ValueError, TypeError) as error:
        raise InputError(
            "unknown_hunk", f"the hunks of session {session} have no numbers yet", hint
        ) from error
    count = len(numbering.places)
    if unknown := [n for n in numbers if not 1 <= n <= count]:
        had = f"1 to {count}" if count else "none"
        raise InputError(
            "unknown_hunk", f"there is no hunk {unknown[0]}; the last diff --hunks had {had}", hint
        )
    return ChosenHunks(numbering, sorted(set(numbers)))
