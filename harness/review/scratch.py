"""The scratch worktree in which a check runs."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import is_locked, locked, write_atomically
from harness.git.runner import Git
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.paths import check_lock, checks_lock
from harness.sessions.schema import Record
from harness.worktrees.folders import (
    delete_worktree,
    fill_worktree,
    prepare_checkout,
    register_worktree,
    worktrees_folder,
)
from harness.worktrees.locate import admin_dirs, linked_worktree, lock_reason
from harness.worktrees.shell import Progress, silent

_LOCK_REASON = "gz-ia check "
_TEARDOWN_FILE = "gz-ia-teardown"  # in the scratch worktree's git directory, until `teardown` has run


@contextmanager
def scratch_worktree(
    repo: Repository, records: Sequence[Record], commit: str, port: int, progress: Progress
) -> Iterator[Git]:
    """It holds the commit's files alone. Afterwards `teardown` runs, in the sandbox of those sessions."""
    folder = worktrees_folder(repo)
    prepare_checkout(repo, folder)
    remove_abandoned_checks(repo, progress)
    has_teardown = bool(load_config(repo).teardown)  # refuses now if it is not trusted
    name = f"check.{os.urandom(4).hex()}"  # no session's id has a dot
    admin = repo.common_dir / "worktrees" / name
    with locked(check_lock(repo, name)):
        try:
            git = register_worktree(repo, folder / name, _LOCK_REASON + name, "--detach", commit)
            fill_worktree(git)
            if has_teardown:
                _note_teardown(repo, admin, records, port)
            yield git
        finally:
            _tear_down(repo, admin, progress, progress)
            check_lock(repo, name).unlink()
            remove_abandoned_checks(repo, progress, name)


def _note_teardown(repo: Repository, admin: Path, records: Sequence[Record], port: int) -> None:
    """On disk, so that whoever cleans up after a killed check can run it."""
    from harness.isolation.commands import sandbox_of

    note = [port, sandbox_of(repo, records), *(record.id for record in records if record.is_strict)]
    write_atomically(admin / _TEARDOWN_FILE, json.dumps(note), durable=False)


def _tear_down(repo: Repository, admin: Path, progress: Progress, warn: Progress) -> None:
    """A failure changes no outcome, and the scratch worktree goes all the same."""
    path = linked_worktree(admin)
    if not (path and path.name == admin.name and path.is_dir() and (admin / _TEARDOWN_FILE).exists()):
        return
    from harness.isolation.teardown import tear_down

    try:
        port, sandbox, *sessions = json.loads((admin / _TEARDOWN_FILE).read_bytes())
        tear_down(repo, path, port, sandbox, progress, sessions)
    except (HarnessError, ValueError) as error:
        warn(f"in the check's worktree, {error}")
    (admin / _TEARDOWN_FILE).unlink()


def remove_abandoned_checks(repo: Repository, warn: Progress, only: str | None = None) -> None:
    with locked(checks_lock(repo)):
        for admin in admin_dirs(repo):
            name, path = admin.name, linked_worktree(admin)
            ours = lock_reason(admin) == _LOCK_REASON + name and only in (None, name)
            if ours and not is_locked(check_lock(repo, name)):
                _tear_down(repo, admin, silent, warn)
                delete_worktree(repo, path if path and path.name == name else None, admin)
                check_lock(repo, name).unlink(missing_ok=True)
