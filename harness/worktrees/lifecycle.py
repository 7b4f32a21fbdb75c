"""Rename a removed session, roll back a half-made one, and delete all that is stored of one."""

import itertools
from pathlib import Path

from harness.core.files import delete_folder, locked
from harness.git.refs import list_refs, set_refs
from harness.project.repository import Repository
from harness.sessions.paths import (
    all_ids,
    log_path,
    record_path,
    ref_name,
    ref_prefix,
    worktree_path,
    worktrees_lock,
)
from harness.sessions.records import editing, load, load_all, save
from harness.sessions.schema import Record
from harness.worktrees.folders import delete_worktree, repair_admin_dirs
from harness.worktrees.locate import find_admin_dir


def rename_removed(repo: Repository, session: str) -> str:
    taken = set(all_ids(repo))
    new = next(name for n in itertools.count(1) if (name := f"old{n}-{session}"[:64]) not in taken)
    record = load(repo, session)
    record.id = new
    if record.branch.endswith(session):  # otherwise the human chose it
        record.branch = record.branch.removesuffix(session) + new
    if record.base.tracks == ref_name(session, "pull"):
        record.base.tracks = ref_name(new, "pull")
    record.worktree = str(Path(record.worktree).with_name(new))
    # Agents file their conversations by folder, and the folder is about to be someone else's.
    record.conversations, record.driver_memory, record.placement = {}, {}, None
    # Copy, then delete: a crash in between leaves two whole sessions.
    refs = list_refs(repo.git, ref_prefix(session))
    set_refs(
        repo.git, {ref.replace(ref_prefix(session), ref_prefix(new), 1): oid for ref, oid in refs.items()}
    )
    save(repo, record)
    for source, target in (
        (log_path(repo, session), log_path(repo, new)),
        (repo.private(session), repo.private(new)),
    ):
        if source.exists():
            source.replace(target)
    _tell_children(repo, session, new)
    delete_stored_session(repo, session)
    return new


def _tell_children(repo: Repository, old: str, new: str) -> None:
    for other in load_all(repo)[0]:
        if other.parent or other.inherited:
            with editing(repo, other.id) as child:
                child.parent = new if child.parent == old else child.parent
                if child.base.tracks == ref_name(old, "pull"):
                    child.base.tracks = ref_name(new, "pull")
                for work in child.inherited:
                    work.session = new if work.session == old else work.session


def roll_back_creation(repo: Repository, record: Record) -> None:
    """Undo a `new` or `restore` that did not finish. Nobody has worked in the worktree yet."""
    admin = find_admin_dir(repo, record)
    path = worktree_path(repo, record)
    # Creation starts only where nothing is, so the folder is ours if git got as far as registering it.
    delete_worktree(repo, path if admin else None, admin)
    _remove_if_empty(path)
    delete_branch(repo, record.branch, record.removal.branch if record.removal else record.base.commit)
    if record.removal:
        with editing(repo, record.id) as stored:
            stored.state = "removed"
    elif record.queue:  # it goes back into the queue
        with editing(repo, record.id) as stored:
            assert stored.queue
            stored.state, stored.queue.made, stored.port = stored.state_once_made, False, 0
    else:
        delete_stored_session(repo, record.id)


def _remove_if_empty(path: Path) -> None:
    if path.is_dir() and not path.is_symlink() and not any(path.iterdir()):
        path.rmdir()


def delete_branch(repo: Repository, branch: str, expected: str | None) -> None:
    """Delete the branch, unless it has moved from `expected` or someone has it checked out."""
    ref = f"refs/heads/{branch}"
    with locked(worktrees_lock(repo)):
        repair_admin_dirs(repo)
        in_use = f"branch {ref}" in repo.git.fields("worktree", "list", "--porcelain", "-z")
        if expected and not in_use and list_refs(repo.git, ref).get(ref) == expected:
            repo.git.with_settings("core.packedRefsTimeout=10000").run("update-ref", "-d", ref, expected)


def delete_stored_session(repo: Repository, session: str) -> None:
    """Delete all that is stored. The record goes last, so that a crash leaves nothing unowned."""
    if refs := list_refs(repo.git, ref_prefix(session)):
        set_refs(repo.git, dict.fromkeys(refs))
    log_path(repo, session).unlink(missing_ok=True)
    record_path(repo, session).unlink(missing_ok=True)
    delete_folder(repo.private(session))
