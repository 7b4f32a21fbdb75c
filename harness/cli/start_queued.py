"""A queued session's turn has come: make its worktree, and supervise its run. A dispatcher starts this."""

from harness.cli.supervise import supervise_here
from harness.core import debug, output
from harness.core.bugs import as_harness_error
from harness.hosts.following import start_followers
from harness.project.repository import Repository
from harness.runs.spec import RunOptions
from harness.runs.supervisor.frontend import Frontend
from harness.sessions.log import log_event
from harness.sessions.queue import leave_queue
from harness.sessions.records import load
from harness.sessions.socket_folder import make_socket_folder
from harness.workflows.create import create_queued
from harness.workflows.dispatcher import receive
from harness.workflows.start import prepare_run, start_detached


def start_queued(repo: Repository, session: str, owner: str, options: RunOptions) -> None:
    def still_wanted() -> bool:
        record = load(repo, session)
        return bool(record.is_waiting and record.queue and record.queue.owner == owner)

    notices = create_queued(repo, session) if still_wanted() else []
    if not still_wanted():
        return
    prepared = prepare_run(repo, session, options)
    for notice in notices + prepared.notices:
        log_event(repo, session, "note", message=notice)
    if not (prepared.spec and still_wanted()):  # from here on, `stop` waits for the run and ends it
        return
    if prepared.spec.host:
        from harness.workflows.host_queue import start_in_turn

        start_in_turn(repo, prepared.spec, options)
    elif options.interactive:
        start_detached(repo, prepared.spec)
    else:
        frontend = Frontend()
        supervise_here(repo, prepared.spec, frontend, make_socket_folder())
        frontend.writer.finish()


def main() -> None:
    repo, message = receive()
    debug.trace_if_on()
    try:
        start_queued(repo, message["session"], message["owner"], RunOptions.from_json(message["options"]))
    except Exception as raised:
        error = as_harness_error(raised)
        output.report_error(error, as_json=False)  # to supervisor.log
        # What a host refuses could not be checked when it was queued, so the human has yet to see the hints.
        session = message["session"]
        reason = error.with_hints if load(repo, session).host else error.message
        leave_queue(repo, session, "failed", reason, message["owner"])
        start_followers(repo, [load(repo, session)])  # to delete its pod


if __name__ == "__main__":
    main()
