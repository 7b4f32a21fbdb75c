"""Tell the ignored files that we put in a worktree, which a restore makes again, from the session's own.

A file's age says nothing, since a move keeps it. A file is ours only if it is the very one that we noted
after provisioning, or has the same content as the file in the checkout that it was copied from.
"""

import filecmp
import json
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from harness.core.files import is_cache, write_atomically
from harness.git.runner import Git
from harness.git.status import read_status
from harness.git.submodules import ignored_in_submodules
from harness.git.trees import is_under
from harness.git.workfiles import files_below
from harness.project.repository import Repository
from harness.sessions.paths import index_cache, provisioned_list, worktree_path
from harness.sessions.schema import Record
from harness.worktrees.exclusions import is_hidden
from harness.worktrees.index import status_on_index_copy

Sizes = dict[str, int]


def ignored_entries(repo: Repository, record: Record, git: Git) -> list[str]:
    """The files and whole folders that no snapshot holds."""
    with status_on_index_copy(git, index_cache(repo, record.id)) as (copy, _):
        status = read_status(copy, "--ignored=matching")
    hidden = (path for path in status.untracked if is_hidden(repo, record, path))
    return [entry.rstrip("/") for entry in (*status.ignored, *hidden, *ignored_in_submodules(git))]


def note_provisioned(
    repo: Repository, record: Record, entries: Iterable[str], *, but: Collection[str] = ()
) -> None:
    """Note the files below `entries` as ours, except the session's own in `but`."""
    root, noted = worktree_path(repo, record), dict[str, str]()
    for entry in entries:
        with suppress(OSError):
            noted |= {
                path: _identity(found) for path, found in _files(root, entry) if not is_under(path, but)
            }
    if noted or provisioned_list(repo, record.id).exists():
        write_atomically(provisioned_list(repo, record.id), json.dumps(noted), durable=False)


def own_files(repo: Repository, record: Record, entries: Iterable[str]) -> dict[str, Sizes | None]:
    """The session's own files below each entry, with their sizes. None for an entry that cannot be read."""
    root, noted = worktree_path(repo, record), {}
    with suppress(FileNotFoundError, ValueError):
        noted = json.loads(provisioned_list(repo, record.id).read_bytes())
    filecmp.clear_cache()  # it remembers a verdict by size and time
    copied = set(record.provisioned.copied)
    only_copies = {entry for entry in copied if not os.path.lexists(repo.checkout / entry)}

    def is_ours(path: str, found: os.stat_result, cache: bool) -> bool:
        if noted.get(path) == _identity(found):
            return not is_under(path, only_copies)
        return is_under(path, copied) and _is_same(root / path, repo.checkout / path, shallow=cache)

    own: dict[str, Sizes | None] = {}
    for entry in entries:
        cache = is_cache(root / entry)
        try:
            sizes = {
                path: found.st_size for path, found in _files(root, entry) if not is_ours(path, found, cache)
            }
            readable = all(os.path.islink(root / path) or os.access(root / path, os.R_OK) for path in sizes)
            own[entry] = sizes if readable else None
        except PermissionError:
            own[entry] = None
    return own


def own_paths(repo: Repository, record: Record, git: Git) -> set[str]:
    own = own_files(repo, record, ignored_entries(repo, record, git))
    return {path for entry, sizes in own.items() for path in ([entry] if sizes is None else sizes)}


def _files(root: Path, entry: str) -> Iterator[tuple[str, os.stat_result]]:
    folder = (root / entry).is_dir() and not (root / entry).is_symlink()
    for path in files_below(root, entry) if folder else [entry]:
        with suppress(FileNotFoundError):
            found = os.lstat(f"{root}/{path}")
            if stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
                yield path, found


def _identity(found: os.stat_result) -> str:
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"


def _is_same(copy: Path, original: Path, *, shallow: bool) -> bool:
    try:
        if copy.is_symlink() or original.is_symlink():
            return os.readlink(copy) == os.readlink(original)
        # The checkout may reach this very file through a linked folder.
        return original.resolve() != copy.resolve() and filecmp.cmp(copy, original, shallow=shallow)
    except OSError:
        return False
