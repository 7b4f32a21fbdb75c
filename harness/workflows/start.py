"""`new` and `resume`, up to the point where an agent can start. All checks come before any change."""

import os
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from drivers import Driver
from harness.core.errors import HarnessError, InputError
from harness.core.model import Mode, Sandbox
from harness.project.config import Config, load_config
from harness.project.repository import Repository
from harness.rules.syntax import parse_rule
from harness.runs.catalog import driver_refusals, find_driver, first_installed, require_installed
from harness.runs.recovery import close_lost_run, require_no_run
from harness.runs.spec import RunOptions, RunSpec, without_write_token
from harness.sessions import rules
from harness.sessions.ids import validate_id
from harness.sessions.paths import record_path
from harness.sessions.records import load, load_present
from harness.workflows.consent import Consent, cannot_ask, describe_stakes, refusal, trust_session
from harness.workflows.create import create_session, finish_setup
from harness.workflows.run_toolkits import choose_toolkits, require_takes_toolkits
from harness.workflows.starting_point import NewOptions, find_starting_point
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
    start: bool = True,
    consent: Consent = cannot_ask,
    progress: Progress = silent,
) -> Prepared:
    repo.require_human("create a session")
    _require_valid_rules(options)
    if name is not None and _exists(repo, validate_id(name)):
        from harness.workflows.recovery import recover

        return Prepared(name, None, existed=True, notices=recover(repo, [name]))
    config, notices, new = load_config(repo), [], new or NewOptions()
    if named := options.driver or config.driver:
        driver = find_driver(config, named)
    else:
        driver = first_installed(config)
        why = "no agent is installed" if driver.name == "shell" else "it is the first agent found"
        notices.append(f"using the {driver.name} driver: {why} (choose with --driver)")
    mode = options.mode or config.mode
    _require_usable(driver, mode)
    require_takes_toolkits(driver, options.toolkits)
    task, found = options.prompt, None
    if new.issue is not None:
        from harness.workflows.prompts import issue_task

        found = issue_task(repo, new.issue)
        progress(f"the task is issue #{found.number} of {found.repository}")
        task = "\n\n".join(filter(None, (found.text, task)))

    options, spec = replace(options, driver=driver.name, mode=mode, prompt=task), None
    if start:
        spec = _checked_spec(repo, config, driver, name or "new", options, notices, resuming=False)
    elif options.sandbox == "repo" or mode in driver.sandbox_modes:
        _choose_sandbox(config, driver, mode, options.sandbox)
    if not start and options.toolkits:
        choose_toolkits(repo, config, driver, options.toolkits, [])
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
    created = create_session(
        repo,
        name=name,
        point=point,
        task=task,
        issue=found.number if found else None,
        issue_repository=found.repository if found else None,
        args=options.args,
        progress=progress,
        **options.remembered(),
    )
    session = created.record.id
    if created.existed:
        return Prepared(session, None, existed=True, notices=created.notices)
    rules.keep(repo, session, options.allow)
    if options.args and not created.record.args and not start:
        notices.append("the arguments after -- hold a secret, and were not stored: give them to resume")
    return Prepared(session, spec and replace(spec, session=session), notices=notices + created.notices)


def prepare_resume(
    repo: Repository,
    session: str,
    options: RunOptions,
    *,
    consent: Consent = cannot_ask,
    progress: Progress = silent,
) -> Prepared:
    from harness.workflows.prompts import prompt_for

    repo.require_human("start an agent")
    _require_valid_rules(options)
    close_lost_run(repo, load_present(repo, session))
    require_no_run(repo, session)
    record, config, notices = load_present(repo, session), load_config(repo), list[str]()
    driver = find_driver(config, options.driver or record.driver)
    _require_usable(driver, options.mode or record.mode)
    require_takes_toolkits(driver, options.toolkits)
    options = replace(options, driver=driver.name).with_defaults_from(record)
    options = replace(options, prompt=prompt_for(repo, record, driver, options))
    spec = _checked_spec(repo, config, driver, session, options, notices, resuming=True)
    if record.run and driver.name != record.driver:
        notices.append(f"handing over from {record.driver} to {driver.name}")
    require_files(repo, record)
    if record.awaits_consent:
        notices += trust_session(repo, session, consent, progress).warnings
    finish_setup(repo, session, progress)
    rules.keep(repo, session, options.allow)
    return Prepared(session, spec, notices=notices)


def start_detached(repo: Repository, spec: RunSpec) -> bool:
    """Return once the agent runs. False if its run failed first: the session then holds the reason."""
    from harness.runs import detach

    repo.require_human("start an agent")
    return detach.start_detached(repo, spec)


def foreground_argv(repo: Repository, session: str) -> list[str]:
    """The command that starts or resumes a session on the terminal that it is run in."""
    return [sys.executable, "-P", "-m", "harness", "-C", str(repo.checkout), "session", "resume", session]


def _exists(repo: Repository, session: str) -> bool:
    return record_path(repo, session).exists() and load(repo, session).state not in ("creating", "removed")


def _require_valid_rules(options: RunOptions) -> None:
    for rule in options.allow:
        parse_rule(rule)


def _require_usable(driver: Driver, mode: Mode) -> None:
    require_installed(driver)
    if mode not in driver.modes:
        raise HarnessError(
            "unsupported",
            f"the driver {driver.name} cannot enforce {mode} mode, so nothing was started",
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
    assert options.mode
    if not options.interactive and driver.needs_prompt and not options.prompt:
        raise InputError(
            "usage",
            "a headless run needs a prompt",
            'give one with -p "…" or --prompt-file, or start it from a terminal, without --headless',
        )
    if options.interactive and options.detach:
        from harness.runs.tmux import require_tmux

        require_tmux()
    effects = {entry.effect for entry in rules.in_force(repo, config, session if resuming else None)}
    allowing = driver.applies_rules and bool(options.allow or "allow" in effects)
    sandbox, notice = _choose_sandbox(config, driver, options.mode, options.sandbox, allowing=allowing)
    spec = RunSpec(session=session, effective_sandbox=sandbox, **vars(options))
    toolkits = choose_toolkits(repo, config, driver, options.toolkits, notices)
    spec = replace(spec, effective_toolkits=tuple(toolkit.name for toolkit in toolkits))
    with driver_refusals():
        # There may be no worktree yet, so the driver checks the human's checkout instead.
        env = without_write_token(os.environ)
        driver.check(spec.intent(worktree=repo.checkout, private_dir=Path(os.devnull), env=env))
    notices += filter(None, [notice])
    if not driver.applies_rules and (effects or options.allow):
        notices.append(f"approval rules do not apply to the {driver.name} driver, whose calls pass no gate")
    elif driver.applies_rules and options.mode == "supervised":
        notices += filter(None, [rules.trust_notice(config)])
    return spec


def _choose_sandbox(
    config: Config, driver: Driver, mode: Mode, asked: Sandbox | None, *, allowing: bool = False
) -> tuple[Literal["repo", "off"], str | None]:
    from harness.isolation.bubblewrap import choose_sandbox

    return choose_sandbox(
        asked or config.sandbox, mode, required=mode in driver.sandbox_modes, has_allow_rules=allowing
    )
