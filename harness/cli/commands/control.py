"""`session attach`, `send`, `stop` and `wait`."""

import os
import sys
from typing import Annotated

import typer

from harness.cli.common import Json, SessionId, SessionIds, complete_session, open_session, open_sessions
from harness.core import output
from harness.core.errors import HarnessError
from harness.core.text import decode, parse_duration

_DELIVERIES = {
    "typed": "sent to {}",
    "queued": "queued for {}, until its turn ends",
    "resumed": "session {} is continuing in the background",
}


def attach(session: SessionId = None) -> None:
    """Show a detached interactive agent in this terminal. Ctrl-Q detaches again.

    Examples:
      gz-ia session attach fix-login
    """
    import subprocess

    from harness.cli.commands.start import report_state
    from harness.workflows.control import attach_argv
    from harness.workflows.listing import describe
    from harness.workflows.recovery import recover

    repo, session = open_session(session)
    argv = attach_argv(repo, session)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise HarnessError(
            "no_terminal", "attaching needs a terminal", f"follow it instead: gz-ia session logs -f {session}"
        )
    failed = subprocess.run(argv).returncode
    recover(repo, [session])
    found = describe(repo, session)
    if failed and found.run and not found.run.finished:
        raise HarnessError("tmux", "tmux could not attach", "its own message is above")
    report_state(found)


def send(
    session: Annotated[
        str,
        typer.Argument(
            metavar="ID", help="A session's id, or a unique prefix.", autocompletion=complete_session
        ),
    ],
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The message, or - to read it from stdin.")],
    json: Json = False,
) -> None:
    """Send a message to a session's agent.

    A live agent gets it when its turn is over, and never while it shows a dialog. With no live run, the
    conversation continues headless, in the background.

    Examples:
      gz-ia session send fix-login "Now add a test"
      gz-ia session send fix-login - < review.md
    """
    from harness.cli.commands.start import report_state
    from harness.cli.run_flags import read_text
    from harness.workflows.listing import describe
    from harness.workflows.send import send_message

    repo, session = open_session(session)
    message = read_text(text) if text == "-" else decode(os.fsencode(text), "the message")
    sent = send_message(repo, session, message)
    for notice in sent.notices:
        output.note(notice)
    if json:
        output.print_json({**dict(describe(repo, session)), "delivery": sent.delivery})
    elif sent.delivery == "failed":
        report_state(describe(repo, session))
    else:
        output.done(_DELIVERIES[sent.delivery].format(session))
    raise typer.Exit(4 if sent.delivery == "failed" else 0)


def stop(sessions: SessionIds = None, json: Json = False) -> None:
    """End runs: SIGTERM to every process of the agent, then SIGKILL. Their work is kept.

    Examples:
      gz-ia session stop fix-login add-tests
    """
    from harness.workflows import control
    from harness.workflows.listing import describe

    repo, sessions = open_sessions(sessions)
    stopped = control.stop(repo, sessions)
    if json:
        output.print_json({"sessions": [describe(repo, session) for session in sessions], "stopped": stopped})
        return
    for session in sessions:
        if session in stopped:
            output.done(f"stopped {session}")
        else:
            output.say(f"session {session} is not running")


def wait(
    sessions: SessionIds = None,
    timeout: Annotated[
        str | None, typer.Option("--timeout", metavar="DUR", help="Give up after this long, with exit 124.")
    ] = None,
    json: Json = False,
) -> None:
    """Wait until each session has ended, is idle or needs approval.

    Exits 4 if one of them is failed, stopped or lost.

    Examples:
      gz-ia session wait fix-login && gz-ia session diff fix-login
      gz-ia session wait fix-login add-tests --timeout 30m --json
    """
    from harness.cli.commands.listing import print_sessions
    from harness.workflows import control
    from harness.workflows.listing import describe

    seconds = None if timeout is None else parse_duration(timeout)
    repo, sessions = open_sessions(sessions)
    in_time = control.wait(repo, sessions, seconds)
    found = [describe(repo, session) for session in sessions]
    bad = [session for session in found if session.state in control.BAD_STATES]
    if json:
        output.print_json({"sessions": found, "timed_out": not in_time})
    else:
        print_sessions(found)
        for session in bad:
            output.warn(f"{session.id} {session.state}: {session.run.reason if session.run else 'unknown'}")
        if any(session.state == "needs_approval" for session in found):
            output.hint("see what is asked: gz-ia approval list")
        if not in_time:
            output.warn(f"gave up waiting after {timeout}; nothing was stopped")
    raise typer.Exit(124 if not in_time else 4 if bad else 0)
