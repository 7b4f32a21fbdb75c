"""A snapshot is a git tree of everything in a worktree, committed or not."""

import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from harness.core.errors import HarnessError, listing
from harness.core.files import locked
from harness.git.refs import set_refs
from harness.git.runner import Git, GitError, alternates, join_nul
from harness.git.status import Status
from harness.git.submodules import is_stale, submodule_work
from harness.git.trees import internal_commit
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.log import log_event
from harness.sessions.paths import RefKind, checkpoints_lock, index_cache, ref_name
from harness.sessions.records import editing, load
from harness.sessions.schema import Checkpoint, Record, Snapshot, now
from harness.worktrees.base import fork_point
from harness.worktrees.conflicts import still_conflicting, unmerged_stages, with_sync_markers
from harness.worktrees.exclusions import is_hidden, own_work, without_conversion
from harness.worktrees.index import status_on_index_copy
from harness.worktrees.lfs import keep_lfs_objects, store_staged_objects
from harness.worktrees.locate import open_worktree
from harness.worktrees.missing_files import require_not_emptied

_RETRIES = 8
_STALE = "the submodule is behind the commit that the session records; `git add` it if that is meant"

T = TypeVar("T")


@dataclass(frozen=True)
class Capture:
    snapshot: Snapshot
    refused: dict[str, str]
    """Files that could not be taken, and why. Reviewing without them would mislead."""
    left_out: dict[str, str]
    """Work that a tree cannot hold, such as a nested repository."""
    passed_over: dict[str, str]
    """Files that git shows as changed, but that are not the session's work."""

    @property
    def warnings(self) -> list[str]:
        missing = self.passed_over | self.refused | self.left_out
        unresolved = [f"{path} has an unresolved conflict" for path in self.snapshot.conflicts]
        return unresolved + [f"{path} is left out: {why}" for path, why in missing.items()]

    def whole(self, session: str) -> Snapshot:
        if self.refused:
            raise HarnessError(
                "cannot_snapshot",
                listing(f"session {session} holds files that cannot be taken:", with_reasons(self.refused)),
                f"delete them, or add them to its .gitignore: cd $(gz-ia session path {session})",
                "for a larger limit on size, set max_file_mb in .harness/config.toml",
                files=list(self.refused),
            )
        return self.snapshot


def with_reasons(paths: dict[str, str]) -> list[str]:
    return [f"{path} ({why})" for path, why in paths.items()]


def take_snapshot(repo: Repository, record: Record) -> Snapshot:
    """The snapshot, or an error if a file could not be taken."""
    return capture(repo, record).whole(record.id)


def capture(repo: Repository, record: Record) -> Capture:
    def take(git: Git, status: Status) -> Capture:
        captured = capture_from_status(repo, record, git, status)
        if status.staged:
            with suppress(OSError):  # the store is read-only inside the sandbox
                store_staged_objects(repo, git.cwd, captured.snapshot)
        return captured

    return with_status(repo, record, take)


def with_status(repo: Repository, record: Record, use: Callable[[Git, Status], T]) -> T:
    """Call `use` with a copy of the index and its status. Retry if a file vanished while git read it."""
    git = open_worktree(repo, record)

    def attempt() -> T:
        with status_on_index_copy(git, index_cache(repo, record.id)) as (copy, status):
            if record.state not in ("creating", "removed"):  # otherwise only `setup` has been at work
                require_not_emptied(repo, record, git, status)
            return use(copy, status)

    for _ in range(_RETRIES):
        with suppress(GitError):
            return attempt()
    return attempt()


def require_files(repo: Repository, record: Record) -> None:
    """Refuse a worktree that has lost its files, as every snapshot does."""
    with_status(repo, record, lambda git, status: None)


