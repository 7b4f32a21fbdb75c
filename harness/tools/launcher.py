"""Where a toolkit's program runs, and with which variables: its secrets, and its copy of the sandbox."""

import os
import re
import shutil
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TypeVar

from harness.core.model import Mode
from harness.core.secrets import mask_only, without_secrets
from harness.isolation.commands import command_wrapper
from harness.isolation.guards import guarded_environment
from harness.isolation.strict.commands import StrictCommands
from harness.project.repository import Repository
from harness.runs.programs import Program, running
from harness.sessions.paths import worktree_path
from harness.sessions.schema import Record
from harness.toolkits.commands import Command
from harness.toolkits.entries import WORKTREE_NAMES, Entry, expand
from harness.toolkits.secrets import held_secrets
from harness.toolkits.trust import is_as_trusted
from harness.tools.code_paths import code_paths
from harness.worktrees.environment import outside_paths
from harness.worktrees.locate import session_environment

T = TypeVar("T")

# What a program needs to run, and to download itself. No keys, and nothing that adds code to it.
_BASIC = re.compile(
    r"HOME|USER|LOGNAME|SHELL|TERM|TZ|TMPDIR|LANG|LC_\w+|XDG_\w+|\w+_PROXY|SSL_CERT_\w+|\w+_CA_(CERTS|BUNDLE)"
    r"|NPM_CONFIG_REGISTRY|(PIP|UV)_(DEFAULT_)?INDEX(_URL)?|DOCKER_(HOST|CONTEXT)|JAVA_HOME",
    re.IGNORECASE,
)
_CHANGE_FOLDER = ("/bin/sh", "-c", 'cd "$0" && exec "$@"')


class CannotStart(Exception):
    """Trying again would not help."""


class Launcher:
    def __init__(self, repo: Repository, record: Record, mode: Mode) -> None:
        assert record.run
        self._repo, self._record, self._secrets = repo, record, held_secrets()
        self.worktree = worktree_path(repo, record)
        self._wrap = command_wrapper(
            repo, self.worktree, record.run.sandbox, "a toolkit's program", writable=mode != "readonly"
        )
        self._own = {"GZ_IA_SESSION": record.id, "GZ_IA_PORT": str(record.port)}
        self._own["GZ_IA_WORKTREE"] = str(self.worktree)
        self._basic = {n: value for n, value in without_secrets(os.environ).items() if _BASIC.fullmatch(n)}
        self._basic["PATH"] = outside_paths(self.worktree).get("PATH", os.defpath)

    def masked(self, value: T) -> T:
        """Only secrets. If any `.env` value were masked too, a model would write the mask into files."""
        return mask_only(value, self._secrets)

    def expand(self, entry: Entry, text: str) -> str:
        known = {"USER": "", "TMPDIR": "/tmp", **self._basic, **self._own, "userHome": str(Path.home())}
        known = {name: value for name, value in known.items() if name not in entry.secrets}
        for name, required in entry.secrets.items():
            if required and name not in self._secrets:
                raise CannotStart(f"it has come to need the secret {name} since the run was started")
        return expand(text, known | dict.fromkeys(WORKTREE_NAMES, str(self.worktree)) | self._given(entry))

    def start(self, entry: Entry) -> AbstractAsyncContextManager[Program]:
        if not is_as_trusted(self._repo, entry.toolkit):  # a pull or a get may have changed its scripts
            raise CannotStart("its toolkit has changed, and waits for the human to run: gz-ia trust")
        argv = [word if entry.uses_shell else self.expand(entry, word) for word in entry.argv]
        has_secret = bool(self._given(entry))
        usual = entry.toolkit.folder if has_secret else self.worktree
        cwd = Path(self.expand(entry, entry.cwd)) if entry.cwd else usual
        env = self._basic
        if isinstance(entry, Command) and not has_secret:  # it works on the project, as the agent's own do
            env = without_secrets(session_environment(self._repo, self._record))
        env = env | self._own | {"GZ_IA_TOOLKIT": str(entry.toolkit.folder), "PWD": str(cwd)}
        for name, text in entry.env.items():
            if (
                (value := self.expand(entry, text)) or not text or name not in env
            ):  # `${NAME:-}` hides nothing
                env[name] = value
        if not (program := shutil.which(argv[0], path=env.get("PATH"))):
            problem = "is not executable" if "/" in argv[0] and os.path.exists(argv[0]) else "was not found"
            raise CannotStart(f"its program {argv[0]} {problem}")
        if not cwd.is_dir():
            raise CannotStart(f"its folder {cwd} does not exist")
        argv[0] = program
        if not has_secret:
            env = guarded_environment(self._repo, self._record.id, env)
        elif any(path.is_relative_to(self.worktree.resolve()) for path in code_paths(argv, env, cwd)):
            raise CannotStart("it gets a secret, so it may not run in or from the worktree")
        if isinstance(self._wrap, StrictCommands):
            self._wrap.variables, self._wrap.readable = list(entry.env), [entry.toolkit.folder]
            self._wrap.cwd = cwd
            argv = self._wrap(argv)
        elif self._wrap:
            argv = self._wrap(argv if cwd == self.worktree else [*_CHANGE_FOLDER, str(cwd), *argv])
        return running(argv, env, cwd)

    def _given(self, entry: Entry) -> dict[str, str]:
        return {name: self._secrets[name] for name in entry.secrets if name in self._secrets}
