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


def new_place() -> Path:
    """Make the folder for one run's sockets. Its name also marks the run's processes."""
    place = runtime_dir() / f"run-{os.urandom(6).hex()}"
    place.mkdir(mode=0o700)
    return place


def remove_place(place: Path) -> None:
    if place.name.startswith("run-") and place.parent.name.startswith("gz-ia-"):  # it came from a record
        shutil.rmtree(place, ignore_errors=True)


def clear_away(repo: Repository, session: str, place: Path) -> None:
    """Called before a run's record is closed, because nobody comes back to a closed one."""
    shutil.rmtree(run_files(repo, session), ignore_errors=True)
    remove_place(place)
