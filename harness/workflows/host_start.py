"""Start a run on a host. The host makes every check that depends on what is installed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, fields, replace
from typing import Any

from harness.core.errors import HarnessError
from harness.git.trees import entry_at
from harness.hosts import mirror
from harness.hosts.host import host_of
from harness.hosts.placing import PlaceWaits, placed, set_why_waiting, using_place
from harness.project.repository import Repository
from harness.runs.recovery import require_no_run
from harness.runs.spec import RunOptions, RunSpec
from harness.sessions.paths import on_host_mark
from harness.sessions.records import editing, is_on_host, load
from harness.sessions.schema import NO_TOOLKITS, Record
from harness.toolkits.find import resolve_toolkits
from harness.workflows.dispatcher import submission
from harness.workflows.queue_entry import requeue_one
from harness.worktrees.lifecycle import roll_back_creation
from harness.worktrees.shell import Progress


def start_on_host(repo: Repository, spec: RunSpec, progress: Progress, note: Progress) -> bool:
    """A run whose pod has to wait goes into the queue. A new session that the host refuses is taken back."""
    session, record = spec.session, load(repo, spec.session)
    in_turn = bool(record.is_waiting and record.queue and record.queue.owner)
    with using_place(repo, session):
        try:
            _start(repo, spec, progress, note)
        except HarnessError as error:
            record, started = load(repo, session), is_on_host(repo, session)
            waits = isinstance(error, PlaceWaits)
            if in_turn and not started and (waits or error.kind == "unreachable"):
                set_why_waiting(repo, session, error.message)  # unless it was stopped meanwhile
                return True
            if waits and not started:
                _wait_in_queue(repo, spec, error.message)
                return True
            if started:
                error.hints.insert(0, f"its run may have begun; see: gz-ia session show {session}")
            elif spec.is_new and error.kind != "setup_failed":
                _take_back(repo, record)
            raise
    record = load(repo, session)
    return record.state != "failed" or bool(record.run and record.run.exit_code is not None)


def options_for_host(options: RunOptions, toolkits: Sequence[str]) -> dict[str, Any]:
    """The host is to use exactly the toolkits that were chosen here."""
    theirs = replace(options, host=None, detach=True, toolkits=(NO_TOOLKITS, *toolkits))
    return {field.name: asdict(theirs)[field.name] for field in fields(RunOptions)}


def remember_options(repo: Repository, session: str, options: RunOptions) -> None:
    with editing(repo, session) as record:
        for name, value in options.remembered().items():
            setattr(record, name, value)
        record.host_warnings = [each for each in record.host_warnings if each not in record.dismissed]


def what_stays_behind(repo: Repository, record: Record) -> list[str]:
    commit = record.base.commit
    lfs = repo.git.maybe("grep", "-q", "filter=lfs", commit, "--", ".gitattributes") is not None
    found = {"submodules": entry_at(repo.git, commit, ".gitmodules"), "LFS content": lfs}
    parts = " or ".join(name for name, present in found.items() if present)
    return [f"{record.host} is not sent the project's {parts}: have `setup` fetch them"] if parts else []


def _start(repo: Repository, spec: RunSpec, progress: Progress, note: Progress) -> None:
    session, options = spec.session, options_for_host(spec, spec.effective_toolkits)
    with placed(
        repo,
        session,
        progress,
        drivers=[spec.driver],
        toolkits=resolve_toolkits(repo, spec.effective_toolkits),
        first_run=options if spec.is_new else None,
        can_queue=True,
    ) as (connection, lock):
        require_no_run(repo, session)
        record = load(repo, session)
        # First, so that a crash cannot leave a run that nobody follows, or that is shown in another mode.
        on_host_mark(repo, session).touch()
        remember_options(repo, session, spec)
        try:
            notices: list[str] = connection.ask(
                "start",
                list[str],
                progress=progress,
                session=session,
                token=record.there.token,
                options=options,
                prompt_is_task=spec.prompt_is_task,
                checked=record.checked and record.checked.model_dump(),
            )
        except HarnessError as error:
            if error.kind != "unreachable":
                remember_options(repo, session, RunOptions().with_defaults_from(record))
                on_host_mark(repo, session).unlink()
            raise
        mirror.fetch(repo, connection, session, lock)
    for notice in [*notices, *(() if record.run else what_stays_behind(repo, record))]:
        note(notice)


def _wait_in_queue(repo: Repository, spec: RunSpec, reason: str) -> None:
    options = RunOptions(**{field.name: getattr(spec, field.name) for field in fields(RunOptions)})
    with submission(repo) as waiting:
        requeue_one(repo, waiting, spec.session, options)
        set_why_waiting(repo, spec.session, reason)


def _take_back(repo: Repository, record: Record) -> None:
    with suppress(HarnessError):  # `prune` finds what stays
        if record.placement and not (backend := host_of(record).backend).shared:
            backend.delete(record.placement.place)
    roll_back_creation(repo, record)
