"""Refuse to build on a session or a checkout that is in the middle of something."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from harness.core.errors import ConflictError, HarnessError
from harness.core.files import locked
from harness.git.refs import branch_and_commit, current_branch
from harness.git.runner import Git
from harness.git.status import operation_in_progress
from harness.project.repository import Repository
from harness.sessions.paths import work_lock
from harness.sessions.records import is_live, load_present
from harness.sessions.schema import Record, Snapshot
from harness.worktrees.conflicts import with_sync_markers
from harness.worktrees.locate import open_worktree
from harness.worktrees.snapshots import Capture


def require_resolved(repo: Repository, record: Record, captured: Capture) -> None:
    if files := captured.snapshot.conflicts:
        raise unresolved_error(record.id, f"session {record.id} has unresolved conflicts:", files)
    require_no_operation(repo, record)


def unresolved_files(repo: Repository, record: Record, snapshot: Snapshot) -> list[str]:
    """A snapshot that the first release took does not name the files that were staged with their markers."""
    return snapshot.conflicts or with_sync_markers(repo, record, snapshot.tree)


def require_no_operation(repo: Repository, record: Record) -> None:
    """In the middle of a rebase the files are only part of the work. A resolved merge is whole."""
    admin = open_worktree(repo, record).git_dir
    assert admin
    there = record.placement.operation if record.placement else None
    if (operation := there or operation_in_progress(admin)) not in (None, "merge"):
        way_out = "bisect reset" if operation == "bisect" else f"{operation} --abort"
        raise HarnessError(
            "operation_in_progress",
            f"session {record.id} is in the middle of a {operation}",
            f"let the agent finish it, or: gz-ia session exec {record.id} -- git {way_out}",
        )


def unresolved_error(session: str, heading: str, files: list[str]) -> ConflictError:
    return ConflictError(
        heading,
        files,
        f"have its agent resolve them: gz-ia session resolve {session}",
        f"or edit them yourself, then: gz-ia session exec {session} -- git add -A",
    )


def checked_out(repo: Repository) -> tuple[str, str]:
    """The human's branch and its commit, if a commit made there now would stay."""
    if operation := operation_in_progress(repo.git_dir):
        raise HarnessError(
            "operation_in_progress",
            f"your checkout is in the middle of a {operation}; nothing was changed",
            "finish or abort it first; `git status` says how",
        )
    if not (position := branch_and_commit(repo.git)):
        raise HarnessError(
            "detached_head",
            "your checkout is not on a branch with a commit, so what lands there could be lost",
            "switch to a branch: git switch BRANCH, or git switch -c NEW",
        )
    return position


@contextmanager
def lock_idle_session(repo: Repository, session: str, action: str) -> Iterator[tuple[Record, Git]]:
    """The session, with no run in it and none able to start."""
    repo.require_human(f"{action} a session")
    with locked(work_lock(repo, session)) as lock:
        record = load_present(repo, session)
        if is_live(repo, session):
            raise HarnessError(
                "session_live",
                f"cannot {action} session {session} while its agent is running",
                f"wait for it, or: gz-ia session stop {session}",
            )
        git = open_worktree(repo, record)
        require_no_operation(repo, record)
        if current_branch(git) != record.branch:
            raise HarnessError(
                "left_branch",
                f"session {session} has left its branch, {record.branch}",
                f"move the branch to its work: gz-ia session exec {session} -- git switch -C {record.branch}",
            )
        yield record, replace(git, lock=lock)
