"""Refuse a run that cannot start, and settle what it gets. Nothing here changes a session."""

import os
from dataclasses import replace
from pathlib import Path

from drivers import Driver
from harness.core.errors import HarnessError, InputError
from harness.core.model import AppliedSandbox, Mode, Sandbox
from harness.core.secrets import without_secrets
from harness.project.config import Config
from harness.project.repository import Repository
from harness.rules.hosts import NET
from harness.rules.syntax import parse_rule
from harness.runs.budget import require_budget
from harness.runs.catalog import (
    driver_refusals,
    find_driver,
    require_installed,
)
from harness.runs.spec import RunOptions, RunSpec
from harness.sessions import rules
from harness.sessions.records import load
from harness.sessions.schema import Totals
from harness.workflows.run_toolkits import choose_toolkits
from harness.workflows.strict import check_strict, lasting_sandbox


def check_run(
    repo: Repository, config: Config, options: RunOptions, session: str, notices: list[str]
) -> RunSpec:
    """Refuse a run that cannot start, before there is a worktree. `options` has its driver and mode."""
    assert options.driver and options.mode
    require_valid_rules(options)
    require_usable(driver := find_driver(config, options.driver), options.mode, options.host)
    return checked_spec(repo, config, driver, session, options, notices, resuming=False)


def check_for_later(repo: Repository, config: Config, options: RunOptions) -> None:
    assert options.driver and options.mode
    driver = find_driver(config, options.driver)
    require_budget(options, driver, Totals())
    _require_rounds_possible(config, options)
    if not options.host and (options.sandbox in ("repo", "strict") or options.mode in driver.sandbox_modes):
        _choose_sandbox(config, driver, options.mode, options.sandbox)
    if options.toolkits:
        choose_toolkits(repo, config, driver, options.toolkits, [])


def require_valid_rules(options: RunOptions) -> None:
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


def require_usable(driver: Driver, mode: Mode, host: str | None) -> None:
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


def checked_spec(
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
