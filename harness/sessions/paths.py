"""The name of every file, ref and lock that gz-ia keeps in a repository. Released names never change.

The package below this one cannot import it: `project/repository.py` spells out a record's path, and
`project/trust.py` its own file. What lies inside a folder named here is up to the module that uses it.
"""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from harness.project.repository import Repository

if TYPE_CHECKING:  # `session path` and the dashboard's first frame do not wait for pydantic
    from harness.sessions.schema import Record

_VALID = re.compile(r"[a-z0-9_][a-z0-9_-]{0,63}")


def is_valid_id(name: str) -> bool:
    return bool(_VALID.fullmatch(name))


def all_ids(repo: Repository) -> list[str]:
    """Every session that has a record, removed ones too."""
    try:
        names = os.listdir(repo.state)
    except FileNotFoundError:
        return []
    return sorted(name[:-5] for name in names if name.endswith(".json") and is_valid_id(name[:-5]))


# Files


def record_path(repo: Repository, session: str) -> Path:
    return repo.state / f"{session}.json"


def log_path(repo: Repository, session: str) -> Path:
    return repo.state / f"{session}.events.jsonl"


def worktree_path(repo: Repository, record: "Record") -> Path:
    return Path(os.path.normpath(repo.common_dir / record.origin / record.worktree))


def rewrite_journal(repo: Repository, session: str) -> Path:
    """Exists while a sync, rewind or discard replaces the files. Other commands then refuse the session."""
    return repo.private(session) / "rewrite.json"


def landing_journal(repo: Repository) -> Path:
    """A folder that exists while a get or an undo is changing the checkout."""
    return repo.state / ".landing"


def check_results(repo: Repository) -> Path:
    """A folder with one file for each tree that was checked."""
    return repo.state / ".checks"


def spare_records(repo: Repository) -> Path:
    """A folder with a record and an index for each spare worktree."""
    return repo.state / ".spares"


def spares_request(repo: Repository) -> Path:
    """Exists from a `new` until the process that makes spares has counted them again."""
    return repo.state / ".spares.request"


def kept_rules(repo: Repository, session: str | None) -> Path:
    """The rules kept for a session, or with None for the whole repository."""
    return repo.private(session) / "rules.json" if session else repo.state / ".rules.json"


def proposed_memories(repo: Repository) -> Path:
    """A folder with one file for each note that waits for the human. A note outlasts its session."""
    return repo.state / ".memories"


def trusted_toolkits(repo: Repository) -> Path:
    """The files of the team's toolkits, as the human last accepted them."""
    return repo.state / ".trusted-toolkits.json"


def approval_path(repo: Repository, session: str, folder: Literal["asked", "decided"], id: str) -> Path:
    return repo.private(session) / "approvals" / folder / f"{id}.json"


def kept_ignored_files(repo: Repository, session: str) -> Path:
    """Copies of the session's own ignored files, from its removal until it is restored."""
    return repo.private(session) / "ignored"


def kept_lfs_objects(repo: Repository, session: str) -> Path:
    return repo.private(session) / "lfs"


def provisioned_list(repo: Repository, session: str) -> Path:
    """The ignored files that came from `.worktreeinclude` or `setup`."""
    return repo.private(session) / "provisioned.json"


def index_cache(repo: Repository, session: str) -> Path:
    """The folder in which a refreshed copy of the agent's index is kept, as `index-*`."""
    return repo.private(session)


def counts_cache(repo: Repository, session: str) -> Path:
    return repo.private(session) / "summary.json"


def pending_cache(repo: Repository, session: str) -> Path:
    return repo.private(session) / "pending.json"


def left_cache(repo: Repository, session: str) -> Path:
    return repo.private(session) / "left.json"


def numbered_hunks(repo: Repository, session: str) -> Path:
    """What the numbers of the last `diff --hunks` stand for."""
    return repo.private(session) / "hunks.json"


def supervisor_log(repo: Repository, session: str) -> Path:
    """A detached supervisor's stderr."""
    return repo.private(session) / "supervisor.log"


def run_files(repo: Repository, session: str) -> Path:
    """The files that the driver asked for. They last as long as the run."""
    return repo.private(session) / "run"


def isolation_files(repo: Repository, session: str) -> Path:
    """Read-only in the sandbox, so the host can trust them."""
    return repo.private(session) / "containment"


def sandbox_git_dir(repo: Repository, session: str) -> Path:
    """Mounted over the shared git directory. The agent writes it, so the host never reads from it."""
    return repo.private(session) / "git"


def shared_view(repo: Repository, session: str) -> Path:
    """Where the sandbox sees the real shared git directory, read-only. On the host it holds no file."""
    return isolation_files(repo, session) / "shared"


def kept_home_folder(repo: Repository, session: str, name: str) -> Path:
    """What a resume needs of a strict agent's home. None lies in another, which the agent can write."""
    return repo.private(session) / "home" / name.replace("/", "%")


def on_host_mark(repo: Repository, session: str) -> Path:
    """Exists while the session runs or is queued on its host, as far as we know."""
    return repo.private(session) / "on-host"


def host_screen(repo: Repository, session: str) -> Path:
    return repo.private(session) / "screen"


def kept_from_host(repo: Repository, session: str) -> Path:
    """An archive of its conversation and its own ignored files, for its next place on the host."""
    return repo.private(session) / "from-host.tar.gz"


def project_key_path(repo: Repository) -> Path:
    return repo.state / ".hosts" / "project.key"


def host_token(repo: Repository, session: str) -> Path:
    """On a host: which of the other side's sessions this is."""
    return repo.state / ".tokens" / session


def temporary_path(repo: Repository, label: str) -> Path:
    """A new name for something that is about to be deleted. After a crash, `prune` deletes it."""
    return repo.state / f".{label}.{os.urandom(4).hex()}.tmp"


