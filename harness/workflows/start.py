"""`new` and `resume`, up to the point where an agent can start. All checks come before any change."""

import os
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from drivers import Driver
from harness.core.errors import HarnessError, InputError
from harness.core.model import AppliedSandbox, Mode, Sandbox
from harness.core.secrets import without_secrets
from harness.project.config import Config, load_config
from harness.project.repository import Repository
from harness.project.settings import LOCAL
from harness.rules.hosts import NET
from harness.rules.syntax import parse_rule
from harness.runs.budget import require_budget
from harness.runs.catalog import (
    driver_refusals,
    find_driver,
    first_installed,
    installed_on_request,
    require_installed,
)
from harness.runs.recovery import close_lost_run, require_no_run
from harness.runs.spec import RunOptions, RunSpec
from harness.sessions import rules
from harness.sessions.ids import validate_group, validate_id
from harness.sessions.log import log_event
from harness.sessions.paths import record_path
from harness.sessions.records import load, load_present
from harness.sessions.schema import Totals
from harness.workflows.consent import Consent, cannot_ask, describe_stakes, refusal, trust_session
from harness.workflows.create import create_queued, create_session, finish_setup
from harness.workflows.lookup import find_session
from harness.workflows.run_toolkits import choose_toolkits, require_takes_toolkits
from harness.workflows.starting_point import NewOptions, StartingPoint, find_starting_point
from harness.workflows.strict import change_sandbox, check_strict, lasting_sandbox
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
    _require_valid_rules(options)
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
    _require_usable(driver, mode, options.host)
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


def check_run(
    repo: Repository, config: Config, options: RunOptions, session: str, notices: list[str]
) -> RunSpec:
    """Refuse a run that cannot start, before there is a worktree. `options` has its driver and mode."""
    assert options.driver and options.mode
    _require_valid_rules(options)
    _require_usable(driver := find_driver(config, options.driver), options.mode, options.host)
    return _checked_spec(repo, config, driver, session, options, notices, resuming=False)


def check_for_later(repo: Repository, config: Config, options: RunOptions) -> None:
    assert options.driver and options.mode
    driver = find_driver(config, options.driver)
    require_budget(options, driver, Totals())
    _require_rounds_possible(config, options)
    if not options.host and (options.sandbox in ("repo", "strict") or options.mode in driver.sandbox_modes):
        _choose_sandbox(config, driver, options.mode, options.sandbox)
    if options.toolkits:
        choose_toolkits(repo, config, driver, options.toolkits, [])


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
    _require_valid_rules(options)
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
    _require_usable(driver, options.mode or record.mode, record.host)
    require_takes_toolkits(driver, options.toolkits)
    if options.until_check is None and (options.interactive or (options.mode or record.mode) == "readonly"):
        options = replace(options, until_check=False)
    options = replace(options, driver=driver.name).with_defaults_from(record)
    if not record.host:  # which has the conversation, and so knows what the agent must be told
        options = replace(options, prompt=prompt_for(repo, record, driver, options))
    spec = _checked_spec(repo, config, driver, session, options, notices, resuming=True)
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


def _require_valid_rules(options: RunOptions) -> None:
    for rule in options.allow:
        parse_rule(rule)


def _require_rounds_possible(config: Config, options: RunOptions) -> None:
    if not options.until_check:
        return
    from harness.review.check import require_check

    require_check(config)
    if options.interactive:
        raise InputError(
            "usage",
            "--until-check starts the agent again by itself, so it must be headless",
            "add --headless",
        )
    if options.mode == "readonly":
        raise InputError(
            "usage",
            "a readonly agent cannot mend what the check finds",
            "choose another --mode, or leave out --until-check",
        )


def _why_chosen(driver: Driver) -> str:
    others = " or ".join(f"--driver {name}" for name in installed_on_request())
    why = "it is the first agent found"
    if driver.name == "shell":
        why = "none of the default agents is installed" if others else "no agent is installed"
    choose = f"also installed: choose {others}" if others else "choose with --driver"
    return f"using the {driver.name} driver: {why} ({choose})"


def _require_usable(driver: Driver, mode: Mode, host: str | None) -> None:
    if not host:
        require_installed(driver)
    if mode not in driver.modes:
        why = f" ({driver.refusals[mode]})" if mode in driver.refusals else ""
        raise HarnessError(
            "unsupported",
            f"the driver {driver.name} cannot enforce {mode} mode{why}, so nothing was started",
            *(f"it can enforce: --mode {other}" for other in driver.modes),
            "compare the drivers: gz-ia driver list",
        )


