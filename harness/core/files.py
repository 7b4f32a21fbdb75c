"""Files and folders: where the user's are kept, atomic writes, locks and deletion."""

import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_CACHE_NAMES = ("node_modules", "__pycache__")
_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


def user_config_dir() -> Path:
    return _xdg("XDG_CONFIG_HOME", ".config")


def user_state_dir() -> Path:
    return _xdg("XDG_STATE_HOME", ".local/state")


def hosted_folder(project: str) -> Path:
    """Where this machine keeps a project as another's host."""
    return Path.home().resolve() / ".local/share/gz-ia/hosted" / project


def _xdg(variable: str, default: str) -> Path:
    value = os.environ.get(variable, "")
    return (Path(value) if os.path.isabs(value) else Path.home() / default) / "gz-ia"


def private_dir(path: Path) -> Path:
    if not path.is_dir():
        private_dir(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_atomically(path: Path, data: str | bytes, *, durable: bool = True) -> None:
    """Readers see the old content or the new, even after a crash or on a full disk."""
    temporary = private_dir(path.parent) / f".{path.name}.{os.urandom(4).hex()}.tmp"
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def save_text(path: Path, text: str) -> None:
    """In the file's own encoding, line ending and mode, so that its diff shows only what was added."""
    path.touch()
    before, mode = path.read_bytes(), path.stat().st_mode
    encoding = json.detect_encoding(before)
    text = text.replace("\n", "\r\n") if "\r\n" in before.decode(encoding) else text
    write_atomically(path, text.encode(encoding))
    path.chmod(mode)


@contextmanager
def locked(path: Path, *, wait: bool = True, shared: bool = False) -> Iterator[int]:
    """Hold an exclusive lock, which the kernel releases if we die. Yields its descriptor.

    With `wait=False`, raises BlockingIOError if another process or thread holds it.
    """
    private_dir(path.parent)
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        yield descriptor
    finally:
        os.close(descriptor)


def release(descriptor: int) -> None:
    """Let go of a lock before its block ends."""
    fcntl.flock(descriptor, fcntl.LOCK_UN)


def is_locked(path: Path) -> bool:
    """Whether `locked` is held. This takes a shared lock for an instant, and writes nothing."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def delete_folder(path: Path) -> None:
    """Symlinks are removed, never followed."""
    if path.is_symlink():
        path.unlink()
    if not path.exists():
        return
    try:
        shutil.rmtree(path)
    except PermissionError:  # some package managers make their folders read-only
        path.chmod(0o700)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(path)


def delete_path(path: Path) -> None:
    """Whatever is there, if anything."""
    delete_folder(path) if path.is_dir() else path.unlink(missing_ok=True)


def is_cache(path: Path) -> bool:
    """Whether a tool can build this folder again, as with `node_modules` or a virtual environment."""
    return path.name in _CACHE_NAMES or any(os.path.exists(path / mark) for mark in _CACHE_MARKS)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
