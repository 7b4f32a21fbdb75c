"""Read and write session records."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from harness.core.errors import HarnessError, InputError
from harness.core.files import is_locked, locked, write_atomically
from harness.project.repository import Repository
from harness.sessions.env_files import register_when_needed
from harness.sessions.paths import (
    all_ids,
    on_host_mark,
    record_lock,
    record_path,
    rewrite_journal,
    run_lock,
    worktree_path,
)
from harness.sessions.schema import NEWEST_FORMAT, Record


def is_on_host(repo: Repository, session: str) -> bool:
    """It runs or is queued on its host, as far as we know."""
    return on_host_mark(repo, session).exists()


def is_live(repo: Repository, session: str) -> bool:
    """On a host, a session that waits in the host's queue counts too."""
    return is_locked(run_lock(repo, session)) or is_on_host(repo, session)


def load(repo: Repository, session: str) -> Record:
    path = record_path(repo, session)
    try:
        data = json.loads(path.read_bytes())
        version = data.get("v") if isinstance(data, dict) else None
        if isinstance(version, int) and version > NEWEST_FORMAT:
            raise HarnessError(
                "newer_format",
                f"session {session} was written by a newer gz-ia "
                f"(format {version}; this one reads {NEWEST_FORMAT})",
                "upgrade gz-ia; the session was left untouched",
            )
        record = Record.model_validate(data)
        if record.id != session:
            raise ValueError(f"it says that its id is {record.id!r}")
    except FileNotFoundError:
        raise InputError(
            "unknown_session", f"there is no session {session!r}", "see them all: gz-ia session list --all"
        ) from None
    except (ValueError, OSError, RecursionError) as error:
        raise HarnessError(
            "damaged_record",
            f"the record of session {session} is damaged: {path}: {_first_problem(error)}",
            "its worktree and branch are untouched; to rebuild the record from them: gz-ia session prune",
        ) from error
    _register_secrets(repo, record)
    return record


def _register_secrets(repo: Repository, record: Record) -> None:
    """Here, because whoever writes about a session has loaded it. Either copy of a file may have changed."""
    revision = (record.provisioned.finished_at, record.provisioned.setup_pending, record.run and record.run.n)
    for folder in (repo.checkout, worktree_path(repo, record)):
        register_when_needed(folder, tuple(record.provisioned.copied), revision)


def load_present(repo: Repository, session: str) -> Record:
    """The record of a session that has a worktree to work on."""
    record = load(repo, session)
    if record.state == "removed":
        raise HarnessError(
            "removed", f"session {session} was removed", f"bring it back: gz-ia session restore {session}"
        )
    if record.state == "creating":
        raise HarnessError(
            "creating", f"session {session} is still being created", f"gz-ia session wait {session}"
        )
    if not record.has_worktree:
        raise HarnessError(
            "not_started",
            f"session {session} is {record.state}, and gets its worktree only when it starts",
            *[f"wait for it: gz-ia session wait {session}"] * (record.state == "queued"),
            f"start it now: gz-ia session resume {session}",
        )
    if rewrite_journal(repo, session).exists():
        raise HarnessError(
            "operation_in_progress",
            f"session {session} is in the middle of a sync or a rewind",
            f"wait for it; if it was interrupted, this rolls it back: gz-ia session show {session}",
        )
    return record


def load_all(
    repo: Repository, sessions: Iterable[str] | None = None
) -> tuple[list[Record], dict[str, HarnessError]]:
    """The readable records, oldest first, and what is wrong with each of the others."""
    records, problems = [], {}
    for session in all_ids(repo) if sessions is None else sessions:
        try:
            records.append(load(repo, session))
        except HarnessError as error:
            if error.kind != "unknown_session":  # deleted since we listed it
                problems[session] = error
    return sorted(records, key=lambda r: (r.created, r.queue.order if r.queue else 0)), problems


def save(repo: Repository, record: Record) -> None:
    record.v = record.format_needed
    # The standard library's encoder, unlike pydantic's, keeps file names that are not UTF-8.
    write_atomically(record_path(repo, record.id), json.dumps(record.model_dump(), indent=1) + "\n")


@contextmanager
def editing(repo: Repository, session: str) -> Iterator[Record]:
    """Change a record without losing another process's change. Keep the block short."""
    with locked(record_lock(repo, session)):
        record = load(repo, session)
        yield record
        save(repo, record)


def _first_problem(error: Exception) -> str:
    if isinstance(error, ValidationError):
        problem = error.errors()[0]
        return f"{'.'.join(map(str, problem['loc'])) or 'the whole file'}: {problem['msg']}"
    return str(error)
