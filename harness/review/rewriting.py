"""What `sync` and `rewind` share: replacing the files of a session that nobody is working in."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from harness.core.errors import HarnessError, listing
from harness.core.files import locked
from harness.git.folding import require_distinct_names
from harness.git.refs import current_branch
from harness.git.runner import Git
from harness.git.trees import changes
from harness.git.workfiles import in_the_way
from harness.project.repository import Repository
from harness.review.unresolved import require_no_operation
from harness.sessions.paths import work_lock
from harness.sessions.records import is_live, load_present
from harness.sessions.schema import Record
from harness.worktrees.locate import open_worktree


@contextmanager
def at_rest(repo: Repository, session: str, action: str) -> Iterator[tuple[Record, Git]]:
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


def require_room(git: Git, old: str, new: str) -> None:
    """No snapshot holds an ignored file, so none may be overwritten."""
    moving = changes(git, old, new)
    require_distinct_names(git, old, moving)
    if blocking := sorted(set(in_the_way(git.cwd, moving))):
        raise HarnessError(
            "would_overwrite",
            listing(f"ignored files in {git.cwd} are in the way, so nothing was changed:", blocking),
            "move or delete them, then repeat the command",
            files=blocking,
        )
