"""`new` and `resume`, up to the point where an agent can start. All checks come before any change."""

import sys
from dataclasses import dataclass, field, replace
from typing import Any

from drivers import Driver
from harness.core.errors import HarnessError, InputError
from harness.project.config import Config, load_config
from harness.project.repository import Repository
from harness.project.settings import LOCAL
from harness.runs.catalog import (
    find_driver,
    first_installed,
    installed_on_request,
)
from harness.runs.recovery import close_lost_run, require_no_run
from harness.runs.spec import RunOptions, RunSpec
from harness.sessions import rules
from harness.sessions.ids import validate_group, validate_id
from harness.sessions.log import log_event
from harness.sessions.paths import record_path
from harness.sessions.records import load, load_present
from harness.workflows.consent import Consent, cannot_ask, describe_stakes, refusal, trust_session
from harness.workflows.create import create_queued, create_session, finish_setup
from harness.workflows.lookup import find_session
from harness.workflows.run_checks import (
    check_for_later,
    check_run,
    checked_spec,
    require_usable,
    require_valid_rules,
)
from harness.workflows.run_toolkits import require_takes_toolkits
from harness.workflows.starting_point import NewOptions, StartingPoint, find_starting_point
from harness.workflows.strict import change_sandbox, lasting_sandbox
from harness.worktrees.shell import Progress, silent
from harness.worktrees.snapshots import require_files


@dataclass(frozen=True)
class Prepared:
    session: str
    spec: RunSpec | None
    """For `supervise` or `start_detached`. None if there is nothing to start."""
    existed: bool = False
    notices: list[str] = field(default_factory=list)


def prepare_new(
    repo: Repository,
    options: RunOptions,
    *,
    name: str | None = None,
    new: NewOptions | None = None,
    group: str | None = None,
    start: bool = True,
    consent: Consent = cannot_ask,
    progress: Progress = silent,
) -> Prepared:
    repo.require_human("create a session")
    require_valid_rules(options)
    if name is not None and _exists(repo, validate_id(name)):
        from harness.workflows.recovery import recover

        return Prepared(name, None, existed=True, notices=recover(repo, [name]))
    config, notices, new = load_config(repo), list[str](), new or NewOptions()
    group = None if group is None else validate_group(group)
    options, spec = with_driver(config, with_host(repo, options, new.from_), notices), None
    quoted, issue = read_issue(repo, new.issue, progress)
    options = replace(options, prompt="\n\n".join(filter(None, (quoted, options.prompt))) or None)
    parent = new.from_ and find_session(repo, new.from_)
    options = replace(options, sandbox=lasting_sandbox(repo, config, options.sandbox, parent))
    if start:
        spec = check_run(repo, config, options, name or "new", notices)
    else:
        check_for_later(repo, config, options)
    created = create_session(
        repo,
        name=name,
        point=agreed_starting_point(repo, new, consent, progress, start=start),
        task=options.prompt,
        args=options.args,
        allow=options.allow,
        progress=progress,
        group=group,
        **issue,
        **options.remembered(),
    )
    session = created.record.id
    if created.existed:
        return Prepared(session, None, existed=True, notices=created.notices)
    if options.args and not created.record.args and not start:
        notices.append("the arguments after -- hold a secret, and were not stored: give them to resume")
    return Prepared(session, spec and replace(spec, session=session), notices=notices + created.notices)


def with_host(repo: Repository, options: RunOptions, parent: str | None) -> RunOptions:
    """Work that builds on a host's work runs there too, unless the human names another place."""
    host = (
        options.host
        if options.host is not None or not parent
        else load(repo, find_session(repo, parent)).host
    )
    if host not in (None, LOCAL):
        from harness.hosts.host import find_host

        find_host(host)
    return replace(options, host=None if host == LOCAL else host)


def with_driver(config: Config, options: RunOptions, notices: list[str]) -> RunOptions:
    """A new session's options, with its driver and mode filled in."""
    if named := options.driver or config.driver:
        driver = find_driver(config, named)
    else:
        driver = first_installed(config)
        if options.host and not driver.program:
            hint = f"see which it has: gz-ia host check {options.host}"
            raise InputError("usage", f"name the agent to run on {options.host}, with --driver", hint)
        notices.append(_why_chosen(driver))
    mode = options.mode or config.mode
    require_usable(driver, mode, options.host)
    require_takes_toolkits(driver, options.toolkits)
    return replace(options, driver=driver.name, mode=mode)


