"""How far the import from the sandbox's git directory has got. It is stored, to survive a crash."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import write_atomically
from harness.isolation.private_git.export import GitState
from harness.project.repository import Repository
from harness.sessions.paths import isolation_files


@dataclass
class ImportState:
    """The names of these fields are on disk, where a later release will read them."""

    synced: GitState
    """The sandbox as of the last import, or as it was built."""
    known: list[str]
    """Commits that the host had when the sandbox was built."""
    base: str | None
    """Where the sandbox's copy of the base branch is."""
    admin: str
    """The worktree's folder in the git directory: usually `worktrees/<id>`."""
    active: bool = True
    """The sandbox may hold something that the host lacks."""
    pending: GitState | None = None
    """An import whose objects have arrived, and whose other steps may not all have happened."""
    rescue: str | None = None
    """Where the agent's commits go, once someone else has moved the session's branch during the run."""
    handed_stash: list[str] = field(default_factory=list)
    """The stash entries that the run started with, which earlier runs have reported."""
    v: int = 1


def load_import_state(repo: Repository, session: str) -> ImportState | None:
    try:
        data = json.loads(_path(repo, session).read_bytes())
        states = {name: data[name] and GitState(**data[name]) for name in ("synced", "pending")}
        return ImportState(**{**data, **states})
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, KeyError) as error:
        raise HarnessError("sandbox", f"{_path(repo, session)} is damaged") from error


def save_import_state(repo: Repository, session: str, progress: ImportState) -> None:
    write_atomically(_path(repo, session), json.dumps(progress, default=vars))


def delete_import_state(repo: Repository, session: str) -> None:
    _path(repo, session).unlink(missing_ok=True)


def mark_strict(repo: Repository, session: str, strict: bool) -> None:
    """The record cannot say: the import may be finished by a later run, with another sandbox."""
    mark = _path(repo, session).with_name("strict")
    mark.touch() if strict else mark.unlink(missing_ok=True)


def was_strict(repo: Repository, session: str) -> bool:
    return _path(repo, session).with_name("strict").exists()


def _path(repo: Repository, session: str) -> Path:
    return isolation_files(repo, session) / "journal.json"
