"""Notice changes to the hooks and the config through which the human's own git would run something."""

import hashlib
import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from harness.core.files import sha256
from harness.git import config
from harness.git.config import Entry
from harness.git.runner import Git
from harness.isolation.leaks.report import Leak, differing, some_of
from harness.project.repository import Repository

_RUNS_A_COMMAND = re.compile(
    r"""
      core\.(hookspath|fsmonitor|sshcommand|editor|pager|askpass|gitproxy|alternaterefscommand)
    | sequence\.editor | pager\..+ | interactive\.difffilter | init\.templatedir
    | filter\..+\.(clean|smudge|process) | diff\.external | diff\..+\.(command|textconv) | merge\..+\.driver
    | (difftool|mergetool|browser|man|guitool)\..+\.(cmd|path) | (trailer|hook|tar)\..+\.(cmd|command)
    | hook\..+\.event | credential(\..+)?\.helper | gpg(\..+)?\.(program|defaultkeycommand)
    | remote\..+\.(uploadpack|receivepack|vcs) | protocol(\.ext)?\.allow | uploadpack\.packobjectshook
    | sendemail(\..+)?\.(\w+cmd|smtpserver) | imap\.tunnel | gc\.recentobjectshook
    | lfs\.(customtransfer|extension)\..+
    """,
    re.VERBOSE,
)
_MAY_RUN_ONE = re.compile(r"alias\..+|submodule\..+\.update")
_COMMAND = re.compile(r"^\s*!|(^|\s)(-c|-x|--exec|--upload-pack|--receive-pack)\b")


def config_digests(files: dict[Path, list[Entry]]) -> dict[str, str]:
    """A hash of each setting that runs a command, under "FILE\\nKEY". Its value may hold a secret."""
    values = defaultdict(list)
    for path, entries in files.items():
        for key, value in entries:
            if _RUNS_A_COMMAND.fullmatch(key) or (_MAY_RUN_ONE.fullmatch(key) and _COMMAND.search(value)):
                values[f"{path}\n{key}"].append(value)
    return {name: hashlib.sha256(ascii(found).encode()).hexdigest() for name, found in values.items()}


def hook_folders(repo: Repository) -> list[Path]:
    configured = config.hooks_folder(config.everything(repo.git), repo.checkout, repo.common_dir)
    return sorted({repo.common_dir / "hooks", configured})


def hook_digests(repo: Repository, folders: list[Path]) -> dict[str, str]:
    """A hash of every link and executable in the folders, except files of the human's checkout."""
    digests, waiting, seen = {}, list(folders), set()
    while waiting:
        path = waiting.pop()
        real = Path(os.path.realpath(path))
        with suppress(OSError):
            link = os.readlink(path) if path.is_symlink() else ""
            content = ""
            if real.is_relative_to(repo.checkout) and not real.is_relative_to(repo.common_dir):
                link = link if path.is_relative_to(repo.common_dir) else ""
            elif real.is_dir() and real not in seen and (not link or path in folders):
                seen.add(real)
                waiting += path.iterdir()
            elif real.is_file() and real.stat().st_mode & 0o111 and path.suffix != ".sample":
                content = _digest(real)
            if link or content:
                digests[str(path)] = f"{link} {content}"
    return digests


def changed_hooks(repo: Repository, before: dict[str, str], folders: list[Path]) -> list[Leak]:
    paths = differing(before, hook_digests(repo, folders))
    names = some_of([_short(repo, path) for path in paths])
    message = f"git hooks changed during the run; read them before you next use git: {names}"
    return [Leak("hooks_changed", message, tuple(paths))] if paths else []


def changed_config(repo: Repository, before: dict[str, str], *checkouts: Git) -> list[Leak]:
    after = config_digests(config.by_file(*checkouts))
    changes = [name.rpartition("\n")[::2] for name in differing(before, after)]
    names = some_of([f"{key} in {_short(repo, path)}" for path, key in changes])
    message = f"git config that runs commands changed during the run: {names}"
    return [Leak("config_changed", message, tuple(dict(changes)))] if changes else []


def _digest(path: Path) -> str:
    try:
        return sha256(path)
    except PermissionError:
        return "unreadable"


def _short(repo: Repository, path: str) -> str:
    return path.removeprefix(f"{repo.checkout}/")
