"""Work out what a get would land, without touching the checkout."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from harness.core.errors import ConflictError, HarnessError, InputError
from harness.git.merging import merge_trees
from harness.git.refs import is_ancestor
from harness.git.trees import (
    FileChange,
    changes,
    is_under,
    tree_of,
)
from harness.project.repository import Repository
from harness.review.baseline import Baseline, as_reviewed, landing_baseline
from harness.review.numbering import ChosenHunks
from harness.review.pending import with_staged
from harness.review.preconditions import checked_out, require_resolved, unresolved_files
from harness.review.read import code_execution_warnings
from harness.review.refusals import (
    changed_since_review_error,
    conflict_error,
    require_mergeable,
    require_safe,
)
from harness.review.selection import chosen_part, matching_paths, nameable_files
from harness.review.stack import left_out_warnings, parents_first, require_parents_landed
from harness.review.without_edits import require_edits_committed
from harness.sessions.records import is_live, load_present
from harness.sessions.schema import Record, Snapshot
from harness.worktrees.human_edits import rewritten_warning
from harness.worktrees.readable import readable_files
from harness.worktrees.snapshots import capture


@dataclass(frozen=True)
class GetOptions:
    kind: Literal["squash", "merge", "staged"] = "squash"
    paths: Sequence[str] = ()
    hunks: ChosenHunks | None = None
    """Taken besides `paths`. Both then come from the snapshot in which the hunks were numbered."""
    exclude: Sequence[str] = ()
    message: str | None = None
    version: Literal["reviewed", "latest"] | None = None
    """Which snapshot to take if the session has changed since its review. None refuses."""
    again: bool = False
    check: bool = True
    verify: bool = True

    @property
    def is_partial(self) -> bool:
        return bool(self.paths or self.hunks or self.exclude)


@dataclass(frozen=True)
class Source:
    """One session's work, fixed at the moment of the preview."""

    session: str
    snapshot: Snapshot
    warnings: list[str]
    unreviewed: bool = False


@dataclass(frozen=True)
class GetStep:
    record: Record
    snapshot: Snapshot
    baseline: Baseline
    taken: str
    tree: str
    """The checkout's tree after this session and those before it."""
    files: list[FileChange]


@dataclass(frozen=True)
class GetPlan:
    options: GetOptions
    sources: list[Source]
    branch: str
    head: str
    start: str
    """The tree to land on: HEAD's, with these sessions' earlier work if that is still only staged."""
    staged: bool
    steps: list[GetStep]
    warnings: list[str]

    @property
    def tree(self) -> str:
        return self.steps[-1].tree

    @property
    def lands(self) -> bool:
        return any(step.files for step in self.steps)


def plan_get(repo: Repository, sessions: Sequence[str], options: GetOptions) -> GetPlan:
    if options.kind == "merge" and options.is_partial:
        flag = "--path" if options.paths else "--exclude" if options.exclude else "--hunk"
        raise InputError(
            "usage", f"--merge brings whole commits, so it cannot take {flag}", "drop one of them"
        )
    if options.message is not None and not options.message.strip():
        raise InputError("usage", "the commit message is empty", "give -m some text, or leave it out")
    checked_out(repo)
    records = parents_first(repo, [load_present(repo, session) for session in sessions])
    return plan_sources(repo, [_source(repo, record, options) for record in records], options)


