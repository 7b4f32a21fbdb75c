"""Run `teardown` in a worktree that is about to go. It reads the agent's files, so it gets its sandbox."""

from collections.abc import Sequence
from pathlib import Path

from harness.core.model import Sandbox
from harness.isolation.commands import command_wrapper
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.worktrees.environment import command_environment
from harness.worktrees.provision import command_failed, run_until_failure
from harness.worktrees.shell import Progress


def tear_down(
    repo: Repository,
    worktree: Path,
    port: int,
    sandbox: Sandbox,
    progress: Progress,
    sessions: Sequence[str] = (),
) -> None:
    """Raises if a command fails, is not trusted, or cannot have the sandbox that it needs."""
    if commands := load_config(repo).teardown:
        env, wrap = (
            command_environment(repo, worktree, port),
            command_wrapper(repo, worktree, sandbox, "teardown", sessions=sessions),
        )
        if failed := run_until_failure("teardown", commands, worktree, env, progress, wrap):
            where = " in the sandbox" if wrap else ""
            raise command_failed("teardown_failed", f"teardown failed{where}", failed)
