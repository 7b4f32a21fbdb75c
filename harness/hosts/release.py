"""Take a session off its host, once all that is worth keeping is here."""

import os
import shutil

from harness.core.errors import HarnessError
from harness.hosts import mirror
from harness.hosts.connection import Connection
from harness.project.repository import Repository
from harness.sessions.paths import kept_from_host, on_host_mark, temporary_path, worktree_path
from harness.sessions.records import editing, load
from harness.worktrees.shell import Progress, silent
from harness.worktrees.snapshots import add_checkpoint


def require_fetched(repo: Repository, connection: Connection, session: str, lock: int) -> bool:
    """False if the host does not have the session."""
    report = mirror.fetch(repo, connection, session, lock)
    if report and report.files and not load(repo, session).has_worktree:
        report.problem = "it has no worktree here yet"
    if report and report.problem:
        raise HarnessError(
            "cannot_keep",
            f"the newest work of session {session} could not be fetched: {report.problem}",
            f"look at it there: gz-ia session exec {session} -- sh",
        )
    return bool(report)


def save_from_host(repo: Repository, connection: Connection, session: str, *, force: bool) -> list[str]:
    """Keep its conversation and its own ignored files, for its next place. Returns what is not kept.

    They stay one archive, which only a host unpacks.
    """
    placement = load(repo, session).there
    not_kept: list[str] = connection.ask(
        "pack_up",
        list[str],
        session=session,
        token=placement.token,
        force=force,
        own_place=not connection.host.backend.shared,
    )
    with (scratch := temporary_path(repo, "from-host")).open("wb") as file:
        shutil.copyfileobj(connection.received, file)
        os.fsync(file.fileno())
    scratch.replace(kept_from_host(repo, session))
    return not_kept


def delete_from_host(
    repo: Repository, connection: Connection, session: str, *, force: bool, progress: Progress = silent
) -> list[str]:
    """Run `teardown` there, and delete the session with any place of its own. Returns warnings."""
    placement = (record := load(repo, session)).there
    if placement.mirrored and not worktree_path(repo, record).exists():
        add_checkpoint(repo, session, "last fetched", placement.mirrored)
    warnings: list[str] = connection.ask(
        "delete", list[str], progress=progress, session=session, token=placement.token, force=force
    )
    if not connection.host.backend.shared:
        connection.host.backend.delete(placement.place)
    forget_place(repo, session)
    return warnings


def forget_place(repo: Repository, session: str) -> None:
    with editing(repo, session) as record:
        record.placement = None
    on_host_mark(repo, session).unlink(missing_ok=True)
