"""The strict sandbox for a command that is not the agent: a check, `setup`, `exec` or a toolkit's server."""

import atexit
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from drivers.strict import Needs
from harness.git.runner import Git
from harness.isolation.strict.hosts import HostPolicy
from harness.isolation.strict.sandbox import StrictSandbox
from harness.project.repository import Repository
from harness.sessions.log import log_event
from harness.sessions.socket_folder import make_socket_folder, remove_socket_folder
from harness.worktrees.locate import admin_dirs, linked_worktree


class StrictCommands:
    """A `Wrapper`. Nobody is asked about a host, and there is no gateway: only the agent has the model."""

    def __init__(self, repo: Repository, worktree: Path, sessions: Sequence[str], *, writable: bool) -> None:
        self._repo, self._worktree, self._sessions = repo, worktree, sessions
        self._writable, self.cwd = writable, worktree
        self.ports: Sequence[int] = ()
        """Those to publish."""
        self.variables: Sequence[str] = ()
        """More of ours to pass. One that we do not have ourselves always passes."""
        self.readable: Sequence[Path] = ()

    def __call__(self, argv: list[str]) -> list[str]:
        repo, worktree, folder = self._repo, self._worktree.resolve(), make_socket_folder()
        atexit.register(remove_socket_folder, folder)
        # Not by the worktree's `.git`, which an agent may have rewritten.
        linked = {path.resolve(): admin for admin in admin_dirs(repo) if (path := linked_worktree(admin))}
        git, policy = Git(self._worktree, linked[worktree]), HostPolicy(repo, self._sessions, self._log)
        sandbox = StrictSandbox(repo, git, folder, policy, Needs(), self.ports, writable=self._writable)
        sandbox.use_shared_git()
        sandbox.view.show(*self.readable)
        # The caller builds the environment from ours, so this takes away what that may not have.
        allowed = sandbox.environment(os.environ, self.variables)
        dropped = [f"--unset={name}" for name in os.environ if name not in allowed]
        changed = [f"{name}={value}" for name, value in allowed.items() if value != os.environ.get(name)]
        return ["/usr/bin/env", *dropped, *changed, *sandbox.command(self.cwd, argv)]

    def _log(self, **data: Any) -> None:
        for session in self._sessions:
            log_event(self._repo, session, "network.refused", **data)
