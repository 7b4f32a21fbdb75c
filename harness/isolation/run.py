"""One run's isolation, from before the agent starts until after it is dead."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from harness.core.errors import HarnessError
from harness.core.model import AppliedSandbox, Mode
from harness.git import config as gitconfig
from harness.isolation.bubblewrap import IGNORE_SIGNALS, sandboxed_agent_command
from harness.isolation.guards import guard_config, guarded_environment, install_guards
from harness.isolation.leaks.before_run import BeforeRun, leaks_since_start, save_before_run, watch_stash
from harness.isolation.leaks.git_commands import config_digests, hook_digests, hook_folders
from harness.isolation.leaks.readonly import worktree_state
from harness.isolation.leaks.report import Leak, outside, some_of
from harness.isolation.leaks.stash import stash_entries
from harness.isolation.mounts import agent_mounts, committing_mounts, repository_paths
from harness.isolation.private_git.state import load_import_state
from harness.isolation.private_git.sync import (
    abandon_import,
    change_stamps,
    finish_import,
    import_changes,
    prepare_git_dir,
)
from harness.isolation.strict.without_keys import git_settings
from harness.project.repository import Repository
from harness.sessions.paths import run_files
from harness.sessions.schema import Record
from harness.worktrees.locate import open_worktree
from harness.worktrees.start_folder import start_folder

if TYPE_CHECKING:
    from drivers import Needs
    from harness.isolation.strict.hosts import HostPolicy
    from harness.isolation.strict.network import Network

_TRIES = 5


class Isolation:
    """Made while holding the run's lock. Every method blocks, and may be called from any thread."""

    def __init__(
        self, repo: Repository, record: Record, *, mode: Mode, sandbox: AppliedSandbox, socket: Path
    ) -> None:
        self._repo, self._record, self._socket = repo, record, socket
        self._sandboxed = sandbox != "off"
        self._strict, self._readonly = sandbox == "strict", mode == "readonly"
        self._network: Network | None = None
        # A readonly run commits nothing, so it can use the shared git directory as it is.
        self._has_private_git = self._sandboxed and mode != "readonly"
        self._lock = threading.Lock()
        self._reported: set[str] = set()
        self._earlier_leaks = [
            abandon_import(repo, record) if leak.kind == "import_failed" else leak
            for leak in finish_import(repo, record)
        ]

        self._git = git = open_worktree(repo, record)
        assert git.git_dir
        self._worktree, self._admin = git.cwd, git.git_dir
        self.folder = start_folder(git.cwd, record)
        """Where the agent starts."""
        # `everything` leaves out what our runner sets with `-c`, so this is the user's own config.
        settings = gitconfig.everything(git)
        install_guards(repo, record, git.cwd, git_settings(settings) if self._strict else settings)
        folders, config = hook_folders(repo), gitconfig.by_file(repo.git, git)
        self._git_settings = [path for path in (*folders, *config) if outside(git.cwd, [str(path)])]
        before = BeforeRun(
            hook_folders=[str(folder) for folder in folders],
            hooks=hook_digests(repo, folders),
            config=config_digests(config),
            worktree=worktree_state(repo, record) if mode == "readonly" and not self._sandboxed else None,
            stash=None if self._sandboxed else stash_entries(repo, record),
        )
        save_before_run(repo, record.id, before)

        self.git_dirs: tuple[Path, ...] = () if mode == "readonly" else (git.git_dir, repo.common_dir)
        """Where a commit writes outside the worktree."""
        if self._has_private_git:
            prepare_git_dir(repo, record, git, strict=self._strict)
            self._stamps, self._tries_left = change_stamps(repo, record, self._admin), 0

    def wrap(
        self, argv: Sequence[str], env: Mapping[str, str], private: Iterable[tuple[Path, Path]] = ()
    ) -> tuple[list[str], dict[str, str]]:
        """The command and the environment to start the agent with.

        `private` pairs a folder of this run's with the shared one that it replaces in the sandbox.
        """
        assert not self._strict
        guarded = guarded_environment(self._repo, self._record.id, env)
        if not self._sandboxed:
            return list(argv), guarded
        for name in ("TMUX", "TMUX_PANE"):
            guarded.pop(name, None)
        read_only = [*repository_paths(self._repo, self._worktree), *self._git_settings]
        if self._has_private_git:
            mounts = committing_mounts(self._repo, self._record.id, self._worktree, self._admin, read_only)
        else:
            mounts = agent_mounts(read_only, [], {})
        mounts += ["--ro-bind", str(self._socket), str(self._socket)]
        for ours, shared in private:
            with suppress(OSError):  # the agent could not make that folder either
                for folder in (ours, shared):
                    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                mounts += ["--bind", str(ours), str(shared.resolve())]
        return sandboxed_agent_command(mounts, self.folder, argv), guarded

    def wrap_strictly(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        own: Mapping[str, str],
        private: Iterable[tuple[Path, Path]],
        needs: "Needs",
        policy: "HostPolicy",
        skills: Sequence[Path] = (),
    ) -> tuple[list[str], dict[str, str]]:
        """`wrap`, for a strict run. `env` is filtered, and `own` holds what the driver adds to it."""
        from harness.isolation.strict.sandbox import StrictSandbox

        repo, session, port = self._repo, self._record.id, self._record.port
        self._close_network()
        folder, ports = self._socket.with_name("strict"), range(port, port + 10)
        sandbox = StrictSandbox(repo, self._git, folder, policy, needs, ports, writable=not self._readonly)
        self._network = sandbox.network
        sandbox.use_private_git(session) if self._has_private_git else sandbox.use_shared_git()
        sandbox.view.show(guard_config(repo, session).parent, run_files(repo, session), *skills)
        sandbox.view.hide(*(folder / name for folder in skills for name in (".git", ".env")))
        sandbox.view.bind(self._socket, self._socket)
        for ours, seen_at in private:
            sandbox.keep(ours, seen_at)
        guarded = guarded_environment(repo, session, {**sandbox.environment(env), **own})
        return [*IGNORE_SIGNALS, *sandbox.command(self.folder, argv)], guarded

    def _close_network(self) -> None:
        if self._network:
            self._network.close()

    def check_writes(self, paths: Iterable[str]) -> list[Leak]:
        """Report the files outside the worktree among those that a file tool wrote, each once."""
        if self._strict:  # nothing written there outlasts the run
            return []
        paths = [str(self.folder / os.path.expanduser(path)) for path in paths]
        escaped = [path for path in outside(self._worktree, paths) if path not in self._reported]
        self._reported.update(escaped)
        message = f"the agent wrote outside its worktree: {some_of(escaped)}"
        return [Leak("outside_write", message, tuple(escaped))] if escaped else []

    def refresh(self) -> None:
        """Import what the agent has committed or staged. If that keeps failing, `finish` reports it."""
        if not self._sandboxed:
            with self._lock:
                watch_stash(self._repo, self._record)
        if not self._has_private_git:
            return
        with self._lock, suppress(HarnessError, OSError):
            if (stamps := change_stamps(self._repo, self._record, self._admin)) != self._stamps:
                self._stamps, self._tries_left = stamps, _TRIES
            if self._tries_left:
                self._tries_left -= 1
                if (progress := load_import_state(self._repo, self._record.id)) and progress.active:
                    import_changes(self._repo, self._record, progress)
                self._tries_left = 0

    def finish(self) -> list[Leak]:
        """Import the rest and report on the run. Every process of the agent must be dead."""
        self._close_network()
        with self._lock:
            earlier, self._earlier_leaks = self._earlier_leaks, []
            return [*earlier, *finish_isolation(self._repo, self._record)]


def finish_isolation(repo: Repository, record: Record) -> list[Leak]:
    """`Isolation.finish`, which can also be called for a run whose supervisor died."""
    return [*finish_import(repo, record), *leaks_since_start(repo, record.id)]
