"""The records are the queue. This reads and changes one session's place in it."""

from harness.core.files import is_locked
from harness.core.secrets import mask
from harness.project.repository import Repository
from harness.sessions.log import log_event
from harness.sessions.paths import dispatcher_lock, place_lock, place_locks
from harness.sessions.records import editing, is_on_host, load
from harness.sessions.schema import Record, State, now


def will_start(repo: Repository, record: Record) -> bool:
    """Whether a process is there to start it. None is after a pause, a kill or a reboot."""
    if is_on_host(repo, record.id):
        return True
    owner = record.queue and record.queue.owner
    return bool(owner and is_locked(dispatcher_lock(repo, owner))) or is_locked(place_lock(repo, record.id))


def held_places(repo: Repository) -> set[str]:
    """The sessions that the queue has started, until their runs end. The caller holds the queue's lock."""
    for path in place_locks(repo).values():
        if not is_locked(path):
            path.unlink()
    return set(place_locks(repo))


def is_stalled(repo: Repository, record: Record) -> bool:
    """It is queued, and stays so until the human resumes it."""
    if record.state != "queued" or will_start(repo, record):
        return False
    return load(repo, record.id).state == "queued"  # it may have run since the caller read the record


def leave_queue(repo: Repository, session: str, state: State, reason: str, owner: str | None = None) -> bool:
    """False if it was not waiting, or not for `owner`. With the state `queued`, this pauses it."""
    with editing(repo, session) as record:
        entry = record.queue
        if not entry or not record.is_waiting or owner not in (None, entry.owner):
            return False
        entry.owner, entry.reason, entry.left = None, mask(reason), now()
        if record.state == "queued":  # one that is being created becomes `stopped` when that is done
            record.state = state
    log_event(repo, session, "note", message=reason)
    return True
