"""Run the configured `check` commands on what a get would produce."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.core.errors import HarnessError, InputError, listing
from harness.core.files import is_locked, locked, write_atomically
from harness.core.model import Model
from harness.git.trees import internal_commit
from harness.project.config import TEAM_FILE, load_config
from harness.project.repository import Repository
from harness.review.plan import GetOptions, GetPlan, plan_get
from harness.sessions.log import log_event
from harness.sessions.paths import check_lock, check_results, checks_lock
from harness.sessions.records import editing
from harness.sessions.schema import Checked, Record, now
from harness.worktrees.checkout_code import HINTS, find_checkout_code
from harness.worktrees.environment import command_environment
from harness.worktrees.folders import (
    delete_worktree,
    fill_worktree,
    prepare_checkout,
    register_worktree,
    worktrees_folder,
)
from harness.worktrees.includes import included_paths
from harness.worktrees.locate import admin_dirs, linked_worktree, lock_reason
from harness.worktrees.ports import free_port, is_range_in_use
from harness.worktrees.provision import command_failed, make_ready, run_until_failure
from harness.worktrees.shell import CommandResult, Progress, silent

_LOCK_REASON = "gz-ia check "
_TEARDOWN_FILE = "gz-ia-teardown"  # in the scratch worktree's git directory, until `teardown` has run
_RESULT_VERSION = 2  # an earlier pass may have been on the checkout's code


class CheckResult(Model):
    ok: bool
    sessions: list[str]
    tree: str
    remembered: bool
    """The commands had already run on this very tree."""
    failed: CommandResult | None
    checkout_code: list[str] = []
    """The ways in which the commands could load the checkout's code. With any, there is no pass."""

    def error(self, *hints: str) -> HarnessError:
        heading = f"the check of {', '.join(self.sessions)}"
        if self.failed:
            heading += " failed earlier" if self.remembered else " failed"
            error = command_failed("check_failed", heading, self.failed, *hints)
            error.streamed = "" if self.remembered else error.streamed
        else:
            heading += " proves nothing, since it could load your checkout's code in place of the session's:"
            anyway = f"to land it unchecked: gz-ia session get {' '.join(self.sessions)} --no-check"
            error = HarnessError("check_failed", listing(heading, self.checkout_code), *HINTS, anyway)
        error.details = self.model_dump()
        return error


def check_sessions(
    repo: Repository, sessions: Sequence[str], *, again: bool = False, progress: Progress = silent
) -> CheckResult:
    """A remembered pass stands unless `again`. A failure is always tried again: it may have been chance."""
    repo.require_human("run the checks")
    if not load_config(repo).check:
        raise InputError(
            "no_check", "no check is configured", f'add one to {TEAM_FILE}, such as: check = ["npm test"]'
        )
    plan = plan_get(repo, sessions, GetOptions(version="latest"))
    return _check(repo, plan, progress, reuse=() if again else (True,))


def require_passing(repo: Repository, plan: GetPlan, progress: Progress) -> None:
    if load_config(repo).check and not (result := _check(repo, plan, progress, reuse=(True, False))).ok:
        ids = " ".join(result.sessions)
        raise result.error(
            f"nothing was landed; to run the check again: gz-ia session check {ids}",
            f"to land it anyway: gz-ia session get {ids} --no-check",
        )


