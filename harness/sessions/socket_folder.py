"""The private folder that holds a run's sockets."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from harness.core.errors import HarnessError
from harness.project.repository import Repository
from harness.sessions.paths import run_files

AGENT_SOCKET = "run.sock"
"""The only one that a sandboxed agent can see."""
CONTROL_SOCKET = "control.sock"
TMUX_SOCKET = "tmux.sock"


def runtime_dir() -> Path:
    """A short, private folder for this user's sockets.

    It depends on no variable unless it must: a sandbox has to hide the sockets of runs that were
    started from any other terminal, and XDG_RUNTIME_DIR is deleted at logout, which runs outlive.
    """
    name = f"gz-ia-{os.getuid()}"
    for parent in filter(None, ("/tmp", os.environ.get("TMPDIR"), os.environ.get("XDG_RUNTIME_DIR"))):
        folder = Path(parent).resolve() / name
        with suppress(OSError):
            with suppress(FileExistsError):
                folder.mkdir(mode=0o700)
            found = folder.lstat()
            private = stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o77
            if private and os.access(folder, os.W_OK):
                return folder
    raise HarnessError(
        "system",
        f"/tmp/{name} cannot hold a run's sockets: it must be a folder that only you can use",
        "remove it, or set TMPDIR to a short path of your own",
    )


def make_socket_folder() -> Path:
    """Make the folder for one run's sockets. Its name also marks the run's processes."""
    folder = runtime_dir() / f"run-{os.urandom(6).hex()}"
    folder.mkdir(mode=0o700)
    return folder


def remove_socket_folder(folder: Path) -> None:
    if folder.name.startswith("run-") and folder.parent.name.startswith("gz-ia-"):  # it came from a record
        shutil.rmtree(folder, ignore_errors=True)


def remove_run_files(repo: Repository, session: str, folder: Path) -> None:
    """Call this before the run's record is closed: recovery skips a closed run, so they would stay."""
    shutil.rmtree(run_files(repo, session), ignore_errors=True)
    remove_socket_folder(folder)