def capture_from_status(repo: Repository, record: Record, git: Git, status: Status) -> Capture:
    untracked = [path for path in status.untracked if not is_hidden(repo, record, path)]
    left_out = {path: "a nested git repository" for path in untracked if path.endswith("/")}
    new = [path for path in untracked if path not in left_out]
    stale = {path: _STALE for path in status.modified if is_stale(git, path)}
    changed = [path for path in (*status.modified, *status.unmerged) if path not in stale]
    limit = load_config(repo).max_file_bytes if new else 0
    refused = dict.fromkeys(status.unreadable, "a folder that cannot be read")
    for paths, most in ((new, limit), (changed, None)):
        refused |= {path: why for path in paths if (why := why_refused(git.cwd / path, most))}

    unmerged = unmerged_stages(git) if status.unmerged else {}
    if status.deleted:
        git.run("update-index", "--force-remove", "-z", "--stdin", stdin=join_nul(status.deleted))
    add_files(git, [path for path in (*changed, *new) if path not in refused])
    raw = git.text("write-tree")

    parents = [status.head or record.base.commit, *merge_heads(git)]
    fork = fork_point(repo, record, parents)
    raw, since_fork, converted = without_conversion(git, record, status, raw, fork)
    tree, nested, copied = own_work(repo, record, git, raw, fork, since_fork)
    conflicts = sorted({*still_conflicting(repo, unmerged, raw), *with_sync_markers(repo, record, tree)})
    snapshot = Snapshot(ts=now(), tree=tree, raw=raw, parents=parents, fork=fork, conflicts=conflicts)
    left_out |= dict.fromkeys(nested, "a nested git repository") | submodule_work(git, repo.checkout)
    return Capture(
        snapshot,
        refused,
        left_out,
        stale | converted | dict.fromkeys(copied, "it came from .worktreeinclude"),
    )


def add_files(git: Git, paths: list[str]) -> None:
    """Not `git add`, which walks the tree again and runs git inside nested repositories."""
    if paths:
        options = ("--add", "--remove", "--replace", "-z", "--stdin")
        git.with_settings("core.safecrlf=false").run("update-index", *options, stdin=join_nul(paths))


def why_refused(path: Path, limit: int | None) -> str | None:
    try:
        found = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(found.st_mode) or stat.S_ISDIR(found.st_mode):
        return None
    if not stat.S_ISREG(found.st_mode):
        return "not a regular file"
    if limit is not None and found.st_size > limit:
        return f"{found.st_size / 2**20:.1f} MB, over the limit of {limit / 2**20:.3g} MB"
    return "not readable" if not os.access(path, os.R_OK) and not found.st_mode & stat.S_IRUSR else None


def merge_heads(git: Git) -> list[str]:
    assert git.git_dir
    try:
        return (git.git_dir / "MERGE_HEAD").read_text().split()
    except FileNotFoundError:
        return []


def snapshot_commit(git: Git, snapshot: Snapshot, *trees: str | None) -> str:
    """A commit of the snapshot's files, through which all of its parts and `trees` are reachable."""
    extra = [internal_commit(git, tree) for tree in {snapshot.raw, *trees} if tree and tree != snapshot.tree]
    return internal_commit(
        git, snapshot.tree, *snapshot.parents, snapshot.fork, *extra, message="gz-ia snapshot"
    )


def keep(
    repo: Repository, session: str, kind: RefKind, snapshot: Snapshot, *trees: str | None, item: str = ""
) -> None:
    """Protect a snapshot from `git gc` and `git lfs prune`."""
    held = snapshot_commit(repo.git, snapshot, *trees)
    set_refs(repo.git, {ref_name(session, kind, item): held})
    keep_lfs_objects(repo, session, snapshot, held)


@contextmanager
def scratch_objects(repo: Repository) -> Iterator[Repository]:
    """The repository, with new objects going to a folder that is then thrown away.

    Reports use it so that looking often leaves no garbage, and works where the store is read-only.
    """
    with tempfile.TemporaryDirectory(prefix="gz-ia-") as folder:
        os.mkdir(f"{folder}/info")
        Path(folder, "info/alternates").write_bytes(os.fsencode(alternates(repo.common_dir / "objects")))
        git = repo.git.with_env(GIT_OBJECT_DIRECTORY=folder).with_settings("core.looseCompression=0")
        yield replace(repo, git=git)


def add_checkpoint(
    repo: Repository, session: str, reason: str, snapshot: Snapshot | None = None
) -> Checkpoint | None:
    """Returns None if nothing has changed since the last one."""
    with locked(checkpoints_lock(repo, session)):
        record = load(repo, session)
        snapshot = snapshot or capture(repo, record).snapshot
        last = record.checkpoints[-1] if record.checkpoints else None
        if last and snapshot.same_as(last.snapshot):
            return None
        checkpoint = Checkpoint(n=last.n + 1 if last else 1, reason=reason, snapshot=snapshot)
        keep(repo, session, "checkpoints", snapshot, item=str(checkpoint.n))
        with editing(repo, session) as record:
            record.checkpoints.append(checkpoint)
    log_event(repo, session, "checkpoint", n=checkpoint.n, snapshot=snapshot.tree, reason=reason)
    return checkpoint
