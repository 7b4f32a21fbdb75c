"""Run `teardown` in a worktree that is about to go. It reads the agent's files, so it gets its sandbox."""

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
from harness.worktrees.environment import command_environment
from harness.worktrees.provision import command_failed, run_until_failure
from harness.worktrees.shell import Progress, Wrapper


def sandbox_of(repo: Repository, records: Sequence[Record]) -> Sandbox:
    """The strictest that any of these sessions has. `auto` means the sandbox, if there can be one."""
    found = set()
    for record in records:
        if record.run and record.run.sandbox != "off":
            return "repo"
        setting = record.sandbox or load_config(repo).sandbox
        found.add("off" if setting == "auto" and record.mode == "supervised" else setting)
    return "repo" if "repo" in found else "auto" if "auto" in found else "off"


def tear_down(repo: Repository, worktree: Path, port: int, sandbox: Sandbox, progress: Progress) -> None:
    """Raises if a command fails, is not trusted, or cannot have the sandbox that it needs."""
    if commands := load_config(repo).teardown:
        env, wrap = command_environment(repo, worktree, port), _wrapper(repo, worktree, sandbox)
        if failed := run_until_failure("teardown", commands, worktree, env, progress, wrap):
            where = " in the sandbox" if wrap else ""
            raise command_failed("teardown_failed", f"teardown failed{where}", failed)


def _wrapper(repo: Repository, worktree: Path, sandbox: Sandbox) -> Wrapper | None:
    if sandbox == "off":
        return None
    if problem := sandbox_problem():
        if sandbox == "auto":
            return None
        message = f"teardown must run in the session's sandbox, but {problem}"
        raise HarnessError("sandbox_unavailable", message, *sandbox_remedies(problem))
    settings = (*hook_folders(repo), *gitconfig.by_file(repo.git))
    read_only = [*repository_paths(repo, worktree), worktree / ".git", *settings]
    return partial(sandboxed_command, agent_mounts(read_only, [worktree], {}), worktree)
