"""A race: one task for several sessions, which start from the same files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.core.errors import InputError
from harness.core.secrets import mask
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.ids import generate_id, validate_group, validate_id
from harness.sessions.records import load_all
from harness.workflows import run_checks
from harness.workflows import start as starting
from harness.workflows.consent import Consent, cannot_ask
from harness.workflows.create import create_session, taken_names
from harness.workflows.lookup import every_session, find_session
from harness.workflows.queue import Task, is_at_work, queue_sessions
from harness.worktrees.folders import worktrees_folder
from harness.worktrees.shell import Progress, silent

_MOST = 100


@dataclass(frozen=True)
class Race:
    group: str
    sessions: list[str]
    added: list[str]
    """Those that did not exist yet."""
    notices: list[str]
    failed: list[str]
    """Those whose agent could not start. Each holds its reason."""


def must_wait(repo: Repository, task: Task) -> bool:
    """For other sessions, or for a parent that is still at work."""
    return bool(task.after or (task.new.from_ and is_at_work(repo, find_session(repo, task.new.from_))))


def _needs_pods(repo: Repository, task: Task) -> bool:
    """The queue waits for several pods at once."""
    host = starting.with_host(repo, task.options, task.new.from_).host
    return bool(host and load_config(repo).hosts[host].kubernetes)


def start_race(
    repo: Repository,
    task: Task,
    *,
    count: int | None = None,
    group: str | None = None,
    queue: bool = False,
    start: bool = True,
    consent: Consent = cannot_ask,
    progress: Progress = silent,
) -> Race:
    """If one of them cannot run as asked, none is made. Those that exist are left as they are."""
    repo.require_human("create a session")
    every_session(repo, progress)
    tasks, group = _tasks(repo, task, count, group)
    if start and (queue or must_wait(repo, task) or _needs_pods(repo, task)):
        queued = queue_sessions(repo, tasks, group=group, consent=consent, progress=progress)
        return Race(group, queued.sessions, queued.added, queued.notices, [])
    return _start_now(repo, tasks, group, start, consent, progress)


def _tasks(repo: Repository, task: Task, count: int | None, group: str | None) -> tuple[list[Task], str]:
    """One task for each session, and their group."""
    if task.new.branch is not None:
        raise InputError("usage", "each session of a race needs its own branch", "leave out --branch")
    drivers = _drivers(task.options.driver)
    if not 1 <= len(drivers) * (1 if count is None else count) <= _MOST:
        raise InputError("invalid_input", f"a race has 1 to {_MOST} sessions", "give --count another number")
    entrants = [
        (driver, (f"-{_as_id(driver)}" if driver and (len(drivers) > 1 or not count) else "") + number)
        for driver in drivers
        for number in ([f"-{n}" for n in range(1, count + 1)] if count else [""])
    ]
    name = (
        validate_id(task.name) if task.name is not None else _free_name(repo, task, [s for _, s in entrants])
    )
    group = validate_group(name if group is None else group)
    options = replace(task.options, interactive=False, detach=True)
    tasks = [
        replace(task, name=validate_id(name + suffix), options=replace(options, driver=driver))
        for driver, suffix in entrants
    ]
    for record in load_all(repo, [str(each.name) for each in tasks])[0]:
        if record.state != "removed" and record.group != group:
            message = f"session {record.id} exists, and is no part of the group {group}"
            raise InputError("name_taken", message, "give the race another --name")
    return tasks, group


def _drivers(typed: str | None) -> Sequence[str | None]:
    if typed is None:
        return [None]
    names = [name.strip() for name in typed.split(",") if name.strip()]
    if not names:
        raise InputError("usage", "--driver names no agent", "such as: --driver claude,codex")
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError("usage", f"--driver names {twice} twice", "to run each agent twice: --count 2")
    return names


def _as_id(driver: str) -> str:
    return re.sub("[^a-z0-9_]+", "-", driver.lower())


def _free_name(repo: Repository, task: Task, suffixes: Sequence[str]) -> str:
    taken = taken_names(repo, load_config(repo).branch_prefix, worktrees_folder(repo))
    taken |= {name.removesuffix(suffix) for name in taken for suffix in suffixes}
    taken |= {record.group for record in load_all(repo)[0] if record.group}
    name = generate_id(mask(task.options.prompt), taken)
    return name if len(name) + max(map(len, suffixes)) <= 64 else generate_id(None, taken)


def _start_now(
    repo: Repository, tasks: Sequence[Task], group: str, start: bool, consent: Consent, progress: Progress
) -> Race:
    config, result = load_config(repo), Race(group, [str(task.name) for task in tasks], [], [], [])
    present = {record.id for record in load_all(repo)[0] if record.state != "removed"}
    if not (missing := {str(task.name): task.options for task in tasks if task.name not in present}):
        return result
    quoted, issue = starting.read_issue(repo, tasks[0].new.issue, progress)
    prompt = "\n\n".join(filter(None, (quoted, tasks[0].options.prompt))) or None
    specs = {}
    for name, options in missing.items():
        run = starting.with_host(repo, replace(options, prompt=prompt), tasks[0].new.from_)
        missing[name] = run = starting.with_driver(config, run, result.notices)
        if start:
            specs[name] = run_checks.check_run(repo, config, run, name, result.notices)
        else:
            run_checks.check_for_later(repo, config, run)
    point = starting.agreed_starting_point(repo, tasks[0].new, consent, progress, start=start)
    for name, run in missing.items():
        fields = {"group": group, "args": run.args, "allow": run.allow, **issue, **run.remembered()}
        made = create_session(repo, name=name, point=point, task=prompt, progress=progress, **fields)
        result.notices.extend(made.notices)
        if not made.existed:
            result.added.append(name)
            if start and not starting.start_detached(repo, specs[name], progress):
                result.failed.append(name)
    return replace(result, notices=list(dict.fromkeys(result.notices)))
