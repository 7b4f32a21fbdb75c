"""Merge the base's new commits into a session, so that its agent can resolve conflicts in its worktree."""

from harness.core.model import Model
from harness.git.merging import merge_trees
from harness.git.refs import is_ancestor, resolve, set_refs
from harness.git.runner import Git
from harness.git.submodules import follow_submodules
from harness.git.trees import changes, edit_tree, tree_of
from harness.project.repository import Repository
from harness.review.baseline import Baseline, landing_baseline
from harness.review.commits import user_commit
from harness.review.preconditions import (
    lock_idle_session,
    require_resolved,
    unresolved_error,
)
from harness.review.read import commits_since
from harness.review.rollback import rolled_back_on_failure
from harness.review.stack import Stacked, left_out_warnings, stack_on
from harness.review.without_edits import replay_commits
from harness.sessions.log import log_event
from harness.sessions.paths import ref_name
from harness.sessions.records import editing
from harness.sessions.schema import Record, Snapshot
from harness.worktrees.base import current_base, find_base, set_base
from harness.worktrees.human_edits import carry_edits, edits_beneath
from harness.worktrees.inherited import inherited_refs
from harness.worktrees.pull_head import fetch_head, followed_pull, require_pull_in
from harness.worktrees.snapshots import add_checkpoint, capture
from harness.worktrees.switch import replace_files, require_nothing_in_the_way, set_merge_state


class SyncResult(Model):
    session: str
    synced: bool
    """False if the session already had every commit."""
    source: str
    commit: str
    files: list[str] = []
    warnings: list[str] = []


def sync_session(
    repo: Repository, session: str, onto: str | None = None, *, again: bool = False
) -> SyncResult:
    """Conflicts stay in the session's worktree, and raise. `onto` becomes its base, with no parent."""
    with lock_idle_session(repo, session, "sync") as (record, git):
        if (pull := followed_pull(record)) and not onto:
            set_refs(repo.git, {ref_name(session, "pull"): fetch_head(repo.git, pull)})
        base = find_base(repo, onto) if onto else current_base(repo, record)
        name, committed, warnings = base.ref or "HEAD", base.commit, list[str]()
        captured = capture(repo, record)
        snapshot = captured.whole(session)
        require_resolved(repo, record, captured)
        if pull and onto:
            require_pull_in(repo.git, record, snapshot.fork, base)
        if edits := edits_beneath(repo.git, record, snapshot.fork):
            carried, warnings = carry_edits(repo.git, edits, committed)
            base.commit = carried or committed
        stack = Stacked(base.commit, [], [], [])
        if record.parent and not onto:
            stack = stack_on(repo, record, base.commit)
            name = record.parent if stack.inherited else name
        elif onto:
            warnings += left_out_warnings(repo, record, snapshot.fork, base.commit)
        edit_commits = [*stack.human_edits, *([base.commit] if base.commit != committed else [])]
        tip = base.commit = stack.commit
        warnings += stack.warnings
        # The same merge as a get would make, so that work which has landed does not conflict with itself.
        baseline = landing_baseline(repo, record, snapshot, tip, again=again)
        pushed = resolve(repo.git, ref_name(session, "pushed")) if pull and not onto else None
        if pull and pushed and pull.pushed_from == baseline.fork and is_ancestor(repo.git, pushed, tip):
            baseline = baseline._replace(tree=pushed)  # nor must work that was pushed
        if baseline.fork == tip:
            set_base(repo, session, base)
            _note_stack(repo, session, stack, leaves=bool(onto))
            return SyncResult(session=session, synced=False, source=name, commit=committed, warnings=warnings)
        labels = (ref_name(session, "session"), ref_name(session, "incoming"))
        merge = merge_trees(repo.git, baseline.tree, snapshot.tree, tip, labels=labels)
        arriving = changes(repo.git, snapshot.tree, merge.tree)
        files = edit_tree(repo.git, snapshot.raw, {path: new for path, _, new in arriving})
        require_nothing_in_the_way(git, snapshot.raw, files)

        # If the base has dropped commits that the session holds, a merge would keep them in its history.
        # The work then starts afresh from the base, and its old commits stay in the checkpoint.
        own = _commit_everything(repo.git, snapshot) if is_ancestor(repo.git, baseline.fork, tip) else None
        message = f"Merge {name} into {record.branch}" if own else f"Move the work of {session} onto {name}"
        if merge.conflicts:
            head = own or tip
        elif merge.tree == tree_of(repo.git, tip) and (not own or is_ancestor(repo.git, own, tip)):
            head = tip
        elif record.inherited and not own:
            head = _restack(repo, record, snapshot, baseline, tip, merge.tree, message)
        else:
            head = user_commit(repo.git, merge.tree, [own, tip] if own else [tip], f"{message}\n")
        add_checkpoint(repo, session, "before sync", snapshot)
        with rolled_back_on_failure(repo, record, git, "sync", snapshot, files=files, head=head):
            with editing(repo, session) as stored:
                stored.sync_conflicts = sorted({*stored.sync_conflicts, *merge.conflicts})
                stored.human_edits = list(dict.fromkeys([*stored.human_edits, *edit_commits]))
                if stored.pull and stored.pull.trusted and pull and not onto and tip != pushed:
                    stored.pull.trusted = False
                    warnings.append(
                        "the pull request has new commits, so nothing runs until you trust it again"
                    )
            replace_files(git, snapshot.raw, files, index=merge.tree, unmerged=merge.stages)
            git.run("update-ref", "-m", "gz-ia sync", "HEAD", head, snapshot.parents[0])
            set_merge_state(git, [tip] if merge.conflicts and own else [], message)
            set_base(repo, session, base)
            _note_stack(repo, session, stack, leaves=bool(onto))
            follow_submodules(git.cwd, repo.checkout, arriving)
        log_event(repo, session, "sync", source=name, commit=committed, conflicts=list(merge.conflicts))
    if merge.conflicts:
        heading = f"merging {name} left conflicts in the worktree of session {session}:"
        error = unresolved_error(session, heading, list(merge.conflicts))
        error.message = "\n".join([error.message, *warnings])
        raise error
    paths = [change.path for change in arriving]
    return SyncResult(
        session=session, synced=True, source=name, commit=committed, files=paths, warnings=warnings
    )


def _note_stack(repo: Repository, session: str, stack: Stacked, *, leaves: bool) -> None:
    if stack.inherited:
        set_refs(repo.git, inherited_refs(session, stack.inherited))
    with editing(repo, session) as record:
        again = {work.commit for work in stack.inherited}
        record.inherited = [work for work in record.inherited if work.commit not in again] + stack.inherited
        record.parent = None if leaves else record.parent


def _restack(
    repo: Repository,
    record: Record,
    snapshot: Snapshot,
    baseline: Baseline,
    tip: str,
    tree: str,
    message: str,
) -> str:
    """A child moves whenever its parent does, so its commits move with it."""
    got = [landing.snapshot.parents[0] for landing in record.landings if not landing.undone]
    commits = [commit.sha for commit in commits_since(repo, snapshot, baseline.fork, *got)]
    head = replay_commits(repo, commits, baseline.tree, tip)
    return head if tree_of(repo.git, head) == tree else user_commit(repo.git, tree, [head], f"{message}\n")


def _commit_everything(git: Git, snapshot: Snapshot) -> str:
    """With its work committed, the agent can `git merge --abort` and lose nothing."""
    head, *merging = snapshot.parents
    if not merging and tree_of(git, head) == snapshot.tree:
        return head
    return user_commit(git, snapshot.tree, snapshot.parents, "Save the work in progress before a sync\n")
