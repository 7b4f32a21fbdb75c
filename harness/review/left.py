"""What is left of a session's work, once some of it has landed."""

import json
from contextlib import suppress

from harness.core.files import write_atomically
from harness.git.refs import current_branch, is_ancestor, resolve
from harness.git.trees import FileChange, tree_of
from harness.project.repository import Repository
from harness.review.baseline import landing_baseline, review_start
from harness.review.pending import unlanded_paths, with_staged
from harness.sessions.paths import left_cache
from harness.sessions.schema import Record, Snapshot
from harness.worktrees.readable import readable_files
from harness.worktrees.snapshots import capture, scratch_objects


def landing_tip(repo: Repository, record: Record, *, here: bool = False) -> str:
    """The branch that the session last landed on, or else its base. With `here`, the checkout's branch.

    It includes what a `get --no-commit` left staged.
    """
    git, branch = repo.git, current_branch(repo.git)
    names = [branch] if here and branch not in (None, record.branch) else []
    names += (landing.branch for landing in reversed(record.landings) if not landing.undone)
    for ref in filter(None, (*(f"refs/heads/{name}" for name in names), record.base.tracks, "HEAD")):
        if tip := resolve(git, ref):
            return with_staged(repo, [record], tip) if ref == f"refs/heads/{branch}" else tip
    return record.base.commit


def left_files(
    repo: Repository, record: Record, snapshot: Snapshot, tip: str | None = None
) -> list[FileChange] | None:
    """None unless some of the work has landed, and some has not."""
    if not (gets := [landing for landing in record.landings if not landing.undone]):
        return None
    git, tip = repo.git, tip or landing_tip(repo, record)
    start = landing_baseline(repo, record, snapshot, tip).tree
    if not unlanded_paths(repo, record, snapshot):
        return None
    # After a sync, what has landed is part of the fork.
    if start != tree_of(git, review_start(repo, record, snapshot)) or is_ancestor(git, gets[-1].commit, tip):
        return readable_files(repo, start, snapshot.tree) or None
    return None


def remembered_left(repo: Repository, record: Record, tree: str) -> list[FileChange] | None:
    """The same, for `list`, which knows the session's `tree`. It is worked out once for each state."""
    if all(landing.undone for landing in record.landings):
        return None
    cache = left_cache(repo, record.id)
    with scratch_objects(repo) as repo:
        tip = landing_tip(repo, record)
        key = [tree, record.base.commit, tip, *(f"{x.holder} {x.undone}" for x in record.landings)]
        with suppress(OSError, ValueError, TypeError):
            stored_key, stored = json.loads(cache.read_bytes())
            if stored_key == key:
                return [FileChange(**file) for file in stored] or None
        snapshot = capture(repo, record).snapshot
        files = left_files(repo, record, snapshot, tip)
    with suppress(OSError):
        stored = [file.model_dump() for file in files or ()]
        write_atomically(cache, json.dumps([[snapshot.tree, *key[1:]], stored]), durable=False)
    return files
