"""Make a checked-out worktree ready to use: `post-checkout`, submodules, `.worktreeinclude` and `setup`."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.core import platforms
from harness.core.error_kinds import ErrorKind
from harness.core.errors import HarnessError
from harness.core.secrets import mask
from harness.core.text import decode
from harness.git.refs import resolve
from harness.git.runner import Git
from harness.git.status import read_status
from harness.git.submodules import clone_submodules
from harness.git.trees import is_under
from harness.project.repository import Repository
from harness.sessions.env_files import register_env_files
from harness.sessions.schema import Record
from harness.worktrees.folders import HOME
from harness.worktrees.locate import session_environment
from harness.worktrees.shell import CommandResult, Progress, run_command

INCLUDE_FILE = ".worktreeinclude"


@dataclass(frozen=True)
class Readiness:
    copied: list[str]
    warnings: list[str]
    failed: CommandResult | None
    """The setup command that failed, if any."""


def make_ready(
    repo: Repository,
    record: Record,
    git: Git,
    included: Sequence[str],
    setup: Sequence[str],
    progress: Progress,
) -> Readiness:
    """Every step after the checkout, for `new`, `check` and `restore` alike. `git` runs in the worktree."""
    register_env_files(repo.checkout, included)
    warnings = _post_checkout(repo, git.cwd, resolve(git, "HEAD") or record.base.commit)
    warnings += clone_submodules(git, repo.checkout)
    copied, problems = _copy_included(repo, git, included, progress)
    failed = run_until_failure("setup", setup, git.cwd, session_environment(repo, record, git.cwd), progress)
    return Readiness(copied, warnings + problems, failed)


def _post_checkout(repo: Repository, worktree: Path, commit: str) -> list[str]:
    """We check out in two steps, so git skips this hook. Tools such as git-lfs rely on it."""
    # A relative core.hooksPath must mean the checkout's folder: the agent may have written the worktree's.
    found = repo.git.run("rev-parse", "--path-format=absolute", "--git-path", "hooks", hooks=True)
    git = Git(worktree).with_settings("core.hooksPath=" + os.fsdecode(found.stdout).removesuffix("\n"))
    arguments = ("--ignore-missing", "post-checkout", "--", "0" * len(commit), commit, "1")
    result = git.run("hook", "run", *arguments, check=False, hooks=True, patient=True)
    output = mask(os.fsdecode(result.stdout + result.stderr).strip())
    return [f"the post-checkout hook failed: {output or 'it gave no reason'}"] if result.returncode else []


def included_paths(repo: Repository, worktrees: Path) -> list[str]:
    """The checkout's ignored files and folders that `.worktreeinclude` names."""
    file = repo.checkout / INCLUDE_FILE
    if not file.is_file():
        return []
    patterns = decode(file.read_bytes(), str(file))
    ours = {HOME, os.path.relpath(worktrees, repo.checkout)}
    ignored = {path.rstrip("/") for path in read_status(repo.git, "--ignored=matching").ignored}
    ignored = {path for path in ignored if not is_under(path, ours)}
    with tempfile.NamedTemporaryFile() as rules:
        Path(rules.name).write_bytes(os.fsencode(patterns))
        listed = repo.git.fields("ls-files", "-z", "--others", "--ignored", f"--exclude-from={rules.name}")
    wanted = {path.rstrip("/") for path in listed if is_under(path.rstrip("/"), ignored)}
    return _whole_folders(repo.checkout, wanted, ignored)


def _whole_folders(root: Path, files: set[str], ignored: set[str]) -> list[str]:
    """Name an ignored folder once when all of it is wanted, so that it is copied in one step."""
    parents = {str(parent) for path in files for parent in Path(path).parents}

    def collect(path: str) -> list[str] | None:
        """What is wanted at or beneath `path`; None if all of it is."""
        if path in files:
            return None
        if (root / path).is_symlink() or not (root / path).is_dir():
            return []
        if path not in parents:
            return [] if any(names for _, _, names in os.walk(root / path)) else None
        inside = {f"{path}/{name}": collect(f"{path}/{name}") for name in os.listdir(root / path)}
        if all(found is None for found in inside.values()):
            return None
        return [item for child, found in inside.items() for item in ([child] if found is None else found)]

    roots = {path: collect(path) for path in ignored & (files | parents)}
    return sorted(item for path, found in roots.items() for item in ([path] if found is None else found))


def _copy_included(
    repo: Repository, git: Git, included: Sequence[str], progress: Progress
) -> tuple[list[str], list[str]]:
    """Returns what was copied, and warnings."""
    copied, warnings = [], []
    for path in included:
        target = git.cwd / path
        # The base may track this path, or hold a symlink on the way to it.
        if os.path.lexists(target) or target.parent.resolve() != git.cwd.resolve() / Path(path).parent:
            continue
        if (repo.checkout / path).is_dir():
            progress(f"copying {path}")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            _copy(repo.checkout / path, target)
        except OSError as error:
            warnings.append(f"could not copy all of {path}: {error}")
        copied.append(path)
    return copied, warnings


def _copy(source: Path, target: Path) -> None:
    """A real copy, sharing blocks where the file system can. A link would let the agent edit the original."""
    if subprocess.run([*platforms.cloning_cp(), source, target], capture_output=True).returncode == 0:
        return
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    else:
        shutil.copy2(source, target, follow_symlinks=False)


def run_until_failure(
    label: str, commands: Sequence[str], cwd: Path, env: Mapping[str, str], progress: Progress
) -> CommandResult | None:
    """Run the commands in order. Returns the one that failed, if any."""
    for number, command in enumerate(commands, 1):
        progress(f"{label} [{number}/{len(commands)}]: {command}")
        result = run_command(command, cwd, env, progress)
        if result.exit_code:
            return result
    return None


def command_failed(kind: ErrorKind, heading: str, result: CommandResult, *hints: str) -> HarnessError:
    output = "".join(f"\n  {line}" for line in result.output.splitlines())
    message = f"{heading}: `{result.command}` exited with code {result.exit_code}{output}"
    return HarnessError(kind, message, *hints)
