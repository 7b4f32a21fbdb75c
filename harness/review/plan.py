"""Work out what a get would land, without touching the checkout."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from harness.core.errors import ConflictError, HarnessError, InputError, listing
from harness.git.filters import foreign
from harness.git.merging import merge_trees
from harness.git.refs import is_ancestor, resolve
from harness.git.submodules import OWN_COMMITS, is_repository, submodule_work
from harness.git.trees import (
    GITLINK,
    Change,
    FileChange,
    changed_files,
    changes,
    is_under,
    only_paths,
    tree_of,
)
from harness.project.config import TEAM_FILE
from harness.project.repository import Repository
from harness.review.baseline import Baseline, as_reviewed, landing_baseline, review_start
from harness.review.pending import with_staged
from harness.review.preconditions import checked_out, require_resolved, unresolved_files
from harness.review.read import runs_later
from harness.sessions.paths import worktree_path
from harness.sessions.records import is_live, load_present
from harness.sessions.schema import Record, Snapshot
from harness.worktrees.folders import HOME
from harness.worktrees.locate import open_worktree
from harness.worktrees.readable import readable_files
from harness.worktrees.snapshots import capture


@dataclass(frozen=True)
class GetOptions:
    kind: Literal["squash", "merge", "staged"] = "squash"
    paths: Sequence[str] = ()
    message: str | None = None
    version: Literal["reviewed", "latest"] | None = None
    """Which snapshot to take if the session has changed since its review. None refuses."""
    again: bool = False
    check: bool = True
    verify: bool = True


@dataclass(frozen=True)
class Source:
    """One session's work, fixed at the moment of the preview."""

    session: str
    snapshot: Snapshot
    warnings: list[str]
    unreviewed: bool = False


@dataclass(frozen=True)
class Step:
    record: Record
    snapshot: Snapshot
    baseline: Baseline
    taken: str
    tree: str
    """The checkout's tree after this session and those before it."""
    files: list[FileChange]


@dataclass(frozen=True)
class Plan:
    options: GetOptions
    sources: list[Source]
    branch: str
    head: str
    start: str
    """The tree to land on: HEAD's, with these sessions' earlier work if that is still only staged."""
    staged: bool
    steps: list[Step]
    warnings: list[str]

    @property
    def tree(self) -> str:
        return self.steps[-1].tree

    @property
    def lands(self) -> bool:
        return any(step.files for step in self.steps)


def plan_get(repo: Repository, sessions: Sequence[str], options: GetOptions) -> Plan:
    if options.kind == "merge" and options.paths:
        raise InputError(
            "usage", "--merge brings whole commits, so it cannot take --path", "drop one of them"
        )
    if options.message is not None and not options.message.strip():
        raise InputError("usage", "the commit message is empty", "give -m some text, or leave it out")
    checked_out(repo)
    return plan_sources(repo, [_source(repo, load_present(repo, s), options) for s in sessions], options)


def plan_sources(repo: Repository, sources: list[Source], options: GetOptions) -> Plan:
    branch, head = checked_out(repo)
    records = [load_present(repo, source.session) for source in sources]
    onto = with_staged(repo, records, head)
    start = tree = tree_of(repo.git, onto)
    steps: list[Step] = []
    warnings: list[str] = []
    works = [
        (record, source, landing_baseline(repo, record, source.snapshot, onto, again=options.again))
        for record, source in zip(records, sources, strict=True)
    ]
    wanted = _wanted_paths(repo, works, start, options.paths) if options.paths else None
    for record, source, baseline in works:
        snapshot = source.snapshot
        taken = (
            snapshot.tree if wanted is None else only_paths(repo.git, baseline.tree, snapshot.tree, wanted)
        )
        merge = merge_trees(repo.git, baseline.tree, tree, taken)
        if source.unreviewed and (merge.conflicts or merge.tree != tree):
            raise _changed_since_review(record.id)
        if merge.conflicts:
            raise _conflict(record, branch, merge.conflicts, steps, again=options.again)
        step = Step(record, snapshot, baseline, taken, merge.tree, readable_files(repo, tree, merge.tree))
        if step.files:
            _require_safe(repo, record, changes(repo.git, tree, merge.tree))
            if options.kind == "merge":
                _require_mergeable(repo, step, head)
        notes = [*source.warnings, *runs_later(step.files)]
        if step.files and record.base.ref and branch not in (record.base.ref, _local_name(record)):
            notes.append(f"its base is {record.base.ref}, but your checkout is on {branch}")
        warnings += [f"{record.id}: {note}" for note in notes]
        steps.append(step)
        tree = merge.tree
    return Plan(options, sources, branch, head, start, onto != head, steps, warnings)


def _local_name(record: Record) -> str | None:
    """`main`, for a session that began from `origin/main`."""
    tracks = record.base.tracks or ""
    return tracks.split("/", 3)[-1] if tracks.startswith("refs/remotes/") else None


