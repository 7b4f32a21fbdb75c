"""The sandbox for a command of the human's that runs on a tree which an agent wrote."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.model import Sandbox
from harness.git import config as gitconfig
from harness.isolation.bubblewrap import (
    require_strict_sandbox,
    sandbox_problem,
    sandbox_remedies,
    sandboxed_command,
)
from harness.isolation.leaks.git_commands import hook_folders
from harness.isolation.mounts import agent_mounts, repository_paths
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.paths import is_valid_id, worktree_path
from harness.sessions.schema import Record
from harness.worktrees.shell import Wrapper

_STRICTEST_FIRST: tuple[Sandbox, ...] = ("strict", "repo", "auto")


def sandbox_of(repo: Repository, records: Sequence[Record]) -> Sandbox:
    """The strictest that any of these sessions has. `auto` means the sandbox, if there can be one."""
    if any(record.is_strict for record in records):
        return "strict"
    found = set()
    for record in records:
        if record.run and record.run.sandbox != "off":
            return "repo"
        setting = record.sandbox or load_config(repo).sandbox
        found.add("off" if setting == "auto" and record.mode == "supervised" else setting)
    return next((each for each in _STRICTEST_FIRST if each in found), "off")


def command_wrapper(
    repo: Repository,
    worktree: Path,
    sandbox: Sandbox,
    what: str,
    *,
    writable: bool = True,
    sessions: Sequence[str] = (),
) -> Wrapper | None:
    """None if the command runs as it is. `what` names it in a refusal. `writable` is for the worktree.

    A strict sandbox takes its hosts from the rules of `sessions`: by default, of the worktree's own.
    """
    if sandbox == "strict":
        from harness.isolation.strict.commands import StrictCommands

        require_strict_sandbox(what)
        own = [worktree.name] if is_valid_id(worktree.name) else []
        return StrictCommands(repo, worktree, sessions or own, writable=writable)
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


def strict_wrapper(repo: Repository, record: Record, what: str) -> Wrapper | None:
    """For what a human starts in a session's worktree, which runs as it is unless the session is strict."""
    if not record.is_strict or record.host:
        return None
    return command_wrapper(repo, worktree_path(repo, record), "strict", what)
