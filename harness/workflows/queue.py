"""Put sessions in the queue: new ones, which get a worktree only when they start, and ones that carry on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

from harness.core.errors import HarnessError, InputError
from harness.core.files import locked, release
from harness.core.secrets import mask
from harness.git.refs import set_refs
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.runs.budget import require_budget
from harness.runs.catalog import find_driver
from harness.runs.spec import RunOptions
from harness.sessions.env_files import register_env_files
from harness.sessions.ids import generate_id, validate_group, validate_id
from harness.sessions.paths import names_lock, ref_name
from harness.sessions.queue import leave_queue
from harness.sessions.records import is_live, load, load_all, save
from harness.sessions.schema import LIVE_STATES, Record
from harness.workflows import create, run_checks, start
from harness.workflows.consent import Consent, cannot_ask
from harness.workflows.dispatcher import Submission, submission
from harness.workflows.lookup import every_session, find_session
from harness.workflows.queue_entry import can_be_queued, new_entry, requeue_one
from harness.workflows.queued_options import options_for
from harness.workflows.starting_point import NewOptions, StartingPoint, require_one_start
from harness.worktrees.folders import worktrees_folder
from harness.worktrees.includes import included_paths
from harness.worktrees.lifecycle import delete_stored_session
from harness.worktrees.shell import Progress, silent

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Task:
    options: RunOptions
    new: NewOptions = field(default_factory=NewOptions)
    name: str | None = None
    after: tuple[str, ...] = ()
    """As typed: the names of other tasks, or sessions."""
    key: str | None = None
    """What a repeated batch knows the task by, within its group."""
    source: str | None = None
    """Where it was written, for errors."""


@dataclass(frozen=True)
class Submitted:
    sessions: list[str]
    """One for each task, in order."""
    added: list[str]
    """Those that were not in the queue yet."""
    notices: list[str]


def queue_sessions(
    repo: Repository,
    tasks: Sequence[Task],
    *,
    group: str | None = None,
    jobs: int | None = None,
    consent: Consent = cannot_ask,
    progress: Progress = silent,
) -> Submitted:
    """All or none are queued. `jobs` limits the group's live runs, and may exceed `max_running`."""
    repo.require_human("create a session")
    group = None if group is None else validate_group(group)
    config, folder, notices = load_config(repo), worktrees_folder(repo), list[str]()
    register_env_files(repo.checkout, included_paths(repo, folder))
    every_session(repo, notices.append)
    known = _existing(repo, tasks, group)
    names = {task.name: task for task in tasks if task.name}
    check = _checker(repo, names, notices, consent, progress)
    to_start = (
        n for n in range(len(tasks)) if n not in known or (tasks[n].key and known[n].state == "queued")
    )
    checked = {n: _with_source(tasks[n], partial(check, tasks[n])) for n in to_start}

    with submission(repo) as waiting, locked(names_lock(repo)) as naming:
        known = known | _existing(repo, tasks, group)  # the same batch may have been given twice at once
        taken, added = (
            create.taken_names(repo, config.branch_prefix, folder) | set(names),
            dict[int, Record](),
        )
        for n in (n for n in checked if n not in known):
            task, point, issue = checked[n]
            session = task.name or generate_id(mask(task.options.prompt), taken)
            taken.add(session)
            fields: dict[str, Any] = {
                "task": task.options.prompt,
                "args": task.options.args,
                **task.options.remembered(),
            }
            record = create.new_record(repo, config, folder, session, point, group=group, **issue, **fields)
            record.state, record.queue = "queued", new_entry(waiting, session, task.options)
            record.queue.after, record.queue.key, record.queue.jobs = list(task.after), task.key, jobs
            if task.name or point.branch or not added:  # a generated name is free, and as valid as the first
                _with_source(task, partial(create.require_free_branch_and_folder, repo, record))
            added[n] = record
        _refuse_cycles([*load_all(repo)[0], *added.values()])
        for record in added.values():
            notices += create.free_name(repo, record.id)
        set_refs(repo.git, {ref_name(record.id, "base"): record.base.commit for record in added.values()})
        for record in added.values():
            save(repo, record)
        for n in known:  # an interrupted submission is finished by repeating it
            if tasks[n].key and known[n].state == "queued":
                requeue_one(repo, waiting, known[n].id, replace(tasks[n].options, detach=True), jobs)
        release(naming)
        notices += _hand_to_hosts(repo, waiting, [record.id for record in added.values()], progress)
    sessions = [record.id for _, record in sorted((known | added).items())]
    return Submitted(sessions, [record.id for record in added.values()], list(dict.fromkeys(notices)))