def temporary_paths(repo: Repository) -> list[Path]:
    return list(repo.state.glob(".*.tmp"))


# Refs. They keep `git gc` from deleting the objects that a record names.

RefKind = Literal[
    "base",  # the base commit that the session began from, or was last synced with
    "setup",  # the trees before and after `setup`
    "inherited",  # one item for each commit that holds an ancestor's work
    "reviewed",
    "hunks",  # the two sides of the last `diff --hunks`
    "checkpoints",  # one item for each, by number
    "landings",  # one item for each get, and one for its revert
    "rewrite",  # what the session held before the latest sync, rewind or discard
    "removed",
    "mirrored",  # what the session and its host last had in common
    "pull",  # the head of the pull request that the session builds on, as last fetched
    "pushed",  # the commit that `session pr` last pushed
    "sandbox",  # a folder of refs: the objects that the sandbox borrows, and its stash
    "taken-stash",  # one item for each of the human's stashes that vanished during a run
    "session",  # this and the next exist only during a sync, to label its conflict markers
    "incoming",
]


def ref_prefix(session: str) -> str:
    return f"refs/harness/{session}/"


def temporary_ref() -> str:
    """A new name for a ref that is about to be deleted. No session's id has a dot."""
    return f"refs/harness/tmp.{os.urandom(4).hex()}"


def ref_name(session: str, kind: RefKind, item: str = "") -> str:
    return ref_prefix(session) + (f"{kind}/{item}" if item else kind)


# Locks, in the order in which they are taken: while you hold one, wait only for those below it.
# Recovery may try any lock without waiting. The last three, and the `flock` on the log file itself,
# are innermost: take no other while you hold one.


def spares_lock(repo: Repository) -> Path:
    """Held while spare worktrees are made or deleted. Claiming one takes no lock."""
    return repo.state / ".spares.lock"


def follower_lock(repo: Repository, host: str) -> Path:
    """Held by the process that follows a host's sessions. Nobody waits for it."""
    return repo.state / ".hosts" / f"{host}.follower"


def dispatcher_lock(repo: Repository, submission: str) -> Path:
    """Held by whoever submits sessions to the queue, and then by their dispatcher. Nobody waits for it."""
    return repo.state / ".queue" / f"{submission}.lock"


def place_lock(repo: Repository, session: str) -> Path:
    """Held from a queued session's turn until its run has ended. Taken only under `queue_lock`."""
    return repo.state / ".queue" / f"{session}.place"


def place_locks(repo: Repository) -> dict[str, Path]:
    return {path.stem: path for path in (repo.state / ".queue").glob("*.place")}


def queue_lock(repo: Repository) -> Path:
    """Held while a dispatcher decides who starts, and while sessions are taken out of the queue."""
    return repo.state / ".queue.lock"


def landing_lock(repo: Repository) -> Path:
    """Held while a get or an undo runs, with its checks."""
    return repo.state / ".landing.lock"


def names_lock(repo: Repository) -> Path:
    """Held while `new` claims a name and a range of ports."""
    return repo.state / ".names.lock"


def check_lock(repo: Repository, worktree: str) -> Path:
    """Held while a check uses its scratch worktree, which is named `check.<random>`."""
    return repo.state / f".{worktree}.lock"


def checks_lock(repo: Repository) -> Path:
    """Held while scratch worktrees are deleted."""
    return repo.state / ".checks.lock"


def place_in_use_lock(repo: Repository, session: str) -> Path:
    """Shared by the commands that use the session's pod, and taken alone to delete it."""
    return repo.private(session) / "place-in-use.lock"


def starting_lock(repo: Repository, session: str) -> Path:
    """On a host: held from the request to start a run until that run is live."""
    return repo.private(session) / "starting.lock"


def work_lock(repo: Repository, session: str) -> Path:
    """Held while a command changes the worktree (new, sync, rewind, rm, restore) or starts a run in it."""
    return repo.private(session) / "work.lock"


def run_lock(repo: Repository, session: str) -> Path:
    """Held by a run's supervisor for its whole life."""
    return repo.private(session) / "run.lock"


def keeper_lock(repo: Repository, session: str) -> Path:
    """Held until the last of the agent's processes is dead, even when the supervisor dies first."""
    return repo.private(session) / "keeper.lock"


def lost_run_lock(repo: Repository, session: str) -> Path:
    """Held while the run of a dead supervisor is closed."""
    return repo.private(session) / "lost.lock"


def approval_action_lock(repo: Repository, session: str, id: str) -> Path:
    """Held by the approver from before its decision until the action's result is stored."""
    return approval_path(repo, session, "decided", id).with_suffix(".lock")


def kept_rules_lock(repo: Repository) -> Path:
    """Held while any file of kept rules is read, changed and replaced."""
    return repo.state / ".rules.lock"


def memory_lock(repo: Repository) -> Path:
    """Held while the kept notes are read, changed and replaced."""
    return repo.state / ".memory.lock"


def checkpoints_lock(repo: Repository, session: str) -> Path:
    """Held while a checkpoint is taken and numbered."""
    return repo.private(session) / "checkpoints.lock"


def approvals_lock(repo: Repository, session: str) -> Path:
    """Held while a request is decided, so that the first answer wins."""
    return repo.private(session) / "approvals" / "lock"


def worktrees_lock(repo: Repository) -> Path:
    """Held while git adds, lists or forgets worktrees. It fails if two of those overlap."""
    return repo.state / ".worktrees.lock"


def record_lock(repo: Repository, session: str) -> Path:
    """Held while the record is read, changed and replaced."""
    return repo.private(session) / "record.lock"