def _check(repo: Repository, plan: GetPlan, progress: Progress, *, reuse: tuple[bool, ...]) -> CheckResult:
    for step in plan.steps:
        if step.record.awaits_consent:
            raise HarnessError(
                "confirmation_required",
                f"the check would run a pull request's code, and session {step.record.id} is not trusted",
                f"to trust it: gz-ia session trust {step.record.id}",
                f"to land it unchecked: gz-ia session get {step.record.id} --no-check",
            )
    config = load_config(repo)
    key = json.dumps([_RESULT_VERSION, plan.tree, config.setup, config.check])
    memory = check_results(repo) / hashlib.sha256(key.encode()).hexdigest()
    remembered, failed, reached = False, None, []
    with suppress(OSError, ValueError):
        stored = json.loads(memory.read_bytes())
        failed, remembered = stored and CommandResult(**stored), (stored is None) in reuse
    if not remembered:
        record = _with_free_ports(repo, plan.steps[0].record)
        with _scratch_worktree(repo, plan, record, progress) as (path, copied):
            env = command_environment(repo, path, record.port)
            failed = run_until_failure("check", config.check, path, env, progress)
            # Afterwards, since the commands may install what they need.
            reached = find_checkout_code(repo, path, env, copied, config.check)
        if reached:  # the outcome says nothing about this tree
            memory.unlink(missing_ok=True)
        else:
            write_atomically(memory, json.dumps(failed and failed.model_dump()))
    ok = failed is None and not reached
    for step in plan.steps:
        with editing(repo, step.record.id) as record:
            record.checked = Checked(ts=now(), ok=ok, snapshot=step.snapshot.tree)
        if not remembered:
            log_event(repo, record.id, "check", ok=ok, tree=plan.tree, failed=failed and failed.command)
    sessions = [step.record.id for step in plan.steps]
    return CheckResult(
        ok=ok, sessions=sessions, tree=plan.tree, remembered=remembered, failed=failed, checkout_code=reached
    )


def _with_free_ports(repo: Repository, record: Record) -> Record:
    """The session's own server may be running, and the check must not talk to that."""
    if not is_range_in_use(record.port):
        return record
    return record.model_copy(update={"port": free_port(repo, at_random=True)})


@contextmanager
def _scratch_worktree(
    repo: Repository, plan: GetPlan, record: Record, progress: Progress
) -> Iterator[tuple[Path, list[str]]]:
    """Yields its path, and what was copied into it."""
    folder = worktrees_folder(repo)
    prepare_checkout(repo, folder)
    remove_abandoned_checks(repo, progress)
    has_teardown = bool(load_config(repo).teardown)  # refuses now if it is not trusted
    name = f"check.{os.urandom(4).hex()}"  # no session's id has a dot
    admin = repo.common_dir / "worktrees" / name
    with locked(check_lock(repo, name)):
        try:
            commit = internal_commit(repo.git, plan.tree, plan.head)
            git = register_worktree(repo, folder / name, _LOCK_REASON + name, "--detach", commit)
            fill_worktree(git)
            if has_teardown:
                _note_teardown(repo, admin, plan, record.port)
            included, setup = included_paths(repo, folder), load_config(repo).setup
            ready = make_ready(repo, record, git, included, setup, progress)
            for warning in ready.warnings:
                progress(warning)
            if ready.failed:
                heading, hint = "the check could not be set up", "to land without it: --no-check"
                raise command_failed("setup_failed", heading, ready.failed, hint)
            yield git.cwd, ready.copied
        finally:
            _tear_down(repo, admin, progress, progress)
            check_lock(repo, name).unlink()
            remove_abandoned_checks(repo, progress, name)


def _note_teardown(repo: Repository, admin: Path, plan: GetPlan, port: int) -> None:
    """On disk, so that whoever cleans up after a killed check can run it."""
    from harness.isolation.commands import sandbox_of

    sandbox = sandbox_of(repo, [step.record for step in plan.steps])
    write_atomically(admin / _TEARDOWN_FILE, json.dumps([port, sandbox]), durable=False)


def _tear_down(repo: Repository, admin: Path, progress: Progress, warn: Progress) -> None:
    """A failure changes no outcome, and the scratch worktree goes all the same."""
    path = linked_worktree(admin)
    if not (path and path.name == admin.name and path.is_dir() and (admin / _TEARDOWN_FILE).exists()):
        return
    from harness.isolation.teardown import tear_down

    try:
        port, sandbox = json.loads((admin / _TEARDOWN_FILE).read_bytes())
        tear_down(repo, path, port, sandbox, progress)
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
