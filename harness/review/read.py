"""What a session was asked, what it says and what it changed."""

import posixpath

from harness.core.errors import InputError
from harness.core.model import Model
from harness.git.trees import GITLINK, FileChange, entry_at, read_blob
from harness.project.repository import Repository
from harness.review.measure import review_start
from harness.review.warnings import runs_later
from harness.sessions.records import load_present
from harness.sessions.schema import Snapshot, State
from harness.worktrees.readable import readable_files
from harness.worktrees.snapshots import capture, scratch_objects


class Commit(Model):
    sha: str
    subject: str


class Reading(Model):
    id: str
    state: State
    task: str | None
    last_message: str | None
    commits: list[Commit]
    files: list[FileChange]
    warnings: list[str]


def read_session(repo: Repository, session: str) -> Reading:
    record = load_present(repo, session)
    with scratch_objects(repo) as repo:
        captured = capture(repo, record)
        snapshot = captured.snapshot
        files = readable_files(repo, review_start(repo, record, snapshot), snapshot.tree)
        commits = commits_since(repo, snapshot, snapshot.fork)
    return Reading(
        id=session,
        state=record.state,
        task=record.task,
        last_message=record.last_message,
        commits=commits,
        files=files,
        warnings=[*record.leaks, *captured.warnings, *runs_later(files)],
    )


def commits_since(repo: Repository, snapshot: Snapshot, *known: str) -> list[Commit]:
    """The agent's commits, oldest first."""
    options = ("--reverse", "--no-merges", "--no-commit-header", "--format=%H %s")
    lines = repo.git.text("rev-list", *options, snapshot.parents[0], "--not", *known).split("\n")
    return [Commit(sha=sha, subject=subject) for sha, _, subject in (x.partition(" ") for x in lines if x)]


def read_file(repo: Repository, session: str, path: str) -> bytes:
    """One file of a snapshot, as the human's checkout would hold it.

    An ignored file is not in a snapshot, and a symlink is only its target's name.
    """
    record = load_present(repo, session)
    name = posixpath.normpath(path)
    if "\0" in name or name.startswith("/") or name.partition("/")[0] == "..":
        raise InputError(
            "invalid_input",
            f"{path} is outside the session's worktree",
            "give a path from the repository's root",
        )
    with scratch_objects(repo) as repo:
        captured = capture(repo, record)
        if name in captured.refused:
            captured.whole(session)
        entry = entry_at(repo.git, captured.snapshot.tree, name)
        if entry is None or entry.mode in (GITLINK, "040000"):
            problem = "is a folder" if entry else "does not exist or is ignored"
            raise InputError(
                "not_found",
                f"{path} {problem} in session {session}",
                f"see what changed: gz-ia session diff {session} --name-only",
            )
        if entry.is_regular:
            return repo.git.run("cat-file", "--filters", f"--path={name}", entry.oid).stdout
        return read_blob(repo.git, entry.oid)