def requeue(
    repo: Repository, sessions: Sequence[str], options: RunOptions, jobs: int | None = None
) -> Submitted:
    """Queue another run of each that has none live or coming, and has some budget left."""
    repo.require_human("start an agent")
    config, wanted, notices = load_config(repo), [], list[str]()
    check_run = cache(lambda run: run_checks.check_run(repo, config, run, "new", notices))
    for record in (load(repo, session) for session in sessions):
        if can_be_queued(repo, record):
            run = replace(
                options_for(record, options).with_defaults_from(record), prompt="a prompt", detach=True
            )
            spec = check_run(run)
            try:
                require_budget(run, find_driver(config, spec.driver), record.totals)
                wanted.append(record.id)
            except HarnessError as error:
                notices.append(f"{record.id} is left out: {error.with_hints}")
    with submission(repo) as waiting:
        added = [session for session in wanted if requeue_one(repo, waiting, session, options, jobs)]
        notices += _hand_to_hosts(repo, waiting, [], silent)
    return Submitted(list(sessions), added, list(dict.fromkeys(notices)))


def _hand_to_hosts(
    repo: Repository, waiting: Submission, new: Sequence[str], progress: Progress
) -> list[str]:
    """If a host refuses, the `new` sessions are taken back, and the others are paused."""
    if not (hosted := [session for session in waiting.options if load(repo, session).host]):
        return []
    from harness.workflows.host_queue import hand_over, ready_to_hand_over

    ready = {id: RunOptions.from_json(waiting.options.pop(id)) for id in ready_to_hand_over(repo, hosted)}
    try:
        return hand_over(repo, ready, progress)
    except HarnessError as error:
        for session in (session for session in (*ready, *waiting.options) if not is_live(repo, session)):
            if session in new:
                delete_stored_session(repo, session)
            else:
                leave_queue(repo, session, "queued", error.message)
        raise


def _existing(repo: Repository, tasks: Sequence[Task], group: str | None) -> dict[int, Record]:
    """The session that each task already has. One that was removed counts if a batch ran it."""
    records, problems = load_all(repo)
    by_key = {
        r.queue.key: r for r in records if r.queue and r.group == group and (r.run or r.state != "removed")
    }
    by_name = {record.id: record for record in records if record.state != "removed"}
    found = {}
    for n, task in enumerate(tasks):
        if task.name in problems:
            raise problems[task.name]
        if record := by_name.get(task.name or "") or (task.key and by_key.get(task.key)):
            if task.key and record.group != group:
                message = f"{task.source}: the name {task.name} is taken by a session outside this group"
                raise InputError("name_taken", message, "give the task another name")
            found[n] = record
    return found


def _checker(
    repo: Repository, names: dict[str, Task], notices: list[str], consent: Consent, progress: Progress
) -> Callable[[Task], tuple[Task, StartingPoint, dict[str, Any]]]:
    """A function that refuses a task, or fills in its defaults. What tasks share is looked at once."""
    config = load_config(repo)
    find_point = cache(lambda new: start.agreed_starting_point(repo, new, consent, progress))
    find_issue = cache(lambda typed: start.read_issue(repo, typed, progress))
    with_driver = cache(lambda options: start.with_driver(config, options, notices))
    check_run = cache(lambda options: run_checks.check_run(repo, config, options, "new", notices))
    find = cache(lambda typed: typed if typed in names else find_session(repo, typed))

    def check(task: Task) -> tuple[Task, StartingPoint, dict[str, Any]]:
        if task.name is not None:
            validate_id(task.name)
        quoted, issue = find_issue(task.new.issue)
        prompt = "\n\n".join(filter(None, (quoted, task.options.prompt))) or None
        host = _host_of(repo, task, names)
        options = with_driver(replace(task.options, host=host, prompt=None, detach=True))
        check_run(replace(options, prompt=prompt and "a prompt"))
        new, after = task.new, [find(typed) for typed in task.after]
        if new.from_ is None:
            point = find_point(new)
            notices.extend(point.notices)
        else:  # only a stand-in: the parent's work is read when the child's turn comes
            require_one_start(new)
            parent = find(new.from_)
            point = replace(find_point(NewOptions(branch=new.branch)), parent=parent, dir=new.dir)
            if parent in names or is_at_work(repo, parent) or not load(repo, parent).has_worktree:
                after.append(parent)
        task = replace(task, options=replace(options, prompt=prompt), after=tuple(dict.fromkeys(after)))
        return task, point, issue

    return check


def _host_of(repo: Repository, task: Task, names: dict[str, Task]) -> str | None:
    """Work that builds on another task's runs where that one does, unless it names a place."""
    others = dict(names)  # each is visited once, since a cycle is only refused later
    while task.options.host is None and task.new.from_ in others:
        task = others.pop(task.new.from_)
    return start.with_host(repo, task.options, None if task.new.from_ in names else task.new.from_).host


def is_at_work(repo: Repository, session: str) -> bool:
    """Whether what starts from its work has to wait for it."""
    return load(repo, session).state in ("queued", "creating", *LIVE_STATES)


def _with_source(task: Task, step: Callable[[], T]) -> T:
    try:
        return step()
    except HarnessError as error:
        error.message = f"{task.source}: {error.message}" if task.source else error.message
        raise


def _refuse_cycles(records: Sequence[Record]) -> None:
    waits = {record.id: record.queue.after for record in records if record.queue and not record.run}
    try:
        TopologicalSorter(waits).prepare()
    except CycleError as error:
        cycle = " waits for ".join(reversed(error.args[1]))
        raise InputError("invalid_input", f"these could never start: {cycle}", "drop one `after`") from None
