"""Make a checked-out worktree ready to use: `post-checkout`, submodules, copied files and `setup`."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.core.error_kinds import ErrorKind
from harness.core.errors import HarnessError
from harness.core.secrets import mask, without_secrets
from harness.git.refs import resolve
from harness.git.runner import Git
from harness.git.submodules import clone_submodules
from harness.project.repository import Repository
from harness.sessions.env_files import register_env_files
from harness.sessions.schema import Record
from harness.worktrees.copying import copy_entries
from harness.worktrees.environment import command_environment
from harness.worktrees.includes import ignored_hooks
from harness.worktrees.repoint import repoint
from harness.worktrees.shell import CommandResult, Progress, Wrapper, run_command


@dataclass(frozen=True)
class Readiness:
    copied: list[str]
    warnings: list[str]
    failed: CommandResult | None
    """The setup command that failed, if any."""
    changed: Sequence[str] = ()
    """The copies that were made to point at the worktree, and so differ from their originals."""


def make_ready(
    repo: Repository,
    record: Record,
    git: Git,
    included: Sequence[str],
    setup: Sequence[str],
    progress: Progress,
    wrap: Wrapper | None = None,
) -> Readiness:
    """Every step after the checkout, for `new`, `check` and `restore` alike.

    `git` runs in the worktree. `wrap` is for the steps that may run its files: `post-checkout` and `setup`.
    """
    register_env_files(repo.checkout, included)
    if record.runs_nothing_here:
        return Readiness([], [], None)
    assert wrap or not record.is_strict
    hooks = _hooks_setting(repo)
    warnings = _post_checkout(repo, git.cwd, hooks, resolve(git, "HEAD") or record.base.commit, wrap)
    warnings += clone_submodules(git, repo.checkout)
    # git takes a relative core.hooksPath from each worktree, and silently runs nothing if it is not there.
    relative = bool(hooks) and not os.path.isabs(hooks) and (repo.checkout / hooks).is_dir()
    if relative and Path(hooks).parts[:1] not in ((), ("..",), (".git",)):
        included = [*included, *ignored_hooks(repo, hooks)]
    copies = copy_entries(repo, git.cwd, included, progress)
    repoint(copies)
    if relative and not (git.cwd / hooks).is_dir():
        warnings.append(
            f"git hooks will not run in this worktree, which has no {hooks}; "
            "commit that folder, or make core.hooksPath absolute"
        )
    env = command_environment(repo, git.cwd, record.port) if setup else {}
    failed = run_until_failure("setup", setup, git.cwd, env, progress, wrap)
    changed = [str(path.relative_to(git.cwd)) for path in copies.changed]
    return Readiness(copies.entries, warnings + copies.warnings, failed, changed)


def _hooks_setting(repo: Repository) -> str:
    found = repo.git.run("config", "--type=path", "core.hooksPath", check=False, hooks=True)
    folder = os.fsdecode(found.stdout).removesuffix("\n")
    return folder and os.path.normpath(folder)


def _post_checkout(
    repo: Repository, worktree: Path, hooks: str, commit: str, wrap: Wrapper | None
) -> list[str]:
    """We check out in two steps, so git skips this hook. Tools such as git-lfs rely on it."""
    # A relative core.hooksPath must mean the checkout's folder: the agent may have written the worktree's.
    folder = repo.checkout / hooks if hooks else repo.common_dir / "hooks"
    git = Git(worktree).with_settings(f"core.hooksPath={folder}")
    arguments = ("--ignore-missing", "post-checkout", "--", "0" * len(commit), commit, "1")
    argv, env = git.command_line("hook", "run", *arguments, hooks=True)
    if wrap and not (folder / "post-checkout").exists():
        return []
    result = subprocess.run(
        wrap(argv) if wrap else argv,
        cwd=worktree,
        env=without_secrets(env),
        input=b"",
        capture_output=True,
        start_new_session=bool(wrap),
    )
    output = mask(os.fsdecode(result.stdout + result.stderr).strip())
    return [f"the post-checkout hook failed: {output or 'it gave no reason'}"] if result.returncode else []


def run_until_failure(
    label: str,
    commands: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    progress: Progress,
    wrap: Wrapper | None = None,
) -> CommandResult | None:
    """Run the commands in order. Returns the one that failed, if any."""
    for number, command in enumerate(commands, 1):
        progress(f"{label} [{number}/{len(commands)}]: {command}")
        result = run_command(command, cwd, env, progress, wrap)
        if result.exit_code:
            return result
    return None


def command_failed(kind: ErrorKind, heading: str, result: CommandResult, *hints: str) -> HarnessError:
    output = "".join(f"\n  {line}" for line in result.output.splitlines())
    message = f"{heading}: `{result.command}` exited with code {result.exit_code}{output}"
    error = HarnessError(kind, message, *hints)
    error.streamed = output
    return error
