"""Run the configured `check` commands on what a get would produce, or on a session's work alone."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness.core.errors import HarnessError, InputError, listing
from harness.core.files import write_atomically
from harness.core.model import Model, Sandbox
from harness.git.trees import internal_commit, is_under
from harness.project.config import TEAM_FILE, Config, load_config
from harness.project.repository import Repository
from harness.review.plan import GetOptions, GetPlan, plan_get
from harness.review.scratch import scratch_worktree
from harness.sessions.log import log_event
from harness.sessions.paths import check_results, worktree_path
from harness.sessions.records import editing, load
from harness.sessions.schema import Checked, Record, Snapshot, now
from harness.worktrees.checkout_code import HINTS, find_checkout_code
from harness.worktrees.environment import command_environment
from harness.worktrees.includes import included_paths
from harness.worktrees.ports import free_port, is_range_in_use
from harness.worktrees.provision import command_failed, make_ready, run_until_failure
from harness.worktrees.shell import CommandResult, Progress, Wrapper, silent
from harness.worktrees.snapshots import take_snapshot

_RESULT_VERSION = 2  # an earlier pass may have been on the checkout's code
_PLACES: tuple[Sandbox, ...] = ("off", "auto", "repo", "strict")  # a pass stands for those before it too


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


@dataclass(frozen=True, kw_only=True)
class _Job:
    snapshots: list[tuple[Record, Snapshot]]
    tree: str
    head: str
    """The commit that `tree` is checked out on top of."""
    reuse: tuple[bool, ...] = (True,)
    """The remembered outcomes that stand."""
    sandbox: Sandbox = "off"
    unattended: bool = False
    env: Mapping[str, str] = field(default_factory=dict)
    cancelled: Callable[[], bool] = lambda: False

    @property
    def hosted(self) -> Record | None:
        """The session on whose host the commands run. What a host wrote is never run here."""
        return next((record for record, _ in self.snapshots if record.host), None)


def require_check(config: Config) -> None:
    if not config.check:
        raise InputError(
            "no_check",
            "no check is configured",
            f'add one to {TEAM_FILE}, such as: check = ["npm test"]',
            "or let gz-ia look for your tests: gz-ia init",
        )


def check_sessions(
    repo: Repository, sessions: Sequence[str], *, again: bool = False, progress: Progress = silent
) -> CheckResult:
    """A remembered pass stands unless `again`. A failure is always tried again: it may have been chance."""
    repo.require_human("run the checks")
    require_check(load_config(repo))
    try:
        plan = plan_get(repo, sessions, GetOptions(version="latest"))
    except HarnessError as error:
        if error.kind != "parent_not_landed" or len(sessions) > 1:
            raise
        progress("its parent has not landed, so its files are checked as they are")
        return check_work(repo, load(repo, sessions[0]), progress, again=again)
    return _check_plan(repo, plan, progress, reuse=() if again else (True,))


def require_passing(repo: Repository, plan: GetPlan, progress: Progress) -> None:
    if load_config(repo).check and not (result := _check_plan(repo, plan, progress, reuse=(True, False))).ok:
        ids = " ".join(result.sessions)
        raise result.error(
            f"nothing was landed; to run the check again: gz-ia session check {ids}",
            f"to land it anyway: gz-ia session get {ids} --no-check",
        )


def check_work(
    repo: Repository,
    record: Record,
    progress: Progress = silent,
    *,
    snapshot: Snapshot | None = None,
    again: bool = False,
    env: Mapping[str, str] = {},
    cancelled: Callable[[], bool] = lambda: False,
) -> CheckResult:
    """Check a session's work by itself, in its sandbox, whatever state the checkout is in.

    A failure of `setup` counts as the session's. `env` adds variables. If the caller kills the commands,
    `cancelled` must say so, and the outcome is then kept nowhere.
    """
    from harness.isolation.commands import sandbox_of

    repo.require_human("run the checks")
    require_check(load_config(repo))
    snapshot = snapshot or take_snapshot(repo, record)
    job = _Job(
        snapshots=[(record, snapshot)],
        tree=snapshot.tree,
        head=snapshot.parents[0],
        sandbox=sandbox_of(repo, [record]),
        reuse=() if again else (True,),
        unattended=True,
        env=env,
        cancelled=cancelled,
    )
    return _check(repo, job, progress)


def check_tree(
    repo: Repository, record: Record, tree: str, head: str, progress: Progress, *, unattended: bool
) -> CommandResult | None:
    """As a host, for the other side, which keeps the outcome."""
    from harness.isolation.commands import sandbox_of

    snapshot = Snapshot(ts=now(), tree=tree, raw=tree, parents=[head], fork=head)
    sandbox = sandbox_of(repo, [record]) if unattended or record.is_strict else "off"
    job = _Job(snapshots=[(record, snapshot)], tree=tree, head=head, sandbox=sandbox, unattended=unattended)
    return _run_commands(repo, job, progress)[0]


def _check_plan(
    repo: Repository, plan: GetPlan, progress: Progress, *, reuse: tuple[bool, ...]
) -> CheckResult:
    snapshots = [(step.record, step.snapshot) for step in plan.steps]
    sandbox: Sandbox = "strict" if any(record.is_strict for record, _ in snapshots) else "off"
    job = _Job(snapshots=snapshots, tree=plan.tree, head=plan.head, reuse=reuse, sandbox=sandbox)
    return _check(repo, job, progress)


def _check(repo: Repository, job: _Job, progress: Progress) -> CheckResult:
    for record, _ in job.snapshots:
        if record.awaits_consent:
            raise HarnessError(
                "confirmation_required",
                f"the check would run a pull request's code, and session {record.id} is not trusted",
                f"to trust it: gz-ia session trust {record.id}",
                f"to land it unchecked: gz-ia session get {record.id} --no-check",
            )
    sessions = [record.id for record, _ in job.snapshots]
    result = CheckResult(ok=False, sessions=sessions, tree=job.tree, remembered=False, failed=None)
    memory, *stricter = (_memory(repo, job, place) for place in _PLACES[_PLACES.index(job.sandbox) :])
    for file in (memory, *stricter):
        with suppress(OSError, ValueError):
            stored = json.loads(file.read_bytes())
            # A failure in a sandbox may be the sandbox's doing.
            if (stored is None) in job.reuse and (stored is None or file == memory):
                result.failed, result.remembered = stored and CommandResult(**stored), True
                break
    if not result.remembered:
        result.failed, result.checkout_code = _run_commands(repo, job, progress)
        if job.cancelled():
            return result
        if result.checkout_code:  # the outcome says nothing about this tree
            memory.unlink(missing_ok=True)
        else:
            write_atomically(memory, json.dumps(result.failed and result.failed.model_dump()))
    result.ok = not (result.failed or result.checkout_code)
    failed = result.failed
    for session, (_, snapshot) in zip(sessions, job.snapshots, strict=True):
        with editing(repo, session) as record:
            record.checked = Checked(ts=now(), ok=result.ok, snapshot=snapshot.tree, failed=failed)
        if not result.remembered:
            log_event(repo, session, "check", ok=result.ok, tree=job.tree, failed=failed and failed.command)
    return result


def _memory(repo: Repository, job: _Job, sandbox: Sandbox) -> Path:
    config = load_config(repo)
    key = [_RESULT_VERSION, job.tree, config.setup, config.check, *([] if sandbox == "off" else [sandbox])]
    key += [f"on {job.hosted.host}"] if job.hosted else []
    return check_results(repo) / hashlib.sha256(json.dumps(key).encode()).hexdigest()


def _run_commands(repo: Repository, job: _Job, progress: Progress) -> tuple[CommandResult | None, list[str]]:
    """The command that failed, if any, and the ways in which they could load the checkout's code."""
    if job.hosted:
        from harness.hosts.check import check_on_host

        return check_on_host(repo, job.hosted.id, job.tree, job.head, progress, unattended=job.unattended), []
    config, records = load_config(repo), [record for record, _ in job.snapshots]
    record = _with_free_ports(repo, records[0])
    commit = internal_commit(repo.git, job.tree, job.head)
    with scratch_worktree(repo, records, commit, record.port, progress) as git:
        env = command_environment(repo, git.cwd, record.port)
        wrap = _wrapper(repo, job, git.cwd, env)
        included = included_paths(repo, git.cwd.parent)
        if job.unattended:  # the checkout may be at a commit that has no .worktreeinclude
            included += [path for path in _copied(repo, record) if not _overlaps(path, included)]
        ready = make_ready(repo, record, git, included, config.setup, progress, wrap)
        for warning in ready.warnings:
            progress(warning)
        if ready.failed and not job.unattended:
            heading, hint = "the check could not be set up", "to land without it: --no-check"
            raise command_failed("setup_failed", heading, ready.failed, hint)
        if failed := ready.failed or run_until_failure("check", config.check, git.cwd, env, progress, wrap):
            # Whoever reads it must look in the session's worktree, since this one is about to go.
            failed.output = failed.output.replace(str(git.cwd), str(worktree_path(repo, record)))
        if job.sandbox == "strict":  # it hides the checkout
            return failed, []
        # Afterwards, since the commands may install what they need.
        return failed, find_checkout_code(repo, git.cwd, env, ready.copied, config.check)


