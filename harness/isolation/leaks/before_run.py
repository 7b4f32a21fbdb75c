"""Record the hooks, config, stash and worktree before a run, and compare them afterwards.

The record is a file, so that a run whose supervisor crashed gets its report too.
"""

import json
from contextlib import suppress
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import write_atomically
from harness.core.model import Model
from harness.isolation.leaks.git_commands import changed_config, changed_hooks
from harness.isolation.leaks.readonly import WorktreeState, changed_worktree
from harness.isolation.leaks.report import Leak
from harness.isolation.leaks.stash import stash_entries, stash_leak, taken_entries
from harness.project.repository import Repository
from harness.sessions.paths import isolation_files
from harness.sessions.records import load
from harness.sessions.schema import Record
from harness.worktrees.locate import open_worktree


class BeforeRun(Model):
    hook_folders: list[str]
    hooks: dict[str, str]
    config: dict[str, str]
    worktree: WorktreeState | None
    """Only for a readonly run that nothing keeps from writing."""
    stash: dict[str, str] | None = None
    """The human's stash as we last saw it. None if a sandbox keeps the agent from it."""
    stash_taken: dict[str, str] = {}
    """The entries that the agent may have taken so far."""


def save_before_run(repo: Repository, session: str, before: BeforeRun) -> None:
    write_atomically(_path(repo, session), json.dumps(before.model_dump()), durable=False)


def watch_stash(repo: Repository, record: Record) -> None:
    """Follow the stash during the run, while the files still show who took an entry."""
    if (before := _load(repo, record.id)) and _follow_stash(repo, record, before):
        save_before_run(repo, record.id, before)


def _follow_stash(repo: Repository, record: Record, before: BeforeRun) -> bool:
    """Update the recorded stash, and return whether it has changed."""
    if before.stash is None or (now := stash_entries(repo, record)) == before.stash:
        return False
    gone = {commit: subject for commit, subject in before.stash.items() if commit not in now}
    taken = before.stash_taken | taken_entries(repo, record, gone)
    before.stash, before.stash_taken = now, {c: subject for c, subject in taken.items() if c not in now}
    return True


def leaks_since_start(repo: Repository, session: str) -> list[Leak]:
    """Deletes the record of the start, so that nothing is reported twice."""
    if not (before := _load(repo, session)):
        return []
    record = load(repo, session)
    leaks = changed_hooks(repo, before.hooks, [Path(folder) for folder in before.hook_folders])
    _follow_stash(repo, record, before)
    leaks += [stash_leak(*entry) for entry in before.stash_taken.items()]
    checkouts = [repo.git]
    with suppress(HarnessError):
        checkouts.append(open_worktree(repo, record))
    try:
        leaks += changed_config(repo, before.config, *checkouts)
    except (HarnessError, OSError) as error:
        leaks.append(Leak("config_changed", f"git's config cannot be read since the run: {error}"))
    try:
        leaks += changed_worktree(repo, record, before.worktree) if before.worktree else []
    except (HarnessError, OSError) as error:
        message = f"the worktree could be read before the readonly run, and no longer can: {error}"
        leaks.append(Leak("readonly_changed", message, fails_run=True))
    _path(repo, session).unlink(missing_ok=True)
    return leaks


def _load(repo: Repository, session: str) -> BeforeRun | None:
    try:
        return BeforeRun.model_validate(json.loads(_path(repo, session).read_bytes()))
    except (FileNotFoundError, ValueError):
        return None


def _path(repo: Repository, session: str) -> Path:
    return isolation_files(repo, session) / "baseline.json"
