"""Move the human's files, index and branch together, or not at all.

The intent is written first. Until the branch has moved, a failure or a crash is rolled back from links to
the old files, which needs no free space and no filter. After that, the next command finishes the job.
"""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from harness.core.errors import HarnessError, listing
from harness.core.files import delete_folder, locked, write_atomically
from harness.core.model import Model
from harness.git.index_copy import copy_index
from harness.git.refs import current_branch, is_ancestor, resolve
from harness.git.runner import Git
from harness.git.trees import GITLINK, Change, Entry, changes, read_blob, set_entries
from harness.git.workfiles import index_entries, is_file, obstacles, switch_files, working_entries
from harness.project.repository import Repository
from harness.sessions.log import log_event
from harness.sessions.paths import landing_journal, landing_lock
from harness.sessions.records import editing
from harness.sessions.schema import Landing
from harness.worktrees.snapshots import with_reasons

# We hold git's own index lock throughout. We write this in it, to recognise it after a crash.
_LOCK_MARK = b"held by gz-ia; if it is not running, any `gz-ia session` command releases this\n"
_PHASES = ("prepared", "writing", "applied")


class Move(Model):
    action: Literal["get", "undo"]
    branch: str
    head: str
    target: str
    """Where the branch goes. It equals `head` when the work is only staged."""
    old: str
    new: str
    """The trees between which the index and files move."""
    landings: dict[str, Landing]
    """What to record for each session."""


@contextmanager
def hold_landing_lock(repo: Repository) -> Iterator[int]:
    """One get or undo at a time, each after finishing or rolling back an interrupted one."""
    with locked(landing_lock(repo)) as lock:
        _finish_or_roll_back(repo)
        yield lock


def recover_landing(repo: Repository) -> list[str]:
    with suppress(BlockingIOError), locked(landing_lock(repo), wait=False):
        return _finish_or_roll_back(repo)
    return []


def require_clear(git: Git, old: str, moving: list[Change]) -> None:
    if found := obstacles(git, old, moving):
        raise HarnessError(
            "would_overwrite",
            listing(
                "this would overwrite work in your checkout, so nothing was changed:", with_reasons(found)
            ),
            "commit, stash or move those files, then repeat the command",
            files=list(found),
        )


def move_checkout(repo: Repository, move: Move, lock: int) -> None:
    git, folder = replace(repo.git, lock=lock), landing_journal(repo)
    moving = changes(git, move.old, move.new)
    where = [os.path.relpath(path, repo.common_dir) for path in (repo.checkout, repo.git_dir)]
    try:
        write_atomically(folder / "prepared", json.dumps({"where": where, "move": move.model_dump()}))
        _lock_index(repo.git_dir)
        if (current_branch(git), resolve(git, "HEAD")) != (move.branch, move.head):
            raise HarnessError(
                "head_moved", "your checkout moved meanwhile; nothing was changed", "try again"
            )
        require_clear(git, move.old, moving)
        _back_up(repo.checkout, moving, folder)
        (folder / "prepared").rename(folder / "writing")
        index = _next_index(repo.git_dir)
        copy_index(repo.git_dir / "index", index)
        switch_files(git.with_index(index), move.old, move.new)
        if move.target != move.head:
            reason = f"gz-ia {move.action}: {', '.join(move.landings)}"
            git.run("update-ref", "-m", reason, f"refs/heads/{move.branch}", move.target, move.head)
        (folder / "writing").rename(folder / "applied")
    finally:
        _finish_or_roll_back(repo)


def _next_index(git_dir: Path) -> Path:
    return git_dir / "index.gz-ia"


def _lock_index(git_dir: Path) -> None:
    path = git_dir / "index.lock"
    for _ in range(60):  # an editor's `git status` holds it for a moment
        with suppress(FileExistsError):
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
            try:
                os.write(descriptor, _LOCK_MARK)
            except OSError:
                path.unlink()
                raise
            finally:
                os.close(descriptor)
            return
        time.sleep(0.05)
    raise HarnessError(
        "checkout_busy",
        "another git command is using your checkout; nothing was changed",
        f"let it finish; if none is running: rm {path}",
    )


def _back_up(root: Path, moving: list[Change], folder: Path) -> None:
    """git replaces a file rather than writing into it, so a hard link keeps the old content."""
    for number, (path, old, _) in enumerate(moving):
        if old and is_file(root, path):
            try:
                os.link(root / path, folder / str(number), follow_symlinks=False)
            except (OSError, NotImplementedError):
                shutil.copy2(root / path, folder / str(number), follow_symlinks=False)


