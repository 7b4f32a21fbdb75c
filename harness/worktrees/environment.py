"""The environment variables of a process that works in a worktree."""

import os
from pathlib import Path

from harness.core.secrets import without_secrets
from harness.git.runner import clean_environment
from harness.project.repository import Repository

_FOLDERS = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX")
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")


def worktree_environment(repo: Repository, worktree: Path, port: int) -> dict[str, str]:
    env = clean_environment()
    for name in env.keys() & _FOLDERS:
        env[name] = _in_worktree(repo, worktree, env[name])
    for name in env.keys() & _SEARCH_PATHS:
        entries = []
        for entry in env[name].split(os.pathsep):
            entries.append(own := _in_worktree(repo, worktree, entry))
            # Tools that only the checkout has must still be found. `checkout_code` sees what that lets in.
            if own != entry and not os.path.exists(own):
                entries.append(entry)
        env[name] = os.pathsep.join(entries)
    # Without the ceiling, git in a worktree that lost its `.git` would act on the human's checkout.
    ceilings = filter(None, (str(worktree.parent), env.get("GIT_CEILING_DIRECTORIES")))
    return env | {
        "GZ_IA_WORKTREE": str(worktree),
        "GZ_IA_PORT": str(port),
        "PWD": str(worktree),
        "GIT_CEILING_DIRECTORIES": os.pathsep.join(ceilings),
    }


def command_environment(repo: Repository, worktree: Path, port: int) -> dict[str, str]:
    """For `setup`, `check` and `teardown`. An agent is not told where the checkout is."""
    env = worktree_environment(repo, worktree, port) | {"GZ_IA_CHECKOUT": str(repo.checkout)}
    return without_secrets(env)  # they run the agent's code


def outside_paths(worktree: Path) -> dict[str, str]:
    """The user's own search paths, less what could find a program that the worktree's agent wrote."""
    top = Path(os.path.realpath(worktree))

    def is_outside(entry: str) -> bool:
        steps = (Path(os.path.realpath(step)) for step in (Path(entry), *Path(entry).parents))
        return os.path.isabs(entry) and not any(step.is_relative_to(top) for step in steps)

    return {
        name: os.pathsep.join(filter(is_outside, os.environ[name].split(os.pathsep)))
        for name in os.environ.keys() & {*_FOLDERS, *_SEARCH_PATHS}
    }


def _in_worktree(repo: Repository, worktree: Path, entry: str) -> str:
    """The worktree's version of a folder in the checkout, or in another worktree beside this one."""
    if not os.path.isabs(entry):
        return entry
    path = Path(os.path.normpath(entry))
    # Parent by parent, since the checkout may be reached through a link, and `.venv` may be one.
    for parent in (path, *path.parents):
        real = Path(os.path.realpath(parent))
        if real == repo.checkout or (real.parent == worktree.parent and _is_worktree_of(repo, real)):
            return str(worktree / path.relative_to(parent))
    return entry


def _is_worktree_of(repo: Repository, folder: Path) -> bool:
    return (repo.common_dir / "worktrees" / folder.name).is_dir() and (folder / ".git").is_file()
