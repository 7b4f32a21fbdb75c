"""Refuse to build on a session or a checkout that is in the middle of something."""

from harness.core.errors import ConflictError, HarnessError
from harness.git.refs import branch_and_commit
from harness.git.status import operation_in_progress
from harness.project.repository import Repository
from harness.sessions.schema import Record, Snapshot
from harness.worktrees.locate import open_worktree
from harness.worktrees.snapshots import Capture


def require_resolved(repo: Repository, record: Record, captured: Capture) -> None:
    if files := unresolved_files(repo, record, captured.snapshot):
        raise unresolved_error(record.id, f"session {record.id} has unresolved conflicts:", files)
    require_no_operation(repo, record)


def unresolved_files(repo: Repository, record: Record, snapshot: Snapshot) -> list[str]:
    return snapshot.conflicts or _with_markers(repo, record, snapshot)


def require_no_operation(repo: Repository, record: Record) -> None:
    """In the middle of a rebase the files are only part of the work. A resolved merge is whole."""
    admin = open_worktree(repo, record).git_dir
    assert admin
    if (operation := operation_in_progress(admin)) not in (None, "merge"):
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
        f'ask the agent: gz-ia session resume {session} -p "Resolve the merge conflicts and commit"',
        f"or edit them yourself, then: gz-ia session exec {session} -- git add -A",
    )


def _with_markers(repo: Repository, record: Record, snapshot: Snapshot) -> list[str]:
    """`git add` clears a conflict from the index whether or not anyone resolved it."""
    if not record.sync_conflicts:
        return []
    search = ("grep", "-l", "-z", "--no-color", "-E", "^(<{7,}|>{7,}) harness/[^/]+/(session|incoming)")
    found = repo.git.maybe("--literal-pathspecs", *search, snapshot.tree, "--", *record.sync_conflicts) or ""
    return [name.partition(":")[2] for name in found.split("\0")[:-1]]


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