def _checked_spec(
    repo: Repository,
    config: Config,
    driver: Driver,
    session: str,
    options: RunOptions,
    notices: list[str],
    *,
    resuming: bool,
) -> RunSpec:
    """Refuse a run that cannot start. `options` has its driver, mode and whole prompt by now."""
    options = replace(options, sandbox=lasting_sandbox(repo, config, options.sandbox, None))
    assert options.mode
    require_budget(options, driver, load(repo, session).totals if resuming else Totals())
    _require_rounds_possible(config, options)
    if (
        not options.interactive
        and driver.needs_prompt
        and not (options.prompt or (resuming and options.host))
    ):
        raise InputError(
            "usage",
            "a headless run needs a prompt",
            'give one with -p "…" or --prompt-file, or start it from a terminal, without --headless',
        )
    if options.host:
        return _spec_for_host(repo, config, driver, session, options, notices, is_new=not resuming)
    if options.interactive and options.detach:
        from harness.runs.tmux import require_tmux

        require_tmux()
    kept = rules.in_force(repo, config, session if resuming else None)
    given = [(entry.effect, entry.rule) for entry in kept] + [("allow", rule) for rule in options.allow]
    effects = {effect for effect, rule in given if not rule.startswith(NET)}  # the proxy applies the others
    allowing = driver.applies_rules and "allow" in effects
    asked = options.sandbox
    if options.until_check and (asked or config.sandbox) == "auto":
        from harness.isolation.bubblewrap import only_wall

        asked = asked if only_wall() else "repo"  # the check runs the agent's code, with nobody asked
        allowing = True
    sandbox, notice = _choose_sandbox(config, driver, options.mode, asked, allowing=allowing)
    spec = RunSpec(session=session, effective_sandbox=sandbox, **vars(options))
    toolkits = choose_toolkits(repo, config, driver, options.toolkits, notices)
    spec = replace(spec, effective_toolkits=tuple(toolkit.name for toolkit in toolkits))
    with driver_refusals():
        # There may be no worktree yet, so the driver checks the human's checkout instead.
        env = without_secrets(os.environ)
        driver.check(intent := spec.intent(worktree=repo.checkout, private_dir=Path(os.devnull), env=env))
    notices += filter(None, [notice, *check_strict(repo, driver, spec, intent)])
    if toolkits:  # last, since a store may prompt
        from harness.toolkits.commands import read_commands
        from harness.toolkits.secrets import fetch_secrets
        from harness.toolkits.servers import read_servers

        notices += fetch_secrets(config.secrets, [*read_servers(toolkits), *read_commands(toolkits)])
    if not driver.applies_rules and effects:
        gap = (
            "apply only to what {} asks about"
            if driver.asks_at_will
            else "do not apply to {}, whose calls pass no gate"
        )
        notices.append("approval rules " + gap.format(f"the {driver.name} driver"))
    elif driver.applies_rules and options.mode == "supervised":
        notices += filter(None, [rules.trust_notice(config)])
    return spec


def _spec_for_host(
    repo: Repository,
    config: Config,
    driver: Driver,
    session: str,
    options: RunOptions,
    notices: list[str],
    *,
    is_new: bool,
) -> RunSpec:
    """The host chooses the sandbox, and checks the rest."""
    from harness.hosts.host import find_host
    from harness.hosts.project import fetch_named_secrets

    config.for_a_host([driver.name])  # refuses what waits for trust
    toolkits = choose_toolkits(repo, config, driver, options.toolkits, notices)
    notices += fetch_named_secrets(repo, find_host(options.host), toolkits)
    notices += filter(None, [(options.mode == "supervised" and rules.trust_notice(config)) or None])
    return RunSpec(
        session=session,
        effective_sandbox="strict" if options.sandbox == "strict" else "off",
        effective_toolkits=tuple(toolkit.name for toolkit in toolkits),
        is_new=is_new,
        **vars(options),
    )


def _choose_sandbox(
    config: Config, driver: Driver, mode: Mode, asked: Sandbox | None, *, allowing: bool = False
) -> tuple[AppliedSandbox, str | None]:
    from harness.isolation.bubblewrap import choose_sandbox

    return choose_sandbox(
        asked or config.sandbox, mode, required=mode in driver.sandbox_modes, has_allow_rules=allowing
    )