def _finish_or_roll_back(repo: Repository) -> list[str]:
    """Finish or roll back the move in the journal, if there is one. The landing lock is held."""
    folder = landing_journal(repo)
    phase = next((name for name in _PHASES if (folder / name).exists()), None)
    notes = []
    if phase:
        intent = json.loads((folder / phase).read_bytes())
        checkout, git_dir = ((repo.common_dir / path).resolve() for path in intent["where"])
        if checkout.is_dir() and git_dir.is_dir():
            notes = _conclude(repo, Git(checkout, git_dir), git_dir, Move(**intent["move"]), phase)
        (folder / phase).unlink()
    delete_folder(folder)
    return notes


def _conclude(repo: Repository, git: Git, git_dir: Path, move: Move, phase: str) -> list[str]:
    lock, index = git_dir / "index.lock", _next_index(git_dir)
    held = _holds(lock, _LOCK_MARK)
    what = f"the interrupted {move.action} of {', '.join(move.landings)}"
    tip = resolve(git, f"refs/heads/{move.branch}") or move.head
    if phase == "applied" or (phase == "writing" and _has_moved(git, move, tip)):
        if index.exists() and held:
            index.replace(git_dir / "index")
        elif index.exists():
            _update_index(git, move)
        _record(repo, move)
        notes = [f"finished {what}"]
    elif phase == "writing" and (current_branch(git), tip) == (move.branch, move.head):
        _release_ref(repo, git_dir, move)
        edited = _roll_back(git, changes(git, move.old, move.new), landing_journal(repo))
        notes = [f"rolled back {what}"]
        notes += [listing("these were edited since, and are left as they are:", edited)] if edited else []
    else:
        notes = [f"gave up {what}, because your checkout has moved on"] if phase == "writing" else []
    for leftover in (index, index.with_name(f"{index.name}.lock"), *([lock] if held else [])):
        leftover.unlink(missing_ok=True)
    return notes


def _holds(path: Path, content: bytes) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(content) + 1) == content
    return False


def _has_moved(git: Git, move: Move, tip: str) -> bool:
    if move.target == move.head or not is_ancestor(git, move.target, tip):
        return False
    backwards = is_ancestor(git, move.target, move.head)
    return not (backwards and is_ancestor(git, move.head, tip))


def _release_ref(repo: Repository, git_dir: Path, move: Move) -> None:
    """A lock on the branch that holds our target was left by our own git."""
    lock = repo.common_dir / f"refs/heads/{move.branch}.lock"
    if _holds(lock, f"{move.target}\n".encode()):
        lock.unlink()
        if _holds(git_dir / "HEAD.lock", b""):
            (git_dir / "HEAD.lock").unlink()


def _update_index(git: Git, move: Move) -> None:
    """Someone removed our lock and may have used the index, so change only the entries that are behind."""
    staged = index_entries(git)
    behind = {path: new for path, old, new in changes(git, move.old, move.new) if staged.get(path) == old}
    set_entries(git, behind, like=move.head)


def _roll_back(git: Git, moving: list[Change], backups: Path) -> list[str]:
    """Put the old files back. Returns those that were edited since, which are left alone."""
    root = git.cwd
    working = working_entries(git, {path: old or new for path, old, new in moving})
    restore, edited = [], []
    for number, (path, old, new) in enumerate(moving):
        found = working[path]
        if found == old or (found and found.mode == GITLINK):
            continue
        if is_edited(git, path, found, new):
            edited.append(path)
            continue
        if found:
            (root / path).unlink()
            with suppress(OSError):
                os.removedirs((root / path).parent)
        restore.append((backups / str(number), root / path))
    for backup, target in restore:
        if os.path.lexists(backup) and not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(backup, target)
    return edited


def is_edited(git: Git, path: str, found: Entry | None, new: Entry | None) -> bool:
    """Whether a file that we began to replace holds something other than all or the start of `new`."""
    if found in (None, new):
        return False
    if new is None or new.mode == GITLINK or (git.cwd / path).is_symlink():
        return True
    return not read_blob(git, new.oid).startswith((git.cwd / path).read_bytes())


def _record(repo: Repository, move: Move) -> None:
    for session, landing in move.landings.items():
        with editing(repo, session) as record:
            if landing in record.landings:
                continue
            record.landings = [*(x for x in record.landings if x.holder != landing.holder), landing]
        made = landing.commit if move.action == "get" else move.target
        log_event(
            repo,
            session,
            move.action,
            kind=landing.kind,
            branch=move.branch,
            before=move.head,
            commit=None if move.target == move.head else made,
            snapshot=landing.snapshot.tree,
            files=landing.files,
        )
