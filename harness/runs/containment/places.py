"""Where a run's containment keeps its files."""

from pathlib import Path

from harness.sessions.repository import Repository


def own_files(repo: Repository, session: str) -> Path:
    """Read-only in the sandbox, so the host can trust them."""
    return repo.private(session) / "containment"


def sandbox_git_dir(repo: Repository, session: str) -> Path:
    """Writable in the sandbox, so the host never reads from it."""
    return repo.private(session) / "git"