def _source(repo: Repository, record: Record, options: GetOptions) -> Source:
    warnings = [*record.leaks, *(["its agent is still running"] if is_live(repo, record.id) else [])]
    if options.version == "reviewed":
        if not record.reviewed:
            raise HarnessError(
                "not_reviewed",
                f"session {record.id} has not been reviewed",
                f"gz-ia session diff {record.id}",
            )
        if files := unresolved_files(repo, record, record.reviewed):
            heading = f"when you reviewed session {record.id}, it had unresolved conflicts:"
            raise ConflictError(
                heading, files, f"once they are resolved, review it again: gz-ia session diff {record.id}"
            )
        return Source(record.id, record.reviewed, warnings)
    captured = capture(repo, record)
    snapshot = captured.whole(record.id)
    require_resolved(repo, record, captured)
    seen = record.reviewed if options.version is None else None
    unreviewed = seen is not None and snapshot.tree not in (
        seen.tree,
        as_reviewed(repo, record, seen, snapshot).tree,
    )
    return Source(record.id, snapshot, warnings + captured.warnings, unreviewed)


def _wanted_paths(
    repo: Repository, works: list[tuple[Record, Source, Baseline]], checkout: str, typed: Sequence[str]
) -> set[str]:
    """The typed paths, with the other half of each rename. A path that no session changed is a mistake."""
    files: list[FileChange] = []
    for record, source, baseline in works:
        for start in {baseline.tree, review_start(repo, record, source.snapshot)}:
            files += changed_files(repo.git, start, source.snapshot.tree)
        # The preview names a file that the human has moved by its new name.
        changed = {path for file in files for path in file.paths}
        files += [
            file for file in changed_files(repo.git, baseline.tree, checkout) if file.old_path in changed
        ]
    wanted = set()
    for path in typed:
        matching = [file for file in files if path == "." or any(is_under(p, {path}) for p in file.paths)]
        if not matching:
            heading = f"{path} is not among the changed files" + (":" if files else "")
            raise InputError(
                "unknown_path",
                listing(heading, sorted({file.path for file in files})),
                "give --path one of them or a folder, relative to where you are",
            )
        wanted |= {p for file in matching for p in file.paths}
    return wanted


def _require_safe(repo: Repository, record: Record, moving: list[Change]) -> None:
    ours = [
        path for path, _, new in moving if new and is_under(path.casefold(), {HOME}) and path != TEAM_FILE
    ]
    if ours:
        raise HarnessError(
            "reserved_path",
            listing(f"session {record.id} adds files where gz-ia keeps its own:", ours),
            f"take them out: gz-ia session exec {record.id} -- git rm -r --cached {ours[0]}",
            files=ours,
        )
    links = {path: new.oid for path, _, new in moving if new and new.mode == GITLINK}
    private = submodule_work(open_worktree(repo, record), repo.checkout) if links else {}
    for path, commit in links.items():
        if private.get(path) == OWN_COMMITS and not _has_commit(repo, path, commit):
            raise HarnessError(
                "submodule_commit",
                f"session {record.id} points submodule {path} at a commit that only its worktree has",
                f"fetch it first: git -C {path} fetch {worktree_path(repo, record) / path} HEAD",
            )


def _has_commit(repo: Repository, submodule: str, commit: str) -> bool:
    folder = repo.checkout / submodule
    return is_repository(folder) and resolve(foreign(folder), commit) is not None


def _require_mergeable(repo: Repository, step: Step, head: str) -> None:
    """History that comes along must hold nothing that the preview does not show."""
    session, copied = step.record.id, step.record.provisioned.copied
    hint = f"leave out --merge, to land only its own work: gz-ia session get {session}"
    if not is_ancestor(repo.git, step.baseline.fork, head):
        raise HarnessError(
            "foreign_history", f"session {session} builds on commits that your branch lacks", hint
        )
    search = ("rev-list", "-1", "--full-history", *step.snapshot.parents, f"^{head}", "--", *copied)
    if copied and repo.git.text("--literal-pathspecs", *search):
        raise HarnessError(
            "provisioned_history", f"a commit of session {session} holds a file from .worktreeinclude", hint
        )


def _changed_since_review(session: str) -> HarnessError:
    return HarnessError(
        "changed_since_review",
        f"session {session} has changed since you reviewed it; nothing was landed",
        f"see what is new: gz-ia session diff {session} --since-review",
        f"land what you reviewed: gz-ia session get {session} --reviewed",
        f"land it as it is now: gz-ia session get {session} --latest",
    )


def _conflict(
    record: Record, branch: str, files: Sequence[str], earlier: list[Step], *, again: bool
) -> ConflictError:
    others = [step.record.id for step in earlier if any(is_under(file.path, files) for file in step.files)]
    onto = "" if branch == record.base.ref else f" --onto {branch}"
    sync = f"gz-ia session sync {record.id}{onto}{' --again' if again else ''}"
    return ConflictError(
        f"session {record.id} conflicts with {', '.join(others) or branch}; nothing was changed:",
        files,
        *([f"get {', '.join(others)} first"] if others else []),
        f"bring the conflict into the session, where its agent can resolve it: {sync}",
        sync=None if onto or again else record.id,
    )
