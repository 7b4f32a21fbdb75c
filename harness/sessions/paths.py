"""The name of every file, lock and ref that gz-ia keeps for a session."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from harness.project.repository import Repository

if TYPE_CHECKING:  # the dashboard's first frame is drawn before pydantic is imported
    from harness.sessions.schema import Record

_VALID = re.compile(r"[a-z0-9_][a-z0-9_-]{0,63}")


def record_path(repo: Repository, session: str) -> Path:
    return repo.state / f"{session}.json"


def worktree_path(repo: Repository, record: "Record") -> Path:
    return Path(os.path.normpath(repo.common_dir / record.origin / record.worktree))


def run_lock(repo: Repository, session: str) -> Path:
    """Held by a run's supervisor for its whole life."""
    return repo.private(session) / "run.lock"


def work_lock(repo: Repository, session: str) -> Path:
    """Held while a command changes the worktree (new, sync, rewind, rm, restore) or starts a run in it."""
    return repo.private(session) / "work.lock"


def rewrite_journal(repo: Repository, session: str) -> Path:
    """Exists while a sync or a rewind is replacing the files, which are then nobody's work."""
    return repo.private(session) / "rewrite.json"


def is_valid_id(name: str) -> bool:
    return bool(_VALID.fullmatch(name))


def all_ids(repo: Repository) -> list[str]:
    """Every session that has a record, removed ones too."""
    try:
        names = os.listdir(repo.state)
    except FileNotFoundError:
        return []
    return sorted(name[:-5] for name in names if name.endswith(".json") and is_valid_id(name[:-5]))


def log_path(repo: Repository, session: str) -> Path:
    return repo.state / f"{session}.events.jsonl"


def ref_name(session: str, name: str = "") -> str:
    return f"refs/harness/{session}/{name}"


def run_files(repo: Repository, session: str) -> Path:
    """The files that the driver asked for. They last as long as the run."""
    return repo.private(session) / "run"


def keeper_lock(repo: Repository, session: str) -> Path:
    """Held until the last of the agent's processes is dead, even when the supervisor dies first."""
    return repo.private(session) / "keeper.lock"


def isolation_files(repo: Repository, session: str) -> Path:
    """Read-only in the sandbox, so the host can trust them."""
    return repo.private(session) / "containment"


def sandbox_git_dir(repo: Repository, session: str) -> Path:
    """Mounted over the shared git directory. The agent writes it, so the host never reads from it."""
    return repo.private(session) / "git"


def shared_view(repo: Repository, session: str) -> Path:
    """Where the sandbox sees the real shared git directory, read-only. On the host it holds no file."""
    return isolation_files(repo, session) / "shared"
