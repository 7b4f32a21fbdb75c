"""Keep the ignored files that a session made. They are copied, so that no secret enters git's objects."""

import os
import shutil
import stat
from dataclasses import dataclass, field
from pathlib import Path

from harness.files import private_dir
from harness.git.workfiles import files_below
from harness.sessions.layout import delete_folder

_CACHE_NAMES = ("node_modules", "__pycache__")
_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


@dataclass
class Ignored:
    keep: list[str] = field(default_factory=list)
    not_kept: dict[str, str] = field(default_factory=dict)
    caches: list[str] = field(default_factory=list)
    """Large folders that a tool can make again. They are named, but block no removal."""


def sort_ignored(root: Path, entries: list[str], since: float, budget: int) -> Ignored:
    """Of the files below `entries` that changed after `since`, keep the smallest that fit the budget."""
    result = Ignored()
    candidates: list[tuple[bool, int, str, list[str]]] = []
    for entry in (entry.rstrip("/") for entry in entries):
        try:
            sizes = _changed_files(root, entry, since)
        except PermissionError:
            result.not_kept[entry] = "ignored, and not readable"
            continue
        if _is_cache(root / entry):
            candidates.append((True, sum(sizes.values()), f"{entry}/", list(sizes)))
            continue
        for path, size in sizes.items():
            repository, nested, _ = path.partition("/.git/")
            if nested:
                result.not_kept[f"{repository}/"] = "a nested git repository"
            else:
                candidates.append((False, size, path, [path]))
    for cache, size, name, paths in sorted(candidates):
        if size <= budget:
            budget -= size
            result.keep += paths
        elif cache:
            result.caches.append(name)
        else:
            result.not_kept[name] = f"ignored, and too large to keep: {size / 2**20:.1f} MB"
    return result


def _changed_files(root: Path, entry: str, since: float) -> dict[str, int]:
    folder = (root / entry).is_dir() and not (root / entry).is_symlink()
    sizes = {}
    for path in files_below(root, entry) if folder else [entry]:
        found = (root / path).lstat()
        # The change time, because a copy or an archive can bring an old modification time with it.
        if found.st_ctime >= since and (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)):
            if not stat.S_ISLNK(found.st_mode) and not os.access(root / path, os.R_OK):
                raise PermissionError(path)
            sizes[path] = found.st_size
    return sizes


def _is_cache(path: Path) -> bool:
    return path.name in _CACHE_NAMES or any(os.path.exists(path / mark) for mark in _CACHE_MARKS)


def save_ignored(root: Path, paths: list[str], store: Path) -> None:
    delete_folder(store)
    private_dir(store)
    _copy_files(root, paths, store)


def restore_ignored(store: Path, root: Path) -> None:
    if store.is_dir():
        _copy_files(store, [path.removeprefix("./") for path in files_below(store, ".")], root)


def _copy_files(source: Path, paths: list[str], target: Path) -> None:
    for path in paths:
        # Provisioning may have put a link where the session had a folder, and we never write through one.
        for parent in reversed(Path(path).parents[:-1]):
            if (target / parent).is_symlink() or (target / parent).is_file():
                (target / parent).unlink()
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        if (target / path).is_dir():
            delete_folder(target / path)
        (target / path).unlink(missing_ok=True)
        shutil.copy2(source / path, target / path, follow_symlinks=False)
