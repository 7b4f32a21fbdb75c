"""Tidy up: remove what has landed, repair orphans, and forget what was removed long ago."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from harness.core.errors import HarnessError
from harness.core.files import delete_path, locked
from harness.core.model import Model
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.review.scratch import remove_abandoned_checks
from harness.sessions.paths import (
    all_ids,
    check_results,
    is_valid_id,
    project_key_path,
    temporary_paths,
    work_lock,
)
from harness.sessions.records import is_live, load, load_all
from harness.sessions.schema import Record, seconds_since
from harness.workflows.create import stored_checkout, stored_worktree
from harness.workflows.lookup import every_session
from harness.workflows.remove import in_use_error, remove_sessions, require_nothing_to_lose
from harness.workflows.spares import clear_spares, describe_spares
from harness.worktrees.folders import HOME, worktrees_folder
from harness.worktrees.lifecycle import delete_stored_session
from harness.worktrees.locate import linked_admin_dir
from harness.worktrees.ports import free_port
from harness.worktrees.repair import (
    is_unregistered,
    move_aside,
    rebuild_record,
    register_again,
    registered_worktrees,
)
from harness.worktrees.shell import Progress, silent

Action = Literal["remove", "repair", "expire", "clear"]


class PruneAction(Model):
    action: Action
    session: str
    """Empty for `clear`, which deletes the spare worktrees."""
    detail: str


class Pruned(Model):
    actions: list[PruneAction]
    dry_run: bool
    warnings: list[str] = []


@dataclass(frozen=True)
class PruneStep:
    action: PruneAction
    do: Callable[[], object]


@dataclass(frozen=True)
class PrunePlan:
    steps: list[PruneStep]
    warnings: list[str]
    """The sessions that would be removed, but are in use."""


def plan_prune(
    repo: Repository,
    *,
    force: bool = False,
    empty: bool = False,
    progress: Progress = silent,
    teardown_output: Progress = silent,
) -> PrunePlan:
    repo.require_human("prune sessions")
    every_session(repo)
    records, problems = load_all(repo)
    steps, warnings = list(_repairs(repo, records, problems)), []
    limit = load_config(repo).keep_removed_seconds
    parents = {record.parent for record in records}  # a child's get needs to know what became of them
    for record in records:
        if record.state == "removed" and record.removal and record.removal.done:
            if (age := seconds_since(record.removal.ts)) > limit and record.id not in parents:
                detail = f"removed {age // 86400:.0f} days ago; it can no longer be restored"
                steps.append(_step("expire", record.id, detail, partial(_expire, repo, record)))
        elif why := _why_remove(repo, record, empty):
            if not force and (in_use := in_use_error(repo, record)):
                warnings.append(f"{in_use.message}\nend them and prune again, or add --force")
                continue
            remove = partial(
                remove_sessions,
                repo,
                [record.id],
                even_in_use=force,
                progress=progress,
                teardown_output=teardown_output,
            )
            steps.append(_step("remove", record.id, why, remove))
    if spares := describe_spares(repo):
        steps.append(_step("clear", "", spares, partial(clear_spares, repo, progress)))
    if project_key_path(repo).exists():
        from harness.workflows.host_leftovers import find_leftovers

        steps += [_step("remove", *leftover) for leftover in find_leftovers(repo, warnings, force=force)]
    return PrunePlan(steps, warnings)


def prune(repo: Repository, plan: PrunePlan) -> Pruned:
    """Each step looks again before it acts, and one that fails does not stop the others."""
    result = Pruned(actions=[], dry_run=False, warnings=list(plan.warnings))
    for step in plan.steps:
        try:
            step.do()
            result.actions.append(step.action)
        except HarnessError as error:
            result.warnings.append(error.message)
    if repo.state.is_dir():
        remove_abandoned_checks(repo, result.warnings.append)
        _delete_leftovers(repo)
    return result


def _step(action: Action, session: str, detail: str, do: Callable[[], object]) -> PruneStep:
    return PruneStep(PruneAction(action=action, session=session, detail=detail), do)


def _why_remove(repo: Repository, record: Record, empty: bool) -> str | None:
    if _has_landed(repo, record):
        merged = record.known_pull and record.known_pull.state == "merged"
        return "its pull request was merged" if merged else "all of its work has landed"
    if not empty or record.state not in ("finished", "failed", "stopped", "lost") or is_live(repo, record.id):
        return None
    try:
        if record.has_worktree:
            require_nothing_to_lose(repo, record, staged_counts=False)
    except HarnessError:
        return None
    return f"it {'ended with no changes' if record.run else 'never started'} ({record.state})"


def _has_landed(repo: Repository, record: Record) -> bool:
    """A session with no work at all stays: someone may be about to start it."""
    if (
        not record.has_worktree
        or record.is_waiting
        or not (record.landings or record.known_pull or _has_commits(repo, record))
    ):
        return False
    if is_live(repo, record.id):
        return False
    try:
        require_nothing_to_lose(repo, record, staged_counts=False)
    except HarnessError:
        return False
    return True


def _has_commits(repo: Repository, record: Record) -> bool:
    own = repo.git.maybe("rev-list", "-1", f"refs/heads/{record.branch}", f"^{record.base.commit}")
    return bool(own)


def _expire(repo: Repository, seen: Record) -> None:
    with locked(work_lock(repo, seen.id)):
        if load(repo, seen.id).removal == seen.removal:
            delete_stored_session(repo, seen.id)


def _repairs(
    repo: Repository, records: list[Record], problems: dict[str, HarnessError]
) -> Iterator[PruneStep]:
    registered, ids = registered_worktrees(repo), set(all_ids(repo))
    folder = worktrees_folder(repo)
    damaged = {session for session, error in problems.items() if error.kind == "damaged_record"}
    for session in sorted(damaged | (set(registered) - ids)):
        rebuild = partial(_rebuild, repo, session, registered.get(session, folder / session))
        yield _step("repair", session, "rebuild its record from its worktree, branch and log", rebuild)
    for record in records:
        if record.has_worktree and is_unregistered(repo, record):
            again = partial(register_again, repo, record)
            yield _step("repair", record.id, "register its worktree with git again", again)
    owned = {*registered, *problems, *(record.id for record in records if record.state != "removed")}
    # Only in our own folder: one that the user chose may hold other things.
    for path in (
        sorted(folder.iterdir()) if folder.is_relative_to(repo.checkout / HOME) and folder.is_dir() else ()
    ):
        admin = linked_admin_dir(path)
        if is_valid_id(path.name) and path.name not in owned and not (admin and admin.exists()):
            detail = f"free the name by moving a folder that is no worktree to {path.name}.orphan"
            yield _step("repair", path.name, detail, partial(_free, repo, path))


def _rebuild(repo: Repository, session: str, path: Path) -> None:
    branch = load_config(repo).branch_prefix + session
    where = stored_worktree(repo, path)
    rebuild_record(
        repo, session, checkout=stored_checkout(repo), worktree=where, branch=branch, port=free_port(repo)
    )


def _free(repo: Repository, path: Path) -> None:
    if path.name not in registered_worktrees(repo):
        move_aside(path, "orphan")


def _delete_leftovers(repo: Repository) -> None:
    """Delete scratch files that a crash left, and old check results."""
    for path in (*temporary_paths(repo), *check_results(repo).glob("*")):
        lifetime = 86400 if path.suffix == ".tmp" else 30 * 86400
        with suppress(FileNotFoundError):
            if time.time() - path.lstat().st_ctime > lifetime:
                delete_path(path)
