"""List a session's checkpoints, and go back to one."""

from harness.core.errors import InputError
from harness.core.model import Model
from harness.git.refs import is_ancestor
from harness.git.runner import Git
from harness.git.status import read_status
from harness.git.submodules import follow_submodules
from harness.git.trees import changed_files, changes, is_under
from harness.project.repository import Repository
from harness.review.preconditions import lock_idle_session
from harness.review.rollback import rolled_back_on_failure
from harness.sessions.log import log_event
from harness.sessions.records import editing, load
from harness.sessions.schema import Checkpoint, Record
from harness.worktrees.base import set_base
from harness.worktrees.snapshots import add_checkpoint, take_snapshot
from harness.worktrees.switch import replace_files, require_nothing_in_the_way, set_merge_state


class CheckpointView(Model):
    n: int
    ts: str
    snapshot: str
    reason: str
    files: int
    """How many files the session had changed by then."""


class Checkpoints(Model):
    checkpoints: list[CheckpointView]


class RewindResult(Model):
    session: str
    n: int
    rewound: bool
    saved_as: int | None = None
    """The checkpoint that holds what was there before."""


def list_checkpoints(repo: Repository, session: str) -> Checkpoints:
    views = [
        CheckpointView(
            n=checkpoint.n,
            ts=checkpoint.snapshot.ts,
            snapshot=checkpoint.snapshot.tree,
            reason=checkpoint.reason,
            files=len(changed_files(repo.git, checkpoint.snapshot.fork, checkpoint.snapshot.tree)),
        )
        for checkpoint in load(repo, session).checkpoints
    ]
    return Checkpoints(checkpoints=views)


def find_checkpoint(record: Record, n: int) -> Checkpoint:
    if found := next((checkpoint for checkpoint in record.checkpoints if checkpoint.n == n), None):
        return found
    have = f"1 to {record.checkpoints[-1].n}" if record.checkpoints else "none"
    raise InputError(
        "unknown_checkpoint",
        f"session {record.id} has no checkpoint {n}; it has {have}",
        f"see them: gz-ia session checkpoints {record.id}",
    )


def rewind_session(repo: Repository, session: str, n: int) -> RewindResult:
    """The files and the branch go back. Ignored files and the agent's conversation stay as they are."""
    with lock_idle_session(repo, session, "rewind") as (record, git):
        target = find_checkpoint(record, n).snapshot
        current = take_snapshot(repo, record)
        if current.same_as(target):
            return RewindResult(session=session, n=n, rewound=False)
        require_nothing_in_the_way(git, current.raw, target.raw)
        known = (checkpoint for checkpoint in record.checkpoints if current.same_as(checkpoint.snapshot))
        saved = next(known, None) or add_checkpoint(repo, session, "before rewind", current)
        assert saved
        ignored = [path.rstrip("/") for path in read_status(git, "--ignored=matching").ignored]
        with rolled_back_on_failure(
            repo, record, git, "rewind", current, files=target.raw, head=target.parents[0]
        ):
            replace_files(git, current.raw, target.raw, index=target.tree)
            git.run("update-ref", "-m", f"gz-ia rewind {n}", "HEAD", target.parents[0])
            set_merge_state(git, target.parents[1:])
            if not any(is_ancestor(repo.git, record.base.commit, parent) for parent in target.parents):
                set_base(repo, session, record.base.model_copy(update={"commit": target.fork}))
            follow_submodules(git.cwd, repo.checkout, changes(repo.git, current.raw, target.raw))
            keep_ignoring(repo, session, git, ignored)
        log_event(repo, session, "rewind", n=n, saved_as=saved.n)
    return RewindResult(session=session, n=n, rewound=True, saved_as=saved.n)


def keep_ignoring(repo: Repository, session: str, git: Git, ignored: list[str]) -> None:
    """Keep ignored files out of snapshots even if `.gitignore` went back: they may be secrets."""
    untracked = [path.rstrip("/") for path in read_status(git).untracked]
    if exposed := [entry for entry in ignored if any(is_under(path, [entry]) for path in untracked)]:
        with editing(repo, session) as record:
            record.provisioned.hidden = sorted({*record.provisioned.hidden, *exposed})
