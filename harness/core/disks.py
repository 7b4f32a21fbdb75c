"""Tell when a failure comes from a full disk, and which disk that is."""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from harness.core.errors import HarnessError, InputError
from harness.core.outside_messages import DISK_FULL, OVER_QUOTA, WRITE_CUT_SHORT, says

_FROM_GIT = ("git", "commit_failed")
_HINT = "free some disk space, then repeat the command"
_TRIAL_BYTES = 256 * 1024


def system_error(error: OSError) -> HarnessError:
    where = f": {error.filename}" if error.filename else ""
    failure = HarnessError("system", f"{error.strerror or error}{where}", "fix that, then repeat the command")
    places = [Path(os.fsdecode(error.filename))] if isinstance(error.filename, str | bytes | Path) else []
    return name_full_disk(failure, places)


def name_full_disk(error: HarnessError, places: Iterable[Path] = ()) -> HarnessError:
    """Put a full disk at the front of the error, if that is its cause. `places` were being written to."""
    if isinstance(error, InputError) or _HINT in error.hints:
        return error
    said = says(error.message, DISK_FULL)
    if not said and error.kind not in _FROM_GIT:  # git often gives no reason
        return error
    temporary = Path(os.environ.get("TMPDIR") or "/tmp")
    folders = [_existing_folder(place) for place in places]
    others = [Path(os.curdir), temporary, Path.home()] if said or not folders else []
    full = next(filter(_is_full, [*folders, *others]), None)
    if not (full or said or says(error.message, WRITE_CUT_SHORT)):
        return error
    # A failed write may have been deleted, which frees space again. Then blame the fullest disk.
    folder = full or min(folders, key=_free_bytes, default=None)
    disk = f"the disk at {_mount_point(folder)}" if folder else "a disk"
    state = "is over your quota" if says(error.message, OVER_QUOTA) else "is full"
    error.message = f"{disk} {state if full or said else 'seems to be full'}: {error.message}"
    error.args = (error.message,)
    # The general hints of git and system errors would mislead here. Other errors keep theirs.
    error.hints = [_HINT, *(() if error.kind in (*_FROM_GIT, "system") else error.hints)]
    if folder and temporary.is_dir() and _mount_point(temporary) == _mount_point(folder):
        error.hints.append("temporary files go there too; to put them on another disk, set TMPDIR")
    return error


def _existing_folder(path: Path) -> Path:
    return next((folder for folder in (path, *path.parents) if os.path.isdir(folder)), path)


def _is_full(folder: Path) -> bool:
    """Try a write, since free space alone misses quotas, inodes and reserved blocks."""
    import tempfile

    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(_TRIAL_BYTES))
    except OSError as error:
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return False


def _free_bytes(folder: Path) -> float:
    with suppress(OSError):
        disk = os.statvfs(folder)
        return disk.f_bavail * disk.f_frsize
    return float("inf")


def _mount_point(folder: Path) -> Path:
    real = folder.resolve()
    return next(path for path in (real, *real.parents) if os.path.ismount(path))
