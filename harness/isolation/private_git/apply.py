"""Repeat on the host what the agent did to the sandbox's git directory. Every step can be run twice."""

import itertools
import os
import shutil
from datetime import datetime

from harness.core.files import write_atomically
from harness.git.refs import list_refs, renamed_to, resolve, set_refs
from harness.git.runner import Git, join_nul
from harness.git.trees import internal_commit, temporary_index, tree_of
from harness.isolation.private_git.export import (
    MERGE_FILES,
    MERGE_REFS,
    SERIES_FOLDERS,
    GitState,
    entries_by_path,
)
from harness.isolation.private_git.state import ImportState
from harness.project.repository import Repository
from harness.sessions.paths import ref_name
from harness.sessions.schema import Record
from harness.worktrees.locate import open_worktree

_REASON = ("-m", "gz-ia: from the sandbox")


def kept_refs(session: str) -> str:
    return ref_name(session, "sandbox")


def apply_state(repo: Repository, record: Record, progress: ImportState, new: GitState) -> None:
    """Bring the host from `progress.synced` to `new`, or use a rescue branch if someone else moved it."""
    old, own = progress.synced, f"refs/heads/{record.branch}"
    if new.stashed() != old.stashed():
        _keep_stash(repo.git, record.id, new.stashed())
    moved = _position(new, own) != _position(old, own)
    if not progress.rescue and (not moved or _move(repo, record, old, new)):
        git = open_worktree(repo, record)
        _update_index(git, old.index, new.index)
        _update_files(git, old.files, new.files)
    elif moved and new.commit:
        if not progress.rescue or resolve(repo.git, progress.rescue) not in (old.commit, new.commit):
            progress.rescue = rescue_branch(repo.git, record, new.commit)
        set_refs(repo.git, {progress.rescue: new.commit})


def rescue_branch(git: Git, record: Record, commit: str) -> str:
    """A name for `commit` beside the session's branch. No session's id has a dot."""
    stem = f"refs/heads/{record.branch}.sandbox"
    taken = list_refs(git, f"{stem}*")
    names = (f"{stem}{n if n > 1 else ''}" for n in itertools.count(1))
    return next(name for name in names if taken.get(name, commit) == commit)


def _keep_stash(git: Git, session: str, commits: list[str]) -> None:
    """The sandbox has a stash of its own, which must not mix with the human's."""
    prefix = f"{kept_refs(session)}/stash/"
    set_refs(git, dict.fromkeys(list_refs(git, prefix)) | {prefix + oid: oid for oid in commits})


def _update_index(git: Git, old: list[str], new: list[str]) -> None:
    """Change only the paths that differ, so that whatever the human staged meanwhile stays."""
    changed = entries_by_path(sorted(set(old) ^ set(new)))
    if not changed:
        return
    entries = [entry for entry in new if entry.partition("\t")[2] in changed]
    removals = [f"0 {found[0].split(' ')[2]}\t{path}" for path, found in changed.items()]
    git.run("update-index", "-z", "--index-info", stdin=join_nul([*removals, *(e[2:] for e in entries)]))
    if sparse := [entry.partition("\t")[2] for entry in entries if entry.startswith("S")]:
        git.run("update-index", "-z", "--skip-worktree", "--stdin", stdin=join_nul(sparse))


def commit_staged(git: Git, state: GitState, parent: str) -> str:
    """`parent`, or a commit on top of it if the state has anything staged."""
    with temporary_index(git) as (scratch, _):
        resolved = [entry[2:] for entry in state.index if not entry.startswith("M")]
        scratch.run("update-index", "-z", "--index-info", stdin=join_nul(resolved))
        tree = scratch.text("write-tree")
    if tree == tree_of(git, parent):
        return parent
    return internal_commit(git, tree, parent, message="Staged in the sandbox")


def _position(state: GitState, own: str) -> tuple[str | None, str | None]:
    """The session's branch, and HEAD. On the host, an agent that leaves its branch gets a detached HEAD."""
    return state.branches.get(own), own if state.head == own else state.commit


def _move(repo: Repository, record: Record, old: GitState, new: GitState) -> bool:
    """Move the branch and HEAD. False if someone else has moved what the agent built on."""
    own = f"refs/heads/{record.branch}"
    (old_tip, old_head), (tip, head) = _position(old, own), _position(new, own)
    current = resolve(repo.git, own)
    since = datetime.fromisoformat(record.created).timestamp()
    if not current and (renamed := renamed_to(repo.git, own, since)):  # by the human, during the run
        old_head, head = (renamed if at == own else at for at in (old_head, head))
        own, current = renamed, resolve(repo.git, renamed)
    if current not in (old_tip, tip):
        return False
    if tip and tip != current:
        repo.git.run("update-ref", *_REASON, own, tip, current or "")
    if head and head != old_head:
        git = open_worktree(repo, record)
        at = own if git.maybe("symbolic-ref", "--quiet", "HEAD") == own else resolve(git, "HEAD")
        if at not in (old_head, head):
            return False
        git.run(*(("symbolic-ref",) if head == own else ("update-ref", "--no-deref")), *_REASON, "HEAD", head)
    return True


def _update_files(git: Git, old: dict[str, str], new: dict[str, str]) -> None:
    assert git.git_dir
    for name in {name for name, _ in old.items() ^ new.items()}:
        folder = name.partition("/")[0]
        if folder in SERIES_FOLDERS:
            # A rebase can hold commands, so it is never copied to the host, whose own is now out of date.
            shutil.rmtree(git.git_dir / folder, ignore_errors=True)
        elif name in MERGE_REFS:
            set_refs(git, {name: next(iter(new.get(name, "").split()), None)})
        elif name in MERGE_FILES and name in new:
            write_atomically(git.git_dir / name, os.fsencode(new[name]))
        else:
            (git.git_dir / name).unlink(missing_ok=True)
