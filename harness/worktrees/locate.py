"""Find a session's worktree, prove that it is ours, and repair its links to the repository."""

import os
from dataclasses import replace
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import locked
from harness.git.filters import with_trusted_filters
from harness.git.runner import Git
from harness.project.repository import LOCK_REASON, Repository
from harness.sessions.paths import worktree_path, worktrees_lock
from harness.sessions.schema import Record
from harness.worktrees.environment import worktree_environment


def open_worktree(repo: Repository, record: Record) -> Git:
    """Runs git in the session's worktree, and never code that the agent wrote."""
    git = verified_worktree(repo, record)
    if linked_admin_dir(git.cwd) is None:
        from harness.worktrees.missing_files import require_every_file

        require_every_file(repo, record, git)
    return git


def verified_worktree(repo: Repository, record: Record) -> Git:
    """The folder is the session's, though it may have lost its files."""
    path = worktree_path(repo, record)
    admin = find_admin_dir(repo, record)
    if not os.path.lexists(path):
        raise HarnessError(
            "worktree_missing",
            f"the worktree of session {record.id} is gone: {path}",
            f"rebuild it from its commits and last snapshot: gz-ia session restore {record.id}",
        )
    if admin is None or not _is_ours(repo, record, path, admin):
        raise HarnessError(
            "not_our_worktree",
            f"{path} is not the worktree that session {record.id} made, so it is left alone",
            "if only git's link to it was lost: gz-ia session prune",
            f"otherwise move it away, then: gz-ia session restore {record.id}",
        )
    return worktree_git(repo, path, admin)


def worktree_git(repo: Repository, path: Path, admin: Path) -> Git:
    return with_trusted_filters(replace(repo.git, cwd=path, git_dir=admin), repo.checkout, repo.common_dir)


def admin_dirs(repo: Repository) -> list[Path]:
    folder = repo.common_dir / "worktrees"
    return sorted(folder.iterdir()) if folder.is_dir() else []


def lock_reason(admin: Path) -> str:
    return _read_value(admin / "locked")


def find_admin_dir(repo: Repository, record: Record) -> Path | None:
    """The folder where git keeps this worktree's HEAD and index."""
    reason = LOCK_REASON + record.id
    if lock_reason(usual := repo.common_dir / "worktrees" / record.id) == reason:
        return usual
    path = worktree_path(repo, record)
    for admin in admin_dirs(repo):
        if lock_reason(admin) == reason or (not lock_reason(admin) and linked_worktree(admin) == path):
            return admin
    return None


def linked_worktree(admin: Path) -> Path | None:
    link = _read_value(admin / "gitdir")
    return Path(os.path.normpath(admin / link)).parent if link else None


def linked_admin_dir(path: Path) -> Path | None:
    link = _read_value(path / ".git")
    return Path(os.path.normpath(path / link[8:])) if link.startswith("gitdir: ") else None


def _read_value(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).rstrip("\r\n") if path.is_file() else ""
    except OSError:
        return ""


def _is_ours(repo: Repository, record: Record, path: Path, admin: Path) -> bool:
    if path.is_symlink() or not path.is_dir() or path.name != record.id or (path / ".git").is_dir():
        return False
    target, back = linked_admin_dir(path), linked_worktree(admin)
    if target == admin:
        return True
    if target and linked_worktree(target) == path:
        return False  # an intact worktree of another repository, such as the one that ours is a copy of
    moved_with_checkout = not os.path.isabs(record.worktree) and not record.worktree.startswith("..")
    return back == path or (moved_with_checkout and back is not None and back.name == record.id)


def repair_links(repo: Repository, record: Record) -> bool:
    """Rewrite the pointers after a move, a copy or a deleted `.git`. Returns whether any was wrong.

    `git worktree repair` will not do: in a copied repository it corrupts the original.
    """
    git = open_worktree(repo, record)
    path, admin = git.cwd, git.git_dir
    assert admin
    wrong = {}
    if linked_admin_dir(path) != admin:
        wrong[path / ".git"] = f"gitdir: {admin}"
    if linked_worktree(admin) != path:
        wrong[admin / "gitdir"] = str(path / ".git")
    if not _read_value(admin / "commondir"):
        wrong[admin / "commondir"] = "../.."
    if not lock_reason(admin):
        wrong[admin / "locked"] = LOCK_REASON + record.id
    if wrong:
        with locked(worktrees_lock(repo)):
            for file, line in wrong.items():
                file.unlink(missing_ok=True)  # it may be a symlink
                file.write_bytes(os.fsencode(f"{line}\n"))
    return bool(wrong)


def session_environment(repo: Repository, record: Record) -> dict[str, str]:
    """For an agent, or for `exec`."""
    return worktree_environment(repo, worktree_path(repo, record), record.port)
