"""Tell whether a folder's files have changed, or differ from another's."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.core.files import is_cache, sha256


def _files_in(folder: Path) -> Iterator[Path]:
    """Its files and links, less git's own and what tools build, such as `node_modules`."""
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        folders[:] = [name for name in folders if name != ".git" and not is_cache(Path(parent, name))]
        yield from (Path(parent, name) for name in (*files, *links) if name not in (".git", ".DS_Store"))


def fingerprint(folder: Path, more: Iterable[Path] = ()) -> dict[str, str]:
    """For each file, a text that changes when the file does."""
    found = {}
    for path in sorted({*_files_in(folder), *more}):
        if path.is_symlink():
            found[str(path.relative_to(folder))] = f"-> {os.readlink(path)}"
        elif path.is_file():
            found[str(path.relative_to(folder))] = sha256(path) + "x" * os.access(path, os.X_OK)
    return found
