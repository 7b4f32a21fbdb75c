"""`session attach`, `send`, `stop` and `wait`."""

import os
import sys
from typing import Annotated

import typer

from harness.cli.common import Json, RequiredSessionId, SessionId, SessionIds, open_session
from harness.cli.filters import Every, InGroup, InState, Since, open_selected, selection_from
from harness.core import output
from harness.core.errors import HarnessError
from harness.core.text import decode, parse_duration

_DELIVERIES = {
    "typed": "sent to {}",
    "queued": "queued for {}, until its turn ends",
    "resumed": "session {} is continuing in the background",
}


def attach(
    session: SessionId = None, quiet: Annotated[bool, typer.Option("--quiet", hidden=True)] = False
) -> None:
    """Show a detached interactive agent in this terminal. Ctrl-Q detaches again.

    Examples:
      gz-ia session attach fix-login
    """
    import subprocess

    from harness.cli.commands.start import report_state
    from harness.sessions.records import load
    from harness.workflows.control import attach_argv
    from harness.workflows.listing import describe
    from harness.workflows.recovery import recover

    repo, session = open_session(session)
    argv = attach_argv(repo, session)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise HarnessError(
            "no_terminal", "attaching needs a terminal", f"follow it instead: gz-ia session logs -f {session}"
        )
    failed = 0
    if load(repo, session).host:
        from harness.cli.follow import attach_on_host

        attach_on_host(repo, session, argv)
    else:
        failed = subprocess.run(argv).returncode
    if quiet:  # on a host, whose other side reports
        raise typer.Exit(failed)
    recover(repo, [session])
    found = describe(repo, session)
    if failed and found.run and not found.run.finished:
        raise HarnessError("tmux", "tmux could not attach", "its own message is above")
    report_state(found)


def send(
    session: RequiredSessionId,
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


def stop(
    sessions: SessionIds = None,
    group: InGroup = None,
    state: InState = None,
    since: Since = None,
    every: Every = False,
    json: Json = False,
) -> None:
    """End runs: SIGTERM to every process of the agent, then SIGKILL. Their work is kept.

    A queued session leaves the queue.

    Examples:
      gz-ia session stop fix-login add-tests
      gz-ia session stop --group tonight --state queued
    """
    from harness.workflows import control
    from harness.workflows.listing import describe_each

    repo, found = open_selected(sessions, selection_from(group, state, since), every=every)
    stopped = control.stop(repo, found)
    if json:
        output.print_json({"sessions": describe_each(repo, found), "stopped": stopped})
        return
    for session in found:
        if session in stopped:
            output.done(f"stopped {session}")
        elif sessions:
            output.say(f"session {session} is not running")
    if found and not sessions and not stopped:
        output.say(f"session {found[0]} is not running" if len(found) == 1 else "None of them is running.")


def wait(
    sessions: SessionIds = None,
    group: InGroup = None,
    state: InState = None,
    since: Since = None,
    every: Every = False,
    any_one: Annotated[bool, typer.Option("--any", help="Return as soon as one of them is done.")] = False,
    timeout: Annotated[
        str | None, typer.Option("--timeout", metavar="DUR", help="Give up after this long, with exit 124.")
    ] = None,
    json: Json = False,
) -> None:
    """Wait until each session has ended, is idle or needs approval.

    Exits 4 if one of them is failed, stopped or lost, or is in a queue that is paused.

    Examples:
      gz-ia session wait fix-login && gz-ia session diff fix-login
      gz-ia session wait fix-login add-tests --timeout 30m --json
      gz-ia session wait --group tonight
      gz-ia session wait --any --state running
    """
    from harness.cli.session_table import print_sessions
    from harness.workflows import control
    from harness.workflows.listing import describe_each

    seconds = None if timeout is None else parse_duration(timeout)
    repo, sessions = open_selected(sessions, selection_from(group, state, since), every=every or any_one)
    in_time = control.wait(repo, sessions, seconds, any_one=any_one)
    found = describe_each(repo, sessions)
    bad = [session for session in found if session.state in control.BAD_STATES or session.stalled]
    if json:
        output.print_json({"sessions": found, "timed_out": not in_time})
    else:
        print_sessions(found, reasons_as_warnings=True)
        if any(session.state == "needs_approval" for session in found):
            output.hint("see what is asked: gz-ia approval list")
        if not in_time:
            output.warn(f"gave up waiting after {timeout}; nothing was stopped")
    raise typer.Exit(124 if not in_time else 4 if bad else 0)
