"""Set up the sandbox's git directory, import from it during the run, and clear it at the end."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.core.errors import HarnessError
from harness.git.refs import list_refs, resolve, set_refs
from harness.git.runner import Git
from harness.isolation.leaks.report import Leak
from harness.isolation.private_git.apply import apply_state, commit_staged, kept_refs, rescue_branch
from harness.isolation.private_git.build import build_git_dir, empty_git_dir
from harness.isolation.private_git.export import MERGE_FILES, GitState, read_state
from harness.isolation.private_git.receive import import_lfs_objects, receive
from harness.isolation.private_git.state import (
    ImportState,
    delete_import_state,
    load_import_state,
    mark_strict,
    save_import_state,
)
from harness.project.repository import Repository
from harness.sessions.paths import sandbox_git_dir
from harness.sessions.schema import Record

_RETRIES = (0.2, 1.0)  # seconds; another git may hold a lock


def prepare_git_dir(repo: Repository, record: Record, git: Git, *, strict: bool) -> None:
    """Build the git directory for a run. `git` is the worktree's."""
    assert git.git_dir
    state = read_state(git, git.git_dir)
    kept = list_refs(repo.git, f"{kept_refs(record.id)}/stash/").values()
    if last := load_import_state(repo, record.id):
        state.stash = [line for line in last.synced.stash if line.partition(" ")[0] in kept]
        if last.synced.commit == state.commit:
            state.files = _series_files(last.synced) | state.files
    # An import deletes the ref of any stash entry that the sandbox lacks, so give it all of them.
    state.stash += [f"{oid} From an earlier run" for oid in kept if oid not in state.stashed()]
    borrowed = build_git_dir(repo, record.id, git, state, strict=strict)
    mark_strict(repo, record.id, strict)
    _pin(repo.git, record.id, borrowed, state.commit)
    base = resolve(repo.git, record.base.tracks) if record.base.tracks else None
    known, admin = sorted(state.commits()), f"worktrees/{git.git_dir.name}"
    save_import_state(repo, record.id, ImportState(state, known, base, admin, handed_stash=state.stashed()))


def change_stamps(repo: Repository, record: Record, admin: Path) -> list[tuple[int, int, int] | None]:
    """These change whenever there may be something to import. It opens no file."""
    names = ["packed-refs", f"refs/heads/{record.branch}", "logs/refs/stash"]
    names += [f"worktrees/{admin.name}/{name}" for name in ("HEAD", "index", *MERGE_FILES)]
    paths = [admin.parent, *(sandbox_git_dir(repo, record.id) / name for name in names)]
    if record.base.tracks:
        paths += [repo.common_dir / name for name in (record.base.tracks, "packed-refs", "reftable")]
    return [_stamp(path) for path in paths]


def import_changes(repo: Repository, record: Record, progress: ImportState) -> None:
    """Import the agent's commits and index, and show it the base branch's new commits."""
    _apply_pending(repo, record, progress)
    base, follow = progress.base, []
    if record.base.tracks and base and (tip := resolve(repo.git, record.base.tracks)) and tip != base:
        repo.git.run("update-ref", _pin_ref(record.id), tip)
        base, follow = tip, [record.base.tracks, tip, base]
    last, own = progress.synced, f"refs/heads/{record.branch}"
    known = [*progress.known, *filter(None, (base, last.commit))]
    state = receive(repo, record.id, progress, known, follow)
    if own in last.branches:  # a branch that the agent deleted stays as it was
        state.branches.setdefault(own, last.branches[own])
    if (state, base) != (last, progress.base):
        progress.pending, progress.base = state, base
        save_import_state(repo, record.id, progress)
        _apply_pending(repo, record, progress)


def finish_import(repo: Repository, record: Record) -> list[Leak]:
    """The last import, once the agent is dead. If it fails, everything stays for another try."""
    target = sandbox_git_dir(repo, record.id)
    try:
        progress = load_import_state(repo, record.id)
        if not progress or not progress.active:
            return []
        _import_with_retries(repo, record, progress)
        import_lfs_objects(repo, target)
        leaks = [*_keep_other_commits(repo, record, progress), *_left_unfinished(record, progress)]
        progress.active, progress.synced = False, replace(progress.synced, index=[], branches={})
        save_import_state(repo, record.id, progress)
    except (HarnessError, OSError) as error:
        message = (
            f"the sandbox's latest commits may be missing from {record.branch}: {error}. The worktree's "
            f"files are intact, the commits are still in {target}, and the next run tries again"
        )
        return [Leak("import_failed", message, (str(target),))]
    with suppress(HarnessError, OSError):  # the next run tidies up too
        set_refs(repo.git, {_pin_ref(record.id): None})
        empty_git_dir(target)
        (repo.common_dir / progress.admin / "modules").rmdir()  # if the run added no submodule
    return leaks


