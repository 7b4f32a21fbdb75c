"""`new` and `resume`, up to the point where an agent can start. Every refusal comes first."""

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
from harness.runs.catalog import find_driver, first_installed, require_installed
from harness.runs.recovery import close_lost_run, require_no_run
from harness.runs.spec import Order, refusals, without_write_token
from harness.sessions.ids import validate_id
from harness.sessions.paths import record_path
from harness.sessions.records import load, load_present
from harness.sessions.schema import Record
from harness.workflows.create import create_session, finish_setup
from harness.worktrees.shell import Progress, silent
from harness.worktrees.snapshots import require_files


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """The RUN flags. What is None comes from the session, or else from the configuration."""

    driver: str | None = None
    mode: Mode | None = None
    model: str | None = None
    prompt: str | None = None
    interactive: bool = False
    detach: bool = False
    timeout: float | None = None
    sandbox: Sandbox | None = None
    args: tuple[str, ...] = ()


@dataclass(frozen=True)
class Prepared:
    session: str
    order: Order | None
    """For `supervise` or `start_detached`. None if there is nothing to start."""
    existed: bool = False
    notices: list[str] = field(default_factory=list)


def prepare_new(
    repo: Repository,
    options: RunOptions,
    *,
    name: str | None = None,
    base: str | None = None,
    issue: str | None = None,
    start: bool = True,
    progress: Progress = silent,
) -> Prepared:
    repo.require_human("create a session")
    if name is not None and _is_settled(repo, validate_id(name)):
        from harness.workflows.recovery import recover

        return Prepared(name, None, existed=True, notices=recover(repo, [name]))
    config, notices = load_config(repo), []
    if named := options.driver or config.driver:
        driver = find_driver(config, named)
    else:
        driver = first_installed(config)
        why = "no agent is installed" if driver.name == "shell" else "it is the first agent found"
        notices.append(f"using the {driver.name} driver: {why} (choose with --driver)")
    mode = options.mode or config.mode
    _require_usable(driver, mode)
    task, found = options.prompt, None
    if issue is not None:
        from harness.workflows.prompts import issue_task

        found = issue_task(repo, issue)
        progress(f"the task is issue #{found.number} of {found.repository}")
        task = "\n\n".join(filter(None, (found.text, task)))

    order = None
    if start:
        order = _order(repo, config, driver, name or "new", options, notices, mode=mode, prompt=task)
    elif options.sandbox == "repo" or mode in driver.sandbox_modes:
        _choose_sandbox(config, driver, mode, options.sandbox)
    created = create_session(
        repo,
        name=name,
        base=base,
        driver=driver.name,
        mode=mode,
        model=options.model,
        task=task,
        issue=found.number if found else None,
        issue_repository=found.repository if found else None,
        args=options.args,
        sandbox=options.sandbox,
        progress=progress,
    )
    session = created.record.id
    if created.existed:
        return Prepared(session, None, existed=True, notices=created.notices)
    if options.args and not created.record.args and not start:
        notices.append("the arguments after -- hold a secret, and were not stored: give them to resume")
    return Prepared(session, order and replace(order, session=session), notices=notices + created.notices)


def prepare_resume(
    repo: Repository, session: str, options: RunOptions, *, fresh: bool = False, progress: Progress = silent
) -> Prepared:
    from harness.workflows.prompts import prompt_for

    repo.require_human("start an agent")
    close_lost_run(repo, load_present(repo, session))
    require_no_run(repo, session)
    record, config, notices = load_present(repo, session), load_config(repo), list[str]()
    driver, mode = find_driver(config, options.driver or record.driver), options.mode or record.mode
    _require_usable(driver, mode)
    options = _as_recorded(options, record, same_driver=driver.name == record.driver)
    prompt = prompt_for(repo, record, driver, options.prompt, interactive=options.interactive, fresh=fresh)
    order = _order(repo, config, driver, session, options, notices, mode=mode, prompt=prompt)
    if record.run and driver.name != record.driver:
        notices.append(f"handing over from {record.driver} to {driver.name}")
    require_files(repo, record)
    finish_setup(repo, session, progress)
    return Prepared(session, replace(order, fresh=fresh), notices=notices)


def start_detached(repo: Repository, order: Order) -> bool:
    """Return once the agent runs. False if its run failed first: the session then holds the reason."""
    from harness.runs import detach

    repo.require_human("start an agent")
    return detach.start_detached(repo, order)


def foreground_argv(repo: Repository, session: str) -> list[str]:
    """The command that starts or resumes a session on the terminal that it is run in."""
    return [sys.executable, "-P", "-m", "harness", "-C", str(repo.checkout), "session", "resume", session]


def _is_settled(repo: Repository, session: str) -> bool:
    return record_path(repo, session).exists() and load(repo, session).state not in ("creating", "removed")


def _require_usable(driver: Driver, mode: Mode) -> None:
    require_installed(driver)
    if mode not in driver.modes:
        raise HarnessError(
            "unsupported",
            f"the driver {driver.name} cannot enforce {mode} mode, so nothing was started",
            *(f"it can enforce: --mode {other}" for other in driver.modes),
            "compare the drivers: gz-ia driver list",
        )


def _as_recorded(options: RunOptions, record: Record, *, same_driver: bool) -> RunOptions:
    options = replace(options, sandbox=options.sandbox or record.sandbox)
    if not same_driver:  # one agent's model and arguments mean nothing to another
        return options
    return replace(options, model=options.model or record.model, args=options.args or tuple(record.args))


def _order(
    repo: Repository,
    config: Config,
    driver: Driver,
    session: str,
    options: RunOptions,
    notices: list[str],
    *,
    mode: Mode,
    prompt: str | None,
) -> Order:
    if not options.interactive and driver.needs_prompt and not prompt:
        raise InputError(
            "usage",
            "a headless run needs a prompt",
            'give one with -p "…" or --prompt-file, or start it from a terminal, without --headless',
        )
    if options.interactive and options.detach:
        from harness.runs.tmux import require_tmux

        require_tmux()
    sandbox, notice = _choose_sandbox(config, driver, mode, options.sandbox)
    order = Order(
        session=session,
        driver=driver.name,
        mode=mode,
        interactive=options.interactive,
        sandbox=sandbox,
        sandbox_asked=options.sandbox,
        model=options.model,
        prompt=prompt,
        args=options.args,
        timeout=options.timeout,
    )
    with refusals():
        # There may be no worktree yet, and the checkout is the nearest thing to it.
        env = without_write_token(os.environ)
        driver.check(order.intent(worktree=repo.checkout, private_dir=Path(os.devnull), env=env))
    notices += filter(None, [notice])
    return order


def _choose_sandbox(
    config: Config, driver: Driver, mode: Mode, asked: Sandbox | None
) -> tuple[Literal["repo", "off"], str | None]:
    from harness.isolation.bubblewrap import choose_sandbox

    return choose_sandbox(asked or config.sandbox, mode, required=mode in driver.sandbox_modes)
