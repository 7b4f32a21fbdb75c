"""Merge the base's new commits into a session, so that its agent can resolve a conflict at home."""

from harness.errors import InputError
from harness.git.merging import merge_trees
from harness.git.refs import current_branch, is_ancestor, resolve, set_refs
from harness.git.runner import Git
from harness.git.trees import changes, edit_tree, tree_of
from harness.model import Model
from harness.review.commits import user_commit
from harness.review.measure import landing_origin
from harness.review.rewriting import at_rest, require_room
from harness.review.unresolved import require_resolved, unresolved_error
from harness.sessions.checkpoints import add_checkpoint
from harness.sessions.layout import replace_files, set_merge_state
from harness.sessions.log import log_event
from harness.sessions.records import editing
from harness.sessions.repository import Repository
from harness.sessions.schema import Record, Snapshot
from harness.sessions.snapshots import capture, ref_name


class SyncResult(Model):
    session: str
    synced: bool
    """False if the session already had every commit."""
    source: str
    commit: str
    files: list[str] = []


def sync_session(repo: Repository, session: str, source: str | None = None) -> SyncResult:
    """Conflicts stay in the session's worktree, as a merge in progress, and raise."""
    with at_rest(repo, session, "sync") as (record, git):
        name, tip = _incoming(repo, record, source)
        captured = capture(repo, record)
        snapshot = captured.whole(session)
        require_resolved(repo, record, captured)
        if any(is_ancestor(repo.git, tip, parent) for parent in snapshot.parents):
            return SyncResult(session=session, synced=False, source=name, commit=tip)

        # The same merge as a get would make, so that work which has landed does not conflict with itself.
        origin = landing_origin(repo, record, snapshot, tip)
        labels = (f"harness/{session}/session", f"harness/{session}/base")
        merge = merge_trees(repo.git, origin.tree, snapshot.tree, tip, labels=labels)
        arriving = {path: new for path, _, new in changes(repo.git, snapshot.tree, merge.tree)}
        files = edit_tree(repo.git, snapshot.raw, arriving)
        require_room(git, snapshot.raw, files)

        message = f"Merge {name} into {record.branch}"
        head = own = _commit_everything(repo.git, snapshot)
        if not merge.conflicts:
            forward = is_ancestor(repo.git, own, tip) and merge.tree == tree_of(repo.git, tip)
            head = tip if forward else user_commit(repo.git, merge.tree, [own, tip], f"{message}\n")
        add_checkpoint(repo, session, "before sync", snapshot)
        with editing(repo, session) as stored:
            stored.sync_conflicts = sorted({*stored.sync_conflicts, *merge.conflicts})
        replace_files(git, snapshot.raw, files, index=merge.tree, unmerged=merge.stages)
        git.run("update-ref", "-m", "gz-ia sync", "HEAD", head, snapshot.parents[0])
        set_merge_state(git, [tip] if merge.conflicts else [], message)
        set_refs(repo.git, {ref_name(session, "base"): tip})
        with editing(repo, session) as stored:
            stored.base.commit = tip
        log_event(repo, session, "sync", source=name, commit=tip, conflicts=list(merge.conflicts))
    if merge.conflicts:
        heading = f"merging {name} left conflicts in the worktree of session {session}:"
        raise unresolved_error(session, heading, list(merge.conflicts))
    return SyncResult(session=session, synced=True, source=name, commit=tip, files=list(arriving))


def _incoming(repo: Repository, record: Record, source: str | None) -> tuple[str, str]:
    """A session with no base branch follows the human's checkout, where its work would land."""
    if source:
        name, tip = source, resolve(repo.git, f"refs/heads/{source}") or resolve(repo.git, source)
    elif record.base.tracks:
        name, tip = record.base.ref or "", resolve(repo.git, record.base.tracks)
    else:
        name, tip = current_branch(repo.git) or "HEAD", resolve(repo.git, "HEAD")
    if tip is None:
        raise InputError(
            "unknown_base",
            f"{name} does not exist",
            f"name a branch: gz-ia session sync {record.id} --from BRANCH",
        )
    return name, tip


def _commit_everything(git: Git, snapshot: Snapshot) -> str:
    """With its work committed, the agent can `git merge --abort` and lose nothing."""
    head, *merging = snapshot.parents
    if not merging and tree_of(git, head) == snapshot.tree:
        return head
    return user_commit(git, snapshot.tree, snapshot.parents, "Save the work in progress before a sync\n")
