"""`session batch`, and what `new` and `resume` do when they use the queue."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import complete_host
from harness.cli.run_flags import RunFlags, read_text, run_options, with_run_flags
from harness.core import output
from harness.core.errors import InputError
from harness.core.text import one_line, plural
from harness.project.repository import Repository, find_repository

if TYPE_CHECKING:
    from harness.runs.spec import RunOptions
    from harness.workflows.selection import Selection

Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs", "-j", metavar="N", min=1, help="Run N of the group at once, whatever max_running is."
    ),
]
OnHost = Annotated[
    str | None,
    typer.Option(
        "--host",
        metavar="NAME",
        help="Run on that machine, container or cluster.",
        autocompletion=complete_host,
    ),
]


@with_run_flags
def batch(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="The tasks, or - to read them from stdin.")],
    group: Annotated[
        str | None, typer.Option("--group", metavar="G", help="Their group. By default, the file's name.")
    ] = None,
    jobs: Jobs = None,
    host: OnHost = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show how the file is read.")] = False,
    *,
    flags: RunFlags,
) -> None:
    """Queue a session for each task in a file.

    A .toml file has [[task]] tables. Any other has a task on each line or Markdown list item. Repeated, it
    adds only the tasks that are new. A prompt given with -p is added to every task.

    Examples:
      gz-ia session batch tonight.md --mode autonomous
      gz-ia session batch plan.toml --group release --jobs 2
    """
    from harness.workflows.queue import queue_sessions
    from harness.workflows.task_file import group_for, read_tasks

    if file == flags.prompt_file == "-":
        raise InputError("usage", "the tasks and the prompt cannot both be stdin", "give the prompt with -p")
    options = replace(in_background(run_options(context, flags), flags), host=host)
    tasks = read_tasks(read_text(file), "standard input" if file == "-" else file, options, output.note)
    repo, group = find_repository(), group_for(file) if group is None else group
    if dry_run:
        found = [{"source": task.source, "name": task.name, "prompt": task.options.prompt} for task in tasks]
        if flags.json:
            output.print_json({"group": group, "tasks": found})
        else:
            output.table((), [(str(each["source"]), one_line(each["prompt"] or "")) for each in found])
        return
    submitted = queue_sessions(repo, tasks, group=group, jobs=jobs, progress=output.tell)
    for notice in submitted.notices:
        output.note(notice)
    if known := len(tasks) - len(submitted.added):
        output.note(f"{plural(known, 'task')} had a session already; to run them anew, give another --group")
    _report(repo, group, submitted.sessions, submitted.added, json=flags.json)


def in_background(options: "RunOptions", flags: RunFlags) -> "RunOptions":
    """Nobody watches a queued run start, so it has a screen only if that was asked for."""
    return replace(options, interactive=flags.headless is False, detach=True)


def resume_selected(
    typed: str | None, selection: "Selection", options: "RunOptions", jobs: int | None, *, json: bool
) -> None:
    from harness.cli.filters import open_selected
    from harness.sessions.records import load
    from harness.workflows.queue import requeue

    repo, sessions = open_selected([typed] if typed else None, selection)
    everyone = selection.states or options.prompt
    wanted = [session for session in sessions if everyone or load(repo, session).state != "finished"]
    submitted = requeue(repo, wanted, options, jobs)
    for notice in submitted.notices:
        output.note(notice)
    _report(repo, selection.group, sessions, submitted.added, json=json)


def _report(
    repo: Repository, group: str | None, sessions: list[str], queued: list[str], *, json: bool
) -> None:
    from harness.cli.session_table import print_sessions
    from harness.workflows.listing import describe_each

    found = describe_each(repo, sessions)
    if json:
        output.print_json({"group": group, "sessions": found, "queued": queued})
        return
    print_sessions(found)
    if not queued:
        output.say("Nothing to queue.")
        return
    output.done(f"queued {plural(len(queued), 'session')}" + (f" in the group {group}" if group else ""))
    output.hint(f"see how they stand: gz-ia session list{f' --group {group}' if group else ''}")
    output.hint(f"wait for them: gz-ia session wait {f'--group {group}' if group else '--all'}")
