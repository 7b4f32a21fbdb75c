"""Make a sync or a rewind all or nothing: what the session held is written down before any file changes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from harness.core.errors import HarnessError, listing
from harness.core.files import locked, write_atomically
from harness.core.model import Model
from harness.git.refs import current_branch, resolve, set_refs
from harness.git.runner import Git
from harness.git.submodules import follow_submodules
from harness.git.trees import changes, edit_tree, internal_commit
from harness.git.workfiles import working_entries
from harness.project.repository import Repository
from harness.review.transaction import is_edited
from harness.sessions.paths import index_cache, ref_name, rewrite_journal, work_lock
from harness.sessions.schema import Base, Record, Snapshot
from harness.worktrees.base import set_base
from harness.worktrees.index import staged_state
from harness.worktrees.locate import open_worktree
from harness.worktrees.snapshots import snapshot_commit
from harness.worktrees.switch import replace_files, set_merge_state


class Rewrite(Model):
    action: str
    before: Snapshot
    staged: str
    unmerged: list[str]
    base: Base
    files: str
    head: str
    """The tree and the commit that the session is moving to."""


@contextmanager
def rolled_back_on_failure(
    repo: Repository, record: Record, git: Git, action: str, before: Snapshot, *, files: str, head: str
) -> Iterator[None]:
    """The caller holds the session's work lock. After a crash, the next command does the rolling back."""
    staged, unmerged = staged_state(git, index_cache(repo, record.id), if_unmerged=before.tree)
    kept = internal_commit(
        repo.git, files, snapshot_commit(repo.git, before, staged), head, record.base.commit
    )
    set_refs(repo.git, {ref_name(record.id, "rewrite"): kept})
    rewrite = Rewrite(
        action=action,
        before=before,
        staged=staged,
        unmerged=unmerged,
        base=record.base,
        files=files,
        head=head,
    )
    write_atomically(rewrite_journal(repo, record.id), json.dumps(rewrite.model_dump()))
    try:
        yield
    except BaseException:
        with suppress(HarnessError, OSError):
            _roll_back(repo, record, git, rewrite)
        raise
    rewrite_journal(repo, record.id).unlink()


def recover_rewrite(repo: Repository, record: Record) -> list[str]:
    """Roll back an interrupted sync or rewind, and say what was done. One that still runs is left alone."""
    with suppress(BlockingIOError, FileNotFoundError), locked(work_lock(repo, record.id), wait=False) as lock:
        rewrite = Rewrite(**json.loads(rewrite_journal(repo, record.id).read_bytes()))
        what = f"the interrupted {rewrite.action} of session {record.id}"
        git = replace(open_worktree(repo, record), lock=lock)
        assert git.git_dir
        heads = (rewrite.before.parents[0], rewrite.head)
        if current_branch(git) != record.branch or resolve(git, "HEAD") not in heads:
            rewrite_journal(repo, record.id).unlink()
            return [f"gave up {what}, which has moved on; to go back: gz-ia session checkpoints {record.id}"]
        # Our git processes inherit the work lock, so the one that left these lock files has ended.
        for stale in (
            git.git_dir / "index",
            git.git_dir / "HEAD",
            repo.common_dir / "refs/heads" / record.branch,
        ):
            with suppress(FileNotFoundError, NotADirectoryError):
                stale.with_name(f"{stale.name}.lock").unlink()
        try:
            edited = _roll_back(repo, record, git, rewrite)
        except HarnessError as error:
            return [f"could not roll back {what}: {error.with_hints}"]
        notes = [listing("these were edited since, and are left as they are:", edited)] if edited else []
        return [f"rolled back {what}", *notes]
    return []


def _roll_back(repo: Repository, record: Record, git: Git, rewrite: Rewrite) -> list[str]:
    """Returns the files that were edited since, which are left alone."""
    before = rewrite.before
    moving = changes(git, before.raw, rewrite.files)
    found = working_entries(git, {path: old or new for path, old, new in moving}, store=True)
    edited = {
        path: found[path]
        for path, old, new in moving
        # An earlier attempt to roll back may have been cut short too.
        if is_edited(git, path, found[path], old) and is_edited(git, path, found[path], new)
    }
    git.run("update-ref", "-m", f"gz-ia {rewrite.action}: rolled back", "HEAD", before.parents[0])
    current, wanted = (edit_tree(git, before.raw, entries) for entries in (found, edited))
    replace_files(git, current, wanted, index=rewrite.staged, unmerged=rewrite.unmerged)
    set_merge_state(git, before.parents[1:])
    set_base(repo, record.id, rewrite.base)
    follow_submodules(git.cwd, repo.checkout, changes(git, rewrite.files, before.raw))
    rewrite_journal(repo, record.id).unlink()
    return list(edited)