def abandon_import(repo: Repository, record: Record) -> Leak:
    """Give up on importing, and keep the git directory out of the next run's way."""
    target = sandbox_git_dir(repo, record.id)
    kept = target.with_name(f"git.{os.urandom(3).hex()}")
    if target.exists():
        target.rename(kept)
    delete_import_state(repo, record.id)
    message = f"the commits of an earlier sandboxed run could not be imported, and are kept in {kept}"
    return Leak("import_failed", message, (str(kept),))


def _import_with_retries(repo: Repository, record: Record, progress: ImportState) -> None:
    for pause in _RETRIES:
        try:
            return import_changes(repo, record, progress)
        except HarnessError:
            time.sleep(pause)
    return import_changes(repo, record, progress)


def _apply_pending(repo: Repository, record: Record, progress: ImportState) -> None:
    if progress.pending:
        apply_state(repo, record, progress, progress.pending)
        progress.synced, progress.pending = progress.pending, None
        save_import_state(repo, record.id, progress)


def _keep_other_commits(repo: Repository, record: Record, progress: ImportState) -> list[Leak]:
    """Give a branch to whatever the agent committed that the session's branch did not get."""
    git, state, leaks = repo.git, progress.synced, []
    if progress.rescue and state.commit:
        tip = commit_staged(git, state, state.commit)
        ref = (
            progress.rescue
            if resolve(git, progress.rescue) == state.commit
            else rescue_branch(git, record, tip)
        )
        set_refs(git, {ref: tip})
        message = (
            f"{record.branch} was moved during the run, so the agent's later commits are on "
            f"{ref.removeprefix('refs/heads/')}. The worktree's files hold the work of both"
        )
        leaks.append(Leak("commits_kept", message))
    for name, commit in state.branches.items():
        if commit in (*progress.known, progress.base):
            continue
        if git.text("rev-list", "-1", commit, "--not", "--branches", "--remotes", "--tags"):
            ref = rescue_branch(git, record, commit)
            set_refs(git, {ref: commit})
            was, now = (text.removeprefix("refs/heads/") for text in (name, ref))
            message = f"the agent committed on {was} in the sandbox; those commits are on {now}"
            leaks.append(Leak("commits_kept", message))
    return leaks


def _left_unfinished(record: Record, progress: ImportState) -> list[Leak]:
    state, messages = progress.synced, []
    if _series_files(state):
        messages.append(
            "the agent stopped in the middle of a rebase or another series of commits; only a sandboxed run "
            f"can go on with it: gz-ia session resume {record.id} --sandbox repo"
        )
    for oid in state.stashed():
        if oid not in progress.handed_stash:
            messages.append(f"the agent left work in the sandbox's own stash: git stash apply {oid[:12]}")
    return [Leak("commits_kept", message) for message in messages]


def _series_files(state: GitState) -> dict[str, str]:
    return {name: text for name, text in state.files.items() if name not in MERGE_FILES}


def _pin_ref(session: str) -> str:
    return f"{kept_refs(session)}/borrowed"


def _pin(git: Git, session: str, commits: set[str], head: str | None) -> None:
    """Keep the human's `gc` from deleting what the sandbox borrows.

    One commit has them all as parents. It goes in a reflog, where `git log --all` does not show it.
    """
    tree = git.text("hash-object", "-w", "-t", "tree", "--stdin")
    who = "gz-ia <gz-ia@localhost> 1 +0000"
    lines = [
        f"tree {tree}",
        *(f"parent {oid}" for oid in sorted(commits)),
        f"author {who}",
        f"committer {who}",
    ]
    text = "\n".join([*lines, "", "Borrowed by a sandbox", ""])
    everything = git.text("hash-object", "-w", "-t", "commit", "--stdin", stdin=text.encode())
    for oid in filter(None, (everything, head)):
        git.run("update-ref", "--create-reflog", _pin_ref(session), oid)


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        found = path.lstat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns
