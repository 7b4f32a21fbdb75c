"""Where a run's containment keeps its files."""

from pathlib import Path

from harness.project.repository import Repository


def own_files(repo: Repository, session: str) -> Path:
    """Read-only in the sandbox, so the host can trust them."""
    return repo.private(session) / "containment"


def sandbox_git_dir(repo: Repository, session: str) -> Path:
    """Mounted over the shared git directory. The agent writes it, so the host never reads from it."""
    return repo.private(session) / "git"


def shared_view(repo: Repository, session: str) -> Path:
    """Where the sandbox sees the real shared git directory, read-only. On the host it holds no file."""
    return own_files(repo, session) / "shared"
