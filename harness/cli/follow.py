"""A run on a host is always detached. Started in the foreground, it is shown here as a local one is."""

import subprocess
import sys

from harness.cli.console import Console
from harness.core import output
from harness.project.repository import Repository
from harness.runs.io.pipes import QueuedWriter
from harness.runs.spec import RunSpec
from harness.sessions.paths import log_path
from harness.sessions.records import is_live, load
from harness.workflows import control
from harness.workflows.logs import session_events
from harness.workflows.start import start_detached
from orchy import EventBus


def follow_on_host(repo: Repository, spec: RunSpec, *, json: bool) -> int:
    """Returns the command's exit code."""
    session, log = spec.session, log_path(repo, spec.session)
    output.tell((f"session {session}: {spec.driver}, {spec.mode}, on {spec.host}", "dim"))
    offset = log.stat().st_size if log.exists() else 0
    if not start_detached(repo, spec, output.tell, output.note):
        return 4
    try:
        if reason := (record := load(repo, session)).is_waiting and record.reason:
            output.note(reason)
        if spec.interactive:
            _attach(repo, session)
        else:
            _show_events(repo, session, offset, json)
    except KeyboardInterrupt:
        control.stop(repo, [session])
        return 130
    return 4 if load(repo, session).state in control.BAD_STATES else 0


def _attach(repo: Repository, session: str) -> None:
    from harness.workflows.host_control import fetch_now

    for event in session_events(repo, session, follow=True):
        if not load(repo, session).is_waiting and event["type"] == "run.started":
            break
    if is_live(repo, session):
        subprocess.run(control.attach_argv(repo, session))
        fetch_now(repo, session)


def _show_events(repo: Repository, session: str, offset: int, json: bool) -> None:
    writer, bus = QueuedWriter(), EventBus()
    Console(writer, sys.stderr if json else sys.stdout).subscribe(bus)
    try:
        for event in session_events(repo, session, follow=True, offset=offset):
            match event["type"], event["data"]:
                case "message", {"role": "stdout" | "stderr" as stream, "text": text}:
                    bus.publish("output", {"stream": stream, "text": f"{text}\n"})
            bus.publish(event["type"], event["data"])
    finally:
        writer.finish()
