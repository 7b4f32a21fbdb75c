"""Notice a rename of only case or Unicode form, which `git status` misses on a disk that ignores those."""

import os
import posixpath
import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path

from harness.git.config import is_on
from harness.git.folding import fold, ignores_case, same_file, with_folders
from harness.git.runner import Git
from harness.git.status import Status, read_status
from harness.git.trees import Entry, set_entries
from harness.git.workfiles import index_entries


def follow_spelling(git: Git, status: Status) -> Status:
    """Stage such renames in the index, which must be a copy, and return the status that is then true."""
    root = git.cwd
    if not ignores_case(root) and not any(_has_other_form(root, path) for path in status.untracked):
        return status
    tracked, spell = set(git.fields("ls-files", "-z")) - set(status.deleted), _speller(git)
    moved = {path: name for path in tracked if (name := spell(path)) != path and path not in status.unmerged}
    # If git tracks two spellings of a name, the disk has only one. Treat the other as unchanged.
    shadowed = {path for path, name in moved.items() if name in tracked}
    if renamed := {path: moved[path] for path in moved.keys() - shadowed if os.path.lexists(root / path)}:
        entries = index_entries(git)
        edits: dict[str, Entry | None] = dict.fromkeys(renamed)
        edits |= {name: entries[path] for path, name in renamed.items()}
        set_entries(git, edits, like=next(filter(None, edits.values())).oid)
        tracked = (tracked - renamed.keys()) | set(renamed.values())
        status = read_status(git)
    status.modified = [path for path in status.modified if path not in shadowed]
    if status.untracked:
        known = with_folders(tracked - set(status.deleted))
        by_fold = {fold(path): path for path in sorted(known)}
        names = (_as_tracked(root, path, known, by_fold) for path in status.untracked)
        status.untracked = [name for name in names if name not in tracked or name in status.deleted]
    return status


def _has_other_form(root: Path, path: str) -> bool:
    forms = {unicodedata.normalize(form, path) for form in ("NFC", "NFD")} - {path}
    return any(same_file(root, path, other) for other in forms)


def _speller(git: Git) -> Callable[[str], str]:
    """A function that gives a tracked path's name on the disk."""

    @cache
    def names(folder: str) -> set[str]:
        try:
            return set(os.listdir(git.cwd / folder))
        except OSError:
            return set()

    @cache
    def folded_names(folder: str) -> dict[str, str]:
        return {fold(name): name for name in names(folder)}

    @cache
    def precomposes() -> bool:
        return is_on(git, "core.precomposeUnicode")

    @cache
    def spell(path: str) -> str:
        folder, _, name = path.rpartition("/")
        folder = folder and spell(folder)
        path = f"{folder}/{name}" if folder else name
        if name in names(folder) or not (found := folded_names(folder).get(fold(name))):
            return path
        if not found.isascii() and precomposes():
            found = unicodedata.normalize("NFC", found)
        other = posixpath.join(folder, found)
        return other if same_file(git.cwd, path, other) and not _is_old_folder_name(git, other) else path

    return spell


def _is_old_folder_name(git: Git, path: str) -> bool:
    """When git moves files to a folder's new spelling, the folder itself can keep its old one."""
    search = ("--literal-pathspecs", "rev-list", "-1", "HEAD", "--", f"{path}/")
    return (git.cwd / path).is_dir() and bool(git.maybe(*search))


def _as_tracked(root: Path, path: str, known: set[str], by_fold: dict[str, str]) -> str:
    """An untracked path, spelled as the index has it or its nearest folder."""
    start = path.rstrip("/")
    while start and start not in known:
        if (tracked := by_fold.get(fold(start))) and same_file(root, start, tracked):
            return tracked + path[len(start) :]
        start = start.rpartition("/")[0]
    return path