def read_issue(repo: Repository, typed: str | None, progress: Progress) -> tuple[str | None, dict[str, Any]]:
    """The issue as a task, and the record's fields that name it."""
    if typed is None:
        return None, {}
    from harness.workflows.prompts import issue_task

    found = issue_task(repo, typed)
    progress(f"the task is issue #{found.number} of {found.repository}")
    return found.text, {"issue": found.number, "issue_repository": found.repository}


def agreed_starting_point(
    repo: Repository, new: NewOptions, consent: Consent, progress: Progress, *, start: bool = True
) -> StartingPoint:
    point = find_starting_point(repo, new, progress)
    if point.pull:
        point.pull.trusted = bool(answer := consent(describe_stakes(point.pull)))
        if start and not answer:
            raise refusal(
                point.pull,
                answer,
                "to trust it, repeat with --yes",
                "to check it out and run nothing, add --no-start",
            )
    return point


def prepare_resume(
    repo: Repository,
    session: str,
    options: RunOptions,
    *,
    consent: Consent = cannot_ask,
    progress: Progress = silent,
) -> Prepared:
    """A session that waits in the queue is taken out of it, and starts now."""
    repo.require_human("start an agent")
    require_valid_rules(options)
    record, notices = load(repo, session), []
    if record.queue and record.queue.runs == record.runs and record.state not in ("creating", "removed"):
        from harness.workflows.control import unqueue
        from harness.workflows.queued_options import options_for

        options, config = options_for(record, options), load_config(repo)
        usual = options.with_defaults_from(record)
        check_run(repo, config, replace(usual, prompt=usual.prompt or record.task), session, [])
        if record.parent and not record.has_worktree and not load(repo, record.parent).removal:
            load_present(repo, record.parent)  # refuse while it still has its place
        unqueue(repo, [session], "it was taken out of the queue, to be started by hand")
        if load(repo, session).runs != record.runs:
            raise HarnessError("running", f"the queue has just started session {session}")
        notices = create_queued(repo, session, progress)
    prepared = prepare_run(repo, session, options, consent=consent, progress=progress)
    return replace(prepared, notices=notices + prepared.notices)


def prepare_run(
    repo: Repository,
    session: str,
    options: RunOptions,
    *,
    consent: Consent = cannot_ask,
    progress: Progress = silent,
) -> Prepared:
    from harness.workflows.prompts import prompt_for

    close_lost_run(repo, load_present(repo, session))
    require_no_run(repo, session)
    record, config, notices = load_present(repo, session), load_config(repo), list[str]()
    driver = find_driver(config, options.driver or record.driver)
    require_usable(driver, options.mode or record.mode, record.host)
    require_takes_toolkits(driver, options.toolkits)
    if options.until_check is None and (options.interactive or (options.mode or record.mode) == "readonly"):
        options = replace(options, until_check=False)
    options = replace(options, driver=driver.name).with_defaults_from(record)
    if not record.host:  # which has the conversation, and so knows what the agent must be told
        options = replace(options, prompt=prompt_for(repo, record, driver, options))
    spec = checked_spec(repo, config, driver, session, options, notices, resuming=True)
    if record.run and driver.name != record.driver:
        notices.append(f"handing over from {record.driver} to {driver.name}")
    require_files(repo, record)
    notices += change_sandbox(repo, record, spec)
    rules.keep(repo, session, options.allow)
    if record.awaits_consent:
        notices += trust_session(repo, session, consent, progress).warnings
    finish_setup(repo, session, progress)
    return Prepared(session, spec, notices=notices)


def start_detached(
    repo: Repository, spec: RunSpec, progress: Progress = silent, note: Progress | None = None
) -> bool:
    """Return once the agent runs. False if its run failed first: the session then holds the reason."""
    from harness.runs import detach

    repo.require_human("start an agent")
    if not spec.host:
        return detach.start_detached(repo, spec)
    from harness.workflows.host_start import start_on_host

    return start_on_host(
        repo, spec, progress, note or (lambda text: log_event(repo, spec.session, "note", message=text))
    )


def foreground_argv(repo: Repository, session: str) -> list[str]:
    """The command that starts or resumes a session on the terminal that it is run in."""
    return [sys.executable, "-P", "-m", "harness", "-C", str(repo.checkout), "session", "resume", session]


def _exists(repo: Repository, session: str) -> bool:
    return record_path(repo, session).exists() and load(repo, session).state not in ("creating", "removed")


def _why_chosen(driver: Driver) -> str:
    others = " or ".join(f"--driver {name}" for name in installed_on_request())
    why = "it is the first agent found"
    if driver.name == "shell":
        why = "none of the default agents is installed" if others else "no agent is installed"
    choose = f"also installed: choose {others}" if others else "choose with --driver"
    return f"using the {driver.name} driver: {why} ({choose})"
