"""Give one session its entry in the queue."""

import time
from dataclasses import asdict, replace

from harness.core.secrets import mask
from harness.project.repository import Repository
from harness.runs.spec import RunOptions
from harness.sessions.queue import will_start
from harness.sessions.records import editing, is_live
from harness.sessions.schema import LIVE_STATES, QueueEntry, Record
from harness.workflows.dispatcher import Submission
from harness.workflows.queued_options import options_for


def can_be_queued(repo: Repository, record: Record) -> bool:
    if record.state == "queued":
        return not will_start(repo, record)
    return record.state not in (*LIVE_STATES, "creating", "removed") and not is_live(repo, record.id)


def requeue_one(
    repo: Repository, waiting: Submission, session: str, given: RunOptions, jobs: int | None = None
) -> bool:
    with editing(repo, session) as record:
        if not can_be_queued(repo, record):
            return False
        entry = new_entry(waiting, session, replace(options_for(record, given), detach=True))
        entry.runs, entry.made = record.runs, record.has_worktree
        entry.jobs = jobs
        if old := record.queue:
            entry.order, entry.key, entry.jobs = old.order, old.key, jobs or old.jobs
            entry.after = [] if record.run else old.after
        record.state, record.queue = "queued", entry
    return True


def new_entry(waiting: Submission, session: str, options: RunOptions) -> QueueEntry:
    """The dispatcher gets the options whole, and the record gets them without their secrets."""
    waiting.options[session] = asdict(options)
    secret_args = mask(list(options.args)) != list(options.args)
    stored = mask(asdict(replace(options, args=()) if secret_args else options))
    return QueueEntry(owner=waiting.id, order=time.time_ns() // 1000, options=stored, secret_args=secret_args)
