"""How things stood when a run began. It is stored, so that a run that crashed is reported on too."""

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


class Baseline(Model):
    hook_folders: list[str]
    hooks: dict[str, str]
    config: dict[str, str]
    worktree: WorktreeState | None
    """Only for a readonly run that nothing keeps from writing."""
    stash: dict[str, str] | None = None
    """The human's stash as we last saw it. None if a sandbox keeps the agent from it."""
    stash_taken: dict[str, str] = {}


def save_baseline(repo: Repository, session: str, baseline: Baseline) -> None:
    write_atomically(_path(repo, session), json.dumps(baseline.model_dump()), durable=False)


def watch_stash(repo: Repository, record: Record) -> None:
    """Follow the stash during the run, while the files still show who took an entry."""
    if (baseline := _load(repo, record.id)) and _follow_stash(repo, record, baseline):
        save_baseline(repo, record.id, baseline)


def _follow_stash(repo: Repository, record: Record, baseline: Baseline) -> bool:
    """Returns whether it has changed."""
    if baseline.stash is None or (now := stash_entries(repo, record)) == baseline.stash:
        return False
    gone = {commit: subject for commit, subject in baseline.stash.items() if commit not in now}
    taken = baseline.stash_taken | taken_entries(repo, record, gone)
    baseline.stash, baseline.stash_taken = now, {c: subject for c, subject in taken.items() if c not in now}
    return True


def compare_with_baseline(repo: Repository, session: str) -> list[Leak]:
    """What has changed since. The baseline is used up, so that nothing is reported twice."""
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


def _load(repo: Repository, session: str) -> Baseline | None:
    try:
        return Baseline.model_validate(json.loads(_path(repo, session).read_bytes()))
    except (FileNotFoundError, ValueError):
        return None


def _path(repo: Repository, session: str) -> Path:
    return isolation_files(repo, session) / "baseline.json"
