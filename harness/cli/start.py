"""`session new` and `session resume`."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli import output
from harness.cli.common import Json, SessionId, open_session
from harness.durations import parse_duration
from harness.errors import InputError
from harness.model import Mode, Sandbox
from harness.sessions.repository import Repository, find_repository
from harness.text import decode, plural

if TYPE_CHECKING:
    from harness.workflows.listing import Session
    from harness.workflows.start import Prepared, RunOptions

DriverName = Annotated[
    str | None, typer.Option("--driver", metavar="NAME", help="The agent to run. See: gz-ia driver list.")
]
ModeName = Annotated[Mode | None, typer.Option("--mode", help="What the agent may do without asking.")]
ModelName = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="The model, as the agent names it.")
]
Prompt = Annotated[str | None, typer.Option("--prompt", "-p", metavar="TEXT", help="What to tell the agent.")]
PromptFile = Annotated[
    str | None,
    typer.Option("--prompt-file", metavar="FILE", help="Read the prompt from FILE, or - for stdin."),
]
Headless = Annotated[
    bool | None,
    typer.Option(
        "--headless/--interactive",
        show_default=False,
        help="Run without the agent's own screen, or with it. The default is interactive on a terminal.",
    ),
]
Detach = Annotated[bool, typer.Option("--detach", "-d", help="Run in the background, and return at once.")]
Timeout = Annotated[
    str | None, typer.Option("--timeout", metavar="DUR", help="Fail the run after this long, such as 30m.")
]
SandboxName = Annotated[
    Sandbox | None, typer.Option("--sandbox", help="Make the repository read-only but for the worktree.")
]
Args = Annotated[
    list[str] | None, typer.Argument(metavar="[-- ARGS...]", help="Passed to the agent unchanged.")
]


def new(
    name: Annotated[
        str | None, typer.Option("--name", metavar="ID", help="The session's id. Generated if left out.")
    ] = None,
    base: Annotated[
        str | None, typer.Option("--base", metavar="REF", help="Start from REF instead of HEAD.")
    ] = None,
    issue: Annotated[
        int | None, typer.Option("--issue", metavar="N", help="Make this GitHub issue the task.")
    ] = None,
    no_start: Annotated[bool, typer.Option("--no-start", help="Only make the worktree.")] = False,
    driver: DriverName = None,
    mode: ModeName = None,
    model: ModelName = None,
    prompt: Prompt = None,
    prompt_file: PromptFile = None,
    headless: Headless = None,
    detach: Detach = False,
    timeout: Timeout = None,
    sandbox: SandboxName = None,
    json: Json = False,
    args: Args = None,
) -> None:
    """Make a worktree on a new branch, and start an agent in it.

    Repeated with the same name, it reports that session and starts nothing.

    Examples:
      gz-ia session new --driver claude --mode supervised
      gz-ia session new --name fix-login --detach -p "Fix the login redirect"
      gz-ia session new --mode autonomous --headless --prompt-file task.md
      gz-ia session new --driver shell -- make test
    """
    from harness.workflows.start import prepare_new

    if no_start and (detach or timeout):
        raise InputError(
            "usage", "--no-start leaves nothing to detach or time", "pass those to resume instead"
        )
    options = _options(
        driver, mode, model, prompt, prompt_file, headless, detach, timeout, sandbox, args, json
    )
    repo = find_repository()
    prepared = prepare_new(
        repo, options, name=name, base=base, issue=issue, start=not no_start, progress=output.tell
    )
    _proceed(repo, prepared, detach=detach, json=json)


def resume(
    session: SessionId = None,
    driver: DriverName = None,
    mode: ModeName = None,
    model: ModelName = None,
    prompt: Prompt = None,
    prompt_file: PromptFile = None,
    headless: Headless = None,
    detach: Detach = False,
    timeout: Timeout = None,
    sandbox: SandboxName = None,
    json: Json = False,
    args: Args = None,
) -> None:
    """Start a session's agent, or continue its conversation.

    The driver, mode, model and sandbox stay as they were unless given. Another driver is handed the task,
    the last message and the list of changed files.

    Examples:
      gz-ia session resume fix-login
      gz-ia session resume fix-login --headless -p "Now add a test"
      gz-ia session resume fix-login --driver codex
    """
    from harness.workflows.start import prepare_resume

    options = _options(
        driver, mode, model, prompt, prompt_file, headless, detach, timeout, sandbox, args, json
    )
    repo, session = open_session(session)
    _proceed(repo, prepare_resume(repo, session, options, progress=output.tell), detach=detach, json=json)


def _options(
    driver: str | None,
    mode: Mode | None,
    model: str | None,
    prompt: str | None,
    prompt_file: str | None,
    headless: bool | None,
    detach: bool,
    timeout: str | None,
    sandbox: Sandbox | None,
    args: list[str] | None,
    json: bool,
) -> "RunOptions":
    from harness.workflows.start import RunOptions

    if args and "--" not in sys.argv:
        raise InputError(
            "usage",
            f"unexpected argument {args[0]!r}",
            'a prompt goes after -p, in quotes: -p "…"',
            "a name goes after --name, and arguments for the agent after --",
        )
    if prompt is not None and prompt_file is not None:
        raise InputError("usage", "there are two prompts", "give either --prompt or --prompt-file")
    if prompt_file is not None:
        prompt = read_text(prompt_file)
    if prompt is not None and not prompt.strip():
        raise InputError("invalid_input", "the prompt is empty", "say what the agent is to do, or give none")
    terminal = os.isatty(0) and os.isatty(2 if json else 1)
    if headless is False and not (terminal or detach):
        raise InputError("usage", "an interactive run needs a terminal", "add --detach, and attach later")
    return RunOptions(
        driver=driver,
        mode=mode,
        model=model,
        prompt=prompt and decode(os.fsencode(prompt), "the prompt"),
        interactive=terminal if headless is None else not headless,
        detach=detach,
        timeout=None if timeout is None else parse_duration(timeout),
        sandbox=sandbox,
        args=tuple(args or ()),
    )


def read_text(path: str) -> str:
    if path == "-":
        return decode(sys.stdin.buffer.read(), "standard input")
    try:
        return decode(Path(path).read_bytes(), path)
    except OSError as error:
        raise InputError(
            "invalid_input", f"cannot read {path}: {error.strerror}", "name a text file, or - for stdin"
        ) from error


def _proceed(repo: Repository, prepared: "Prepared", *, detach: bool, json: bool) -> None:
    for notice in prepared.notices:
        output.tell(("note: ", "cyan"), notice)
    code = 0
    if prepared.order and detach:
        from harness.workflows.start import start_detached

        code = 0 if start_detached(repo, prepared.order) else 4
    elif prepared.order:
        from harness.cli.supervise import run_in_foreground

        code = run_in_foreground(repo, prepared.order, json=json)
    with suppress(OSError):  # the terminal may be gone by now
        _report(repo, prepared, json=json)
    raise typer.Exit(code)


def _report(repo: Repository, prepared: "Prepared", *, json: bool) -> None:
    from harness.sessions.records import load
    from harness.workflows.listing import describe, view

    untouched = not prepared.order and not prepared.existed  # so git has nothing to tell
    session = view(repo, load(repo, prepared.session)) if untouched else describe(repo, prepared.session)
    if prepared.existed:
        output.tell(("note: ", "cyan"), f"session {session.id} already exists, so nothing was started")
    if json:
        output.print_json(session)
    elif prepared.existed:
        from harness.cli.listing import print_session

        print_session(session)
    else:
        report_state(session)


def report_state(session: "Session") -> None:
    """One line on where the session stands, and what to do next."""
    id, run, changes = session.id, session.run, session.changes
    counts = f"{plural(changes.files, 'file')} changed, +{changes.added} -{changes.deleted}"
    review = [f"review it: gz-ia session diff {id}", f"land it: gz-ia session get {id}"] * bool(changes.files)
    if not run:
        output.done(f"session {id} is ready in {session.path}")
        hints = [f"start its agent: gz-ia session resume {id}"]
    elif session.state == "finished":
        output.done(f"session {id} finished: {counts if changes.files else 'no changes'}")
        hints = review
    elif run.finished:
        verb = "was lost" if session.state == "lost" else session.state
        output.say(("✗ ", "red"), f"session {id} {verb}: {run.reason}")
        hints = [
            *review[:1],
            f"see what happened: gz-ia session logs {id}",
            f"go on: gz-ia session resume {id}",
        ]
    else:
        output.done(f"session {id} is running in the background")
        hints = [f"watch it: gz-ia session {'attach' if run.interactive else 'logs -f'} {id}"]
    for warning in session.warnings:
        output.warn(warning)
    for step in hints:
        output.hint(step)
