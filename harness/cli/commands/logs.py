"""`session logs`."""

import sys
from typing import Annotated

import typer

from harness.cli.common import SessionId, open_session
from harness.core import output

_STYLES = {"leak": "red bold", "approval.requested": "yellow", "run.started": "bold", "run.finished": "bold"}


def logs(
    session: SessionId = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing until the run ends.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print each event whole, as a line of JSON.")] = False,
) -> None:
    """Print a session's events.

    Examples:
      gz-ia session logs fix-login -f
      gz-ia session logs fix-login --json | jq 'select(.type == "tool.started")'
    """
    from datetime import datetime

    from harness.cli.host_status import HostStatus
    from harness.sessions.log import as_json_line
    from harness.workflows.logs import session_lines, stage_in_words, summarise_event

    repo, session = open_session(session)
    status = HostStatus(repo, session, output.note)
    for event, line in session_lines(repo, session, follow=follow, each_poll=status.tell_changes):
        if json:
            sys.stdout.buffer.write(as_json_line(event, line))
        else:
            clock = datetime.fromisoformat(event["ts"]).astimezone().time().isoformat("seconds")
            kind = (f"{event['type']:19}", _STYLES.get(event["type"], ""))
            output.say((f"{clock} {stage_in_words(event):8}", "dim"), kind, summarise_event(event))
        if follow:
            sys.stdout.flush()