def plan_sources(repo: Repository, sources: list[Source], options: GetOptions) -> GetPlan:
    branch, head = checked_out(repo)
    records = [load_present(repo, source.session) for source in sources]
    onto = with_staged(repo, records, head)
    start = tree = tree_of(repo.git, onto)
    steps: list[GetStep] = []
    warnings: list[str] = []
    works = [
        (record, source, landing_baseline(repo, record, source.snapshot, onto, again=options.again))
        for record, source in zip(records, sources, strict=True)
    ]
    named = [
        file
        for record, source, baseline in (works if options.paths or options.exclude else ())
        for file in nameable_files(repo, record, source.snapshot, baseline.tree, start)
    ]
    wanted, excluded = (
        matching_paths(named, options.paths, "--path"),
        matching_paths(named, options.exclude, "--exclude"),
    )
    for record, source, baseline in works:
        snapshot = source.snapshot
        taken = snapshot.tree
        if options.is_partial:
            taken = chosen_part(repo.git, baseline.tree, taken, wanted, options.hunks, excluded)
        merge = merge_trees(repo.git, baseline.tree, tree, taken)
        if record.parent and (taken != baseline.tree or not record.landings):
            require_parents_landed(repo, record, onto, [step.record.id for step in steps])
        if source.unreviewed and (merge.conflicts or merge.tree != tree):
            raise changed_since_review_error(record.id)
        if record.human_edits:
            require_edits_committed(repo, record, baseline, taken, onto, merge.conflicts)
        if merge.conflicts:
            others = [s.record.id for s in steps if any(is_under(f.path, merge.conflicts) for f in s.files)]
            error = conflict_error(record, branch, merge.conflicts, others, again=options.again)
            if (options.hunks or options.version == "reviewed") and _synced_since(repo, record, snapshot):
                review = f"gz-ia session diff {record.id} --{'hunks' if options.hunks else 'since-review'}"
                error.hints = [f"it was synced after you saw this version; look again: {review}"]
            raise error
        step = GetStep(record, snapshot, baseline, taken, merge.tree, readable_files(repo, tree, merge.tree))
        if step.files:
            require_safe(repo, record, changes(repo.git, tree, merge.tree))
            if options.kind == "merge":
                require_mergeable(repo, record, snapshot, baseline.fork, head)
        notes = [*source.warnings, *code_execution_warnings(step.files)]
        notes += rewritten_warning(repo.git, record, snapshot.fork)
        notes += left_out_warnings(repo, record, snapshot.fork, tree) if step.files else []
        if step.files and record.base.ref and branch not in (record.base.ref, _local_name(record)):
            notes.append(f"its base is {record.base.ref}, but your checkout is on {branch}")
        warnings += [f"{record.id}: {note}" for note in notes]
        steps.append(step)
        tree = merge.tree
    return GetPlan(options, sources, branch, head, start, onto != head, steps, warnings)


def _synced_since(repo: Repository, record: Record, snapshot: Snapshot) -> bool:
    return not is_ancestor(repo.git, record.base.commit, snapshot.fork)


def _local_name(record: Record) -> str | None:
    """`main`, for a session that began from `origin/main`."""
    tracks = record.base.tracks or ""
    return tracks.split("/", 3)[-1] if tracks.startswith("refs/remotes/") else None


def _source(repo: Repository, record: Record, options: GetOptions) -> Source:
    unfinished = record.offline_warnings or ["its agent is still running"] * is_live(repo, record.id)
    warnings = [*record.warnings, *unfinished]
    if options.version == "reviewed" or options.hunks:
        if not (fixed := options.hunks.numbering.snapshot if options.hunks else record.reviewed):
            raise HarnessError(
                "not_reviewed",
                f"session {record.id} has not been reviewed",
                f"gz-ia session diff {record.id}",
            )
        if files := unresolved_files(repo, record, fixed):
            heading = f"when you reviewed session {record.id}, it had unresolved conflicts:"
            raise ConflictError(
                heading, files, f"once they are resolved, review it again: gz-ia session diff {record.id}"
            )
        return Source(record.id, fixed, warnings)
    captured = capture(repo, record)
    snapshot = captured.whole(record.id)
    require_resolved(repo, record, captured)
    seen = record.reviewed if options.version is None else None
    unreviewed = seen is not None and snapshot.tree not in (
        seen.tree,
        as_reviewed(repo, record, seen, snapshot).tree,
    )
    return Source(record.id, snapshot, warnings + captured.warnings, unreviewed)
