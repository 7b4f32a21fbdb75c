"""Take unwanted work out of a session, after a checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.core.errors import ConflictError, HarnessError, InputError
from harness.core.model import Model
from harness.git.merging import merge_keeping_ours
from harness.git.status import read_status
from harness.git.submodules import follow_submodules
from harness.git.trees import FileChange, changed_paths, changes, edit_tree, only_paths
from harness.project.repository import Repository
from harness.review.baseline import as_reviewed, landing_baseline, uncertain_files
from harness.review.diff import mark_reviewed
from harness.review.left import landing_tip
from harness.review.numbering import ChosenHunks
from harness.review.preconditions import lock_idle_session
from harness.review.rewind import keep_ignoring
from harness.review.rollback import rolled_back_on_failure
from harness.review.selection import chosen_part, matching_paths, nameable_files
from harness.sessions.log import log_event
from harness.sessions.paths import index_cache
from harness.sessions.records import load
from harness.sessions.schema import Record, Snapshot
from harness.worktrees.index import staged_state
from harness.worktrees.readable import readable_files
from harness.worktrees.snapshots import add_checkpoint, take_snapshot
from harness.worktrees.switch import replace_files, require_nothing_in_the_way


class DiscardResult(Model):
    session: str
    discarded: bool
    files: list[str] = []
    changes: list[FileChange] = []
    saved_as: int | None = None
    """The checkpoint that holds what was there before."""


@dataclass(frozen=True)
class DiscardPlan:
    session: str
    paths: Sequence[str]
    hunks: ChosenHunks | None
    snapshot: Snapshot
    tree: str
    """What the session will hold."""
    whole: set[str]
    """The files that lose all that is left in them."""
    files: list[FileChange]
    """The work that goes."""


def preview_discard(
    repo: Repository, session: str, paths: Sequence[str] = (), hunks: ChosenHunks | None = None
) -> DiscardPlan:
    """With neither paths nor hunks, everything that has not landed."""
    with lock_idle_session(repo, session, "discard work of") as (record, _):
        snapshot = take_snapshot(repo, record)
    git, tip = repo.git, landing_tip(repo, record)
    start = landing_baseline(repo, record, snapshot, tip).tree
    if hunks:
        _require_not_landed(repo, record, hunks, start, snapshot)
    named = nameable_files(repo, record, snapshot, start, tip) if paths else []
    wanted = matching_paths(named, paths, "--path")
    tree = chosen_part(git, snapshot.tree, start, wanted, hunks, reverse=True)
    if unknown := uncertain_files(git, snapshot.tree, tree):
        heading = "gz-ia cannot tell which lines of these files have landed, so nothing was discarded:"
        raise ConflictError(heading, unknown, f"settle that first: gz-ia session resolve {session}")
    whole = wanted if paths or hunks else {*changed_paths(git, start, snapshot.tree), *snapshot.conflicts}
    return DiscardPlan(
        session, paths, hunks, snapshot, tree, whole, readable_files(repo, tree, snapshot.tree)
    )


def _require_not_landed(
    repo: Repository, record: Record, hunks: ChosenHunks, start: str, snapshot: Snapshot
) -> None:
    """Without it in the session, the next get would take a landed hunk out of the human's branch."""
    for n in hunks.numbers if record.landings else ():
        hunk = hunks._replace(numbers=[n])
        merges = (hunk.merged_into(repo.git, tree, reverse=True) for tree in (start, snapshot.tree))
        if all(not m.conflicts and m.tree != t for m, t in zip(merges, (start, snapshot.tree), strict=True)):
            raise InputError(
                "invalid_input",
                f"hunk {n} has landed, so nothing was discarded",
                f"see what is left: gz-ia session diff {record.id} --hunks",
                f"or take back the latest get: gz-ia session undo {record.id}",
            )


def discard(repo: Repository, plan: DiscardPlan) -> DiscardResult:
    """The files change, and that is staged. The agent's commits stay as they are."""
    session = plan.session
    if not plan.files:
        return DiscardResult(session=session, discarded=False)
    with lock_idle_session(repo, session, "discard work of") as (record, git):
        current = take_snapshot(repo, record)
        if not current.same_as(plan.snapshot):
            message = f"session {session} has changed since the preview; nothing was discarded"
            raise HarnessError("changed_since_review", message, "repeat the command")
        going = changes(repo.git, current.tree, plan.tree)
        entries = {path: new for path, _, new in going}
        files = edit_tree(repo.git, current.raw, entries)
        require_nothing_in_the_way(git, current.raw, files)
        staged, unmerged = staged_state(git, index_cache(repo, session), if_unmerged=current.tree)
        unmerged = [line for line in unmerged if line.partition("\t")[2] not in plan.whole]
        saved = (
            add_checkpoint(repo, session, "before discard", current) or load(repo, session).checkpoints[-1]
        )
        ignored = [path.rstrip("/") for path in read_status(git, "--ignored=matching").ignored]
        with rolled_back_on_failure(
            repo, record, git, "discard", current, files=files, head=current.parents[0]
        ):
            replace_files(
                git, current.raw, files, index=edit_tree(repo.git, staged, entries), unmerged=unmerged
            )
            follow_submodules(git.cwd, repo.checkout, going)
            keep_ignoring(repo, session, git, ignored)
        if record.reviewed:
            _take_out_of_review(repo, record, record.reviewed, plan, files)
        paths = [file.path for file in plan.files]
        log_event(repo, session, "discard", files=paths, saved_as=saved.n)
    return DiscardResult(session=session, discarded=True, files=paths, changes=plan.files, saved_as=saved.n)


def _take_out_of_review(
    repo: Repository, record: Record, reviewed: Snapshot, plan: DiscardPlan, raw: str
) -> None:
    """The human's own discard needs no new review, and `get --reviewed` must not bring the work back."""
    git, seen = repo.git, as_reviewed(repo, record, reviewed, plan.snapshot)
    tree = only_paths(
        git, merge_keeping_ours(git, plan.snapshot.tree, seen.tree, plan.tree), plan.tree, plan.whole
    )
    conflicts = sorted({*reviewed.conflicts, *seen.conflicts} - plan.whole)
    update = {"tree": tree, "raw": raw if tree == plan.tree else tree, "conflicts": conflicts}
    ts = {} if tree == plan.tree else {"ts": reviewed.ts}
    mark_reviewed(repo, record.id, plan.snapshot.model_copy(update=update | ts))
