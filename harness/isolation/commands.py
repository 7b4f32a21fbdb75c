"""The sandbox for a command of the human's that runs on a tree which an agent wrote."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.model import Sandbox
from harness.git import config as gitconfig
from harness.isolation.bubblewrap import sandbox_problem, sandbox_remedies, sandboxed_command
from harness.isolation.leaks.git_commands import hook_folders
from harness.isolation.mounts import agent_mounts, repository_paths
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.schema import Record
from harness.worktrees.shell import Wrapper


def sandbox_of(repo: Repository, records: Sequence[Record]) -> Sandbox:
    """The strictest that any of these sessions has. `auto` means the sandbox, if there can be one."""
    found = set()
    for record in records:
        if record.run and record.run.sandbox != "off":
            return "repo"
        setting = record.sandbox or load_config(repo).sandbox
        found.add("off" if setting == "auto" and record.mode == "supervised" else setting)
    return "repo" if "repo" in found else "auto" if "auto" in found else "off"


def command_wrapper(
    repo: Repository, worktree: Path, sandbox: Sandbox, what: str, *, writable: bool = True
) -> Wrapper | None:
    """None if the command runs as it is. `what` names it in a refusal. `writable` is for the worktree."""
    if sandbox == "off":
        return None
    if problem := sandbox_problem():
        if sandbox == "auto":
            return None
        message = f"{what} must run in the session's sandbox, but {problem}"
        raise HarnessError("sandbox_unavailable", message, *sandbox_remedies(problem))
    settings = (*hook_folders(repo), *gitconfig.by_file(repo.git))
    read_only = [*repository_paths(repo, worktree), worktree / ".git", *settings]
    return partial(sandboxed_command, agent_mounts(read_only, [worktree] if writable else [], {}), worktree)