def _wrapper(repo: Repository, job: _Job, worktree: Path, env: Mapping[str, str]) -> Wrapper | None:
    """What no human started gets the agent's guard rails too."""
    if not job.unattended and job.sandbox == "off":
        return None
    from harness.isolation.commands import command_wrapper
    from harness.isolation.guards import guarded_environment

    strict = [record.id for record, _ in job.snapshots if record.is_strict]
    sandboxed = command_wrapper(repo, worktree, job.sandbox, "the check", sessions=strict) or list
    if not job.unattended:
        return sandboxed
    wanted = {**guarded_environment(repo, job.snapshots[0][0].id, env), **job.env}
    added = [f"{name}={value}" for name, value in wanted.items() if env.get(name) != value]
    return lambda argv: sandboxed(["env", *added, *argv])


def _copied(repo: Repository, record: Record) -> list[str]:
    return [path for path in record.provisioned.copied if os.path.lexists(repo.checkout / path)]


def _overlaps(path: str, others: Sequence[str]) -> bool:
    return is_under(path, others) or any(is_under(other, {path}) for other in others)


def _with_free_ports(repo: Repository, record: Record) -> Record:
    """The session's own server may be running, and the check must not talk to that."""
    if not is_range_in_use(record.port):
        return record
    return record.model_copy(update={"port": free_port(repo, at_random=True)})
