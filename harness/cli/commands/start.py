"""`session new` and `session resume`."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.commands.batch import Jobs, OnHost, in_background, resume_selected
from harness.cli.common import SessionId, complete_session, from_root, open_session
from harness.cli.consent import TrustPull, consent_from
from harness.cli.filters import InGroup, InState, Since, selection_from
from harness.cli.run_flags import RunFlags, run_options, with_run_flags
from harness.core import output
from harness.core.errors import HarnessError, InputError
from harness.core.text import plural
from harness.project.repository import Repository, find_repository

if TYPE_CHECKING:
    from harness.workflows.listing import Session
    from harness.workflows.start import Prepared


@with_run_flags
def new(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Option("--name", metavar="ID", help="The session's id. By default, from its task.")
    ] = None,
    base: Annotated[
        str | None,
        typer.Option("--base", metavar="REF", help="Start from REF, or a remote's branch, and not HEAD."),
    ] = None,
    from_: Annotated[
        str | None,
        typer.Option("--from", metavar="ID", help="Start from that session's work, committed or not."),
    ] = None,
    with_changes: Annotated[
        bool, typer.Option("--with-changes", help="Start from your uncommitted edits too. They stay yours.")
    ] = False,
    pr: Annotated[
        str | None,
        typer.Option("--pr", metavar="N", help="Start from a pull request: N, OWNER/REPO#N or a URL."),
    ] = None,
    branch: Annotated[
        str | None, typer.Option("--branch", metavar="NAME", help="The exact name of the session's branch.")
    ] = None,
    folder: Annotated[
        str | None,
        typer.Option("--dir", metavar="PATH", help="The folder in which the agent and exec start."),
    ] = None,
    issue: Annotated[
        str | None,
        typer.Option(
            "--issue", metavar="ISSUE", help="Make a GitHub issue the task: N, OWNER/REPO#N or a URL."
        ),
    ] = None,
    queue: Annotated[
        bool,
        typer.Option("--queue", help="Wait in the background until fewer than max_running runs are live."),
    ] = False,
    after: Annotated[
        list[str] | None,
        typer.Option(
            "--after",
            metavar="ID",
            help="Queue it until ID has finished well. Repeatable.",
            autocompletion=complete_session,
        ),
    ] = None,
    group: Annotated[str | None, typer.Option("--group", metavar="G", help="Put it in a group.")] = None,
    count: Annotated[
        int | None, typer.Option("--count", metavar="N", help="A race: give the task to N sessions.")
    ] = None,
    host: OnHost = None,
    no_start: Annotated[bool, typer.Option("--no-start", help="Only make the worktree.")] = False,
    yes: TrustPull = False,
    *,
    flags: RunFlags,
) -> None:
    """Make a worktree on a new branch, and start an agent in it.

    Repeated with the same name, it reports that session and starts nothing. With --count, or several
    drivers, it starts a race: a group of sessions with one task, for `compare`.

    Examples:
      gz-ia session new --driver claude --mode supervised
      gz-ia session new --name fix-login --detach -p "Fix the login redirect"
      gz-ia session new --mode autonomous --headless --prompt-file task.md
      gz-ia session new --with-changes --dir . --branch feature/ABC-123
      gz-ia session new --after fix-login -p "Update the changelog"
      gz-ia session new --from fix-login -p "Build on that fix"
      gz-ia session new --name fix --driver claude,codex -p "Fix the flaky test"
      gz-ia session new --host box --detach -p "Port the parser"
      gz-ia session new --driver shell -- make test
    """
    from harness.workflows.start import Prepared, prepare_new
    from harness.workflows.starting_point import NewOptions

    if no_start and (flags.detach or flags.timeout):
        raise InputError(
            "usage", "--no-start leaves nothing to detach or time", "pass those to resume instead"
        )
    if no_start and (queue or after):
        raise InputError("usage", "--no-start leaves nothing to queue", "give one or the other")
    queue = queue or bool(after)
    options = replace(run_options(context, replace(flags, detach=flags.detach or queue)), host=host)
    repo = find_repository()
    # Resolved, because git tracks a linked folder under its real name.
    inside = None if folder is None else from_root(repo, folder and os.path.realpath(folder))
    new = NewOptions(
        base=base, from_=from_, with_changes=with_changes, pr=pr, branch=branch, dir=inside, issue=issue
    )
    if count is not None or "," in (options.driver or ""):
        from harness.cli.commands.compare import report_race
        from harness.workflows.queue import Task
        from harness.workflows.race import start_race

        if flags.headless is False:
            raise InputError("usage", "the sessions of a race are headless", "leave out --interactive")
        race = start_race(
            repo,
            Task(options=in_background(options, flags), new=new, name=name, after=tuple(after or ())),
            count=count,
            group=group,
            queue=queue,
            start=not no_start,
            consent=consent_from(yes),
            progress=output.tell,
        )
        report_race(repo, race, json=flags.json)
    if queue or (from_ and not no_start and _must_wait_for(repo, from_)):
        from harness.workflows.queue import Task, queue_sessions

        task = Task(options=in_background(options, flags), new=new, name=name, after=tuple(after or ()))
        done = queue_sessions(repo, [task], group=group, consent=consent_from(yes), progress=output.tell)
        run_and_report(repo, Prepared(done.sessions[0], None, not done.added, done.notices), json=flags.json)
    prepared = prepare_new(
        repo,
        options,
        name=name,
        group=group,
        new=new,
        start=not no_start,
        consent=consent_from(yes),
        progress=output.tell,
    )
    if folder is None and not prepared.existed:
        _mention_dir(repo)
    run_and_report(repo, prepared, json=flags.json)


def _must_wait_for(repo: Repository, typed: str) -> bool:
    from harness.workflows.lookup import find_session
    from harness.workflows.queue import is_at_work

    return is_at_work(repo, find_session(repo, typed, output.note))


def _mention_dir(repo: Repository) -> None:
    with suppress(HarnessError):
        if (here := from_root(repo, ".")) != ".":
            output.note(f"the agent starts at the root of its worktree; --dir . would start it in {here}")


@with_run_flags
def resume(
    context: typer.Context,
    session: SessionId = None,
    group: InGroup = None,
    state: InState = None,
    since: Since = None,
    jobs: Jobs = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Begin a new conversation, which is told the work so far.")
    ] = False,
    feedback: Annotated[
        bool, typer.Option("--feedback", help="Hand over its pull request's failing checks and comments.")
    ] = False,
    yes: TrustPull = False,
    *,
    flags: RunFlags,
) -> None:
    """Start a session's agent, or continue its conversation.

    The driver, mode, model and sandbox stay as they were unless given. Another driver is handed the task,
    the last message and the list of changed files.

    Sessions that a filter selects go through the queue. Finished ones are left alone, unless you give a
    prompt or name that state.

    Examples:
      gz-ia session resume fix-login
      gz-ia session resume fix-login --headless -p "Now add a test"
      gz-ia session resume fix-login --driver codex
      gz-ia session resume --group tonight
    """
    from harness.workflows.start import prepare_resume

    selection = selection_from(group, state, since)
    if jobs and not selection.filters:
        raise InputError("usage", "--jobs is for several sessions", "select them with --group or --state")
    if feedback and selection.filters:
        raise InputError("usage", "--feedback is for one session", "name it, and leave out the filters")
    options = run_options(context, replace(flags, detach=flags.detach or selection.filters))
    options = replace(options, fresh=fresh)
    named = len(options.args) == len(flags.args or ())  # if not, the parser took the first of ARGS for the id
    if selection.filters:
        typed = session if named else None
        resume_selected(typed, selection, in_background(options, flags), jobs, json=flags.json)
        return
    repo, session = open_session(session if named else None, exact=yes)
    if feedback:
        from harness.workflows.pull_feedback import with_feedback

        options = with_feedback(repo, session, options, output.note)
    prepared = prepare_resume(repo, session, options, consent=consent_from(yes), progress=output.tell)
    run_and_report(repo, prepared, json=flags.json)


def run_and_report(repo: Repository, prepared: "Prepared", *, json: bool, must_resolve: bool = False) -> None:
    for notice in prepared.notices:
        warning = notice.removeprefix("warning: ")
        output.note(notice) if warning == notice else output.warn(warning)
    code = 0
    if prepared.spec and prepared.spec.detach:
        from harness.workflows.start import start_detached

        code = 0 if start_detached(repo, prepared.spec, output.tell, output.note) else 4
    elif prepared.spec:
        if prepared.spec.host:
            from harness.cli.follow import follow_on_host as run_in_foreground
        else:
            from harness.cli.supervise import run_in_foreground

        code = run_in_foreground(repo, prepared.spec, json=json)
        if must_resolve and not code:
            from harness.workflows.resolve import require_all_resolved

            require_all_resolved(repo, prepared.session)
    with suppress(OSError):  # the terminal may be gone by now
        _report(repo, prepared, json=json)
    raise typer.Exit(code)


def _report(repo: Repository, prepared: "Prepared", *, json: bool) -> None:
    from harness.sessions.records import load
    from harness.workflows.listing import describe, view

    only_created = not prepared.spec and not prepared.existed  # so there are no changes to count
    session = view(repo, load(repo, prepared.session)) if only_created else describe(repo, prepared.session)
    if prepared.existed:
        output.note(f"session {session.id} already exists, so nothing was started")
    if json:
        output.print_json(session)
    elif prepared.existed:
        from harness.cli.commands.listing import print_session

        print_session(session)
    else:
        report_state(session)
        if session.state == "failed":
            record = load(repo, session.id)
            if record.run and record.run.n > 1 and record.driver in record.conversations:
                output.hint(f"or begin a new conversation: gz-ia session resume {session.id} --fresh")


def report_state(session: "Session") -> None:
    """One line on where the session stands, and what to do next."""
    id, run, changes = session.id, session.run, session.changes
    counts = f"{plural(changes.files, 'file')} changed, +{changes.added} -{changes.deleted}"
    review = [f"review it: gz-ia session diff {id}"] * bool(changes.files)
    if session.state == "unreachable":
        output.say(("? ", "yellow"), f"session {id} is unreachable: {session.reason}")
        hints = [f"wait for it: gz-ia session wait {id}"]
    elif session.state == "queued" or (not run and session.state != "ready"):
        waits = f", after {', '.join(session.after)}" if session.after else ""
        output.done(f"session {id} is queued{waits}" + (f": {session.reason}" if session.reason else ""))
        hints = [f"wait for it: gz-ia session wait {id}"]
    elif not run:
        output.done(f"session {id} is ready in {session.path}")
        hints = [f"start its agent: gz-ia session resume {id}"]
    elif session.state == "finished":
        output.done(f"session {id} finished: {counts if changes.files else 'no changes'}")
        hints = _landing_hints(id, review) if review and not session.landed else []
    elif run.finished:
        verb = "was lost" if session.state == "lost" else session.state
        output.say(("✗ ", "red"), f"session {id} {verb}: {run.reason}")
        hints = [
            *review,
            f"see what happened: gz-ia session logs {id}",
            f"go on: gz-ia session resume {id}{_flag_to_go_on(id)}",
        ]
    else:
        output.done(
            f"session {id} is running " + (f"on {session.host}" if session.host else "in the background")
        )
        hints = [f"watch it: gz-ia session {'attach' if run.interactive else 'logs -f'} {id}"]
    for warning in session.warnings:
        output.warn(warning)
    for step in hints:
        output.hint(step)


def _flag_to_go_on(session: str) -> str:
    """A spent budget refuses a plain resume, and rounds that have failed are not repeated by one."""
    from harness.runs.budget import used_up
    from harness.runs.spec import RunOptions
    from harness.sessions.records import load

    record = load(find_repository(), session)
    if measure := used_up(RunOptions().with_defaults_from(record), record.totals):
        return f" --max-{measure} MORE"
    failing = record.totals.rounds and record.checked and not record.checked.ok
    return " --until-check" if failing else ""


def _landing_hints(session: str, review: list[str]) -> list[str]:
    from harness.review.hints import workable

    (step,) = workable(find_repository(), [f"land it: gz-ia session get {session}"])
    return [step] if step.endswith("--since-review") else [*review, step]
