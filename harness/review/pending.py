"""What of a session's work the checkout has not received yet."""

from collections.abc import Iterable

from harness.git.merging import merge_trees
from harness.git.refs import current_branch, resolve
from harness.git.trees import Entry, changes, edit_tree
from harness.git.workfiles import working_entries
from harness.review.measure import landing_origin
from harness.review.receipts import contained_paths, landed_paths
from harness.sessions.repository import Repository
from harness.sessions.schema import Record, Snapshot
from harness.sessions.snapshots import scratch_objects


def with_staged(repo: Repository, records: Iterable[Record], head: str) -> str | None:
    """HEAD's tree with what `get --no-commit` brought and the human has neither committed nor dropped.

    None if there is no such work.
    """
    git = repo.git
    waiting: dict[str, Entry | None] = {}
    for landing in (x for record in records for x in record.landings if x.kind == "staged" and not x.undone):
        uncommitted = set(landing.files) - set(landed_paths(repo, landing, head))
        known = {
            path: new for path, _, new in changes(git, landing.before, landing.commit) if path in uncommitted
        }
        if known:
            working = working_entries(git, known, store=True)
            present = contained_paths(repo, landing, edit_tree(git, head, working))
            waiting |= {path: working[path] for path in present if path in working}
    return edit_tree(git, head, waiting) if waiting else None


def unlanded_paths(
    repo: Repository, record: Record, snapshot: Snapshot, *, staged_counts: bool = True
) -> list[str]:
    """Empty if the checkout, the session's base or a branch that it was got into has all of the work."""
    branches = (f"refs/heads/{landing.branch}" for landing in reversed(record.landings))
    missing: list[str] | None = None
    # Someone who has checked the session out, to try it, has not got it.
    here = "HEAD" if current_branch(repo.git) not in (None, record.branch) else None
    for ref in dict.fromkeys(filter(None, (here, record.base.tracks, *branches))):
        if head := resolve(repo.git, ref):
            files = with_staged(repo, [record], head) if ref == "HEAD" and staged_counts else None
            origin = landing_origin(repo, record, snapshot, head, files)
            merge = merge_trees(repo.git, origin.tree, files or head, snapshot.tree)
            paths = {
                *merge.conflicts,
                *(change.path for change in changes(repo.git, files or head, merge.tree)),
            }
            if not paths:
                return []
            missing = missing or sorted(paths)
    return missing or [change.path for change in changes(repo.git, snapshot.fork, snapshot.tree)]


def is_landed(repo: Repository, record: Record, tree: str) -> bool:
    """Whether the latest get took all of `tree`, and its branch or the checkout still has that."""
    last = record.landings[-1] if record.landings else None
    if not last or last.taken != tree:
        return False
    with scratch_objects(repo) as repo:
        return not unlanded_paths(repo, record, last.snapshot)
