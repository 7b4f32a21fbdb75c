"""Make and delete worktrees, and keep them out of the human's `git status`."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.core.errors import HarnessError, InputError
from harness.core.files import delete_folder, locked
from harness.git.crypt import link_keys
from harness.git.runner import Git
from harness.project.config import TEAM_FILE, load_config
from harness.project.repository import Repository
from harness.project.trust import TEAM_TOOLKITS
from harness.sessions.paths import temporary_path, worktrees_lock
from harness.worktrees.locate import admin_dirs, linked_admin_dir, lock_reason, worktree_git

HOME = ".harness"
MEMORY_FILE = f"{HOME}/memory.md"
_EXCLUDED = (f"/{HOME}/*", *(f"!/{path}" for path in (TEAM_FILE, TEAM_TOOLKITS[0], MEMORY_FILE)))


def is_shared(path: str) -> bool:
    """What a team commits of `HOME`. It takes effect from the human's checkout, committed or not."""
    return path in (TEAM_FILE, MEMORY_FILE) or path.startswith(f"{TEAM_TOOLKITS[0]}/")


def worktrees_folder(repo: Repository) -> Path:
    configured = load_config(repo).worktrees
    folder = (repo.checkout / str(configured).replace("{repo}", repo.checkout.name)).resolve()
    inside = folder.is_relative_to(repo.checkout) and not folder.is_relative_to(repo.checkout / HOME)
    if inside and repo.git.text("--literal-pathspecs", "ls-files", "--", str(folder)):
        raise InputError(
            "config", f"worktrees = {configured} holds tracked files", "set worktrees to a folder of its own"
        )
    return folder


def prepare_checkout(repo: Repository, worktrees: Path | None = None) -> None:
    """Hide our folders from git, then link `.harness/sessions` to the state. Safe to repeat."""
    home = repo.checkout / HOME
    if home.is_symlink() or home.is_file():
        raise HarnessError("in_the_way", f"{home} is not a folder, and gz-ia needs that name", "rename it")
    patterns = list(_EXCLUDED)
    if worktrees and worktrees.is_relative_to(repo.checkout) and not worktrees.is_relative_to(home):
        patterns.append(
            "/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", str(worktrees.relative_to(repo.checkout))) + "/"
        )
    # Not a `.gitignore` of our own, which `git clean -fdx` would delete.
    exclude = repo.common_dir / "info" / "exclude"
    present = list(map(os.fsdecode, exclude.read_bytes().splitlines())) if exclude.exists() else []
    if missing := [pattern for pattern in patterns if pattern not in present]:
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("ab") as file:
            file.write(os.fsencode("\n".join(["", "# gz-ia", *missing, ""])))
    link = home / "sessions"
    if not link.exists():
        home.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(os.path.relpath(repo.state, home))


def register_worktree(
    repo: Repository, path: Path, reason: str, *target: str, lock: int | None = None
) -> Git:
    """Add a worktree with no files yet. `target` is what `git worktree add` takes after the path."""
    with locked(worktrees_lock(repo)):
        repair_admin_dirs(repo)
        # The lock keeps `git worktree prune` from forgetting it while the repository is being moved.
        options = ("--quiet", "--no-checkout", "--lock", "--reason", reason)
        replace(repo.git, lock=lock).run("worktree", "add", *options, str(path), *target, patient=True)
    admin = linked_admin_dir(path)
    assert admin
    link_crypt_keys(repo, admin)
    return worktree_git(repo, path, admin)


def link_crypt_keys(repo: Repository, admin: Path) -> None:
    for source in dict.fromkeys((repo.common_dir, repo.git_dir)):  # either checkout may be the unlocked one
        link_keys(source, admin)


def fill_worktree(git: Git, *, lock: int | None = None) -> None:
    """Write the files. This is the slow part, so it happens outside the worktrees lock."""
    parallel = git.with_settings(f"checkout.workers={min(16, 2 * (os.cpu_count() or 1))}")
    replace(parallel, lock=lock).run("reset", "--hard", "--quiet", "--no-recurse-submodules", patient=True)


def repair_admin_dirs(repo: Repository) -> None:
    """An empty `commondir`, left by a crash, breaks every git command that lists worktrees."""
    for admin in admin_dirs(repo):
        link = admin / "commondir"
        with suppress(FileNotFoundError, NotADirectoryError):
            if not link.stat().st_size and lock_reason(admin).startswith("gz-ia"):
                link.write_text("../..\n")


def trash_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.removing")


def delete_worktree(repo: Repository, path: Path | None, admin: Path | None) -> None:
    """Delete a worktree that the caller has verified. Either part may be gone already."""
    if admin and admin.exists():
        aside = temporary_path(repo, admin.name)
        with locked(worktrees_lock(repo)):
            admin.rename(aside)
        delete_folder(aside)
    if path:
        delete_folder(path)
