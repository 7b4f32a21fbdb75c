"""Support disks that ignore case or Unicode form in file names, as a Mac's does."""

import os
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from harness.core.errors import HarnessError, listing
from harness.git.runner import Git
from harness.git.trees import Change


def fold(path: str) -> str:
    """Equal for any two names that some disk confuses."""
    return path.lower() if path.isascii() else unicodedata.normalize("NFD", path).casefold()


def same_file(root: Path, one: str, other: str) -> bool:
    try:
        return os.path.samestat(os.lstat(root / one), os.lstat(root / other))
    except OSError:
        return False


def ignores_case(work_tree: Path) -> bool:
    """Not `core.ignoreCase`, which tells of the disk on which the repository was made."""
    return same_file(work_tree, ".GIT", ".git")


def with_folders(paths: Iterable[str]) -> set[str]:
    """The paths, and every folder on the way to one."""
    found: set[str] = set()
    for path in paths:
        while path and path not in found:
            found.add(path)
            path = path.rpartition("/")[0]
    return found


def require_distinct_names(git: Git, old: str, changes: Sequence[Change]) -> None:
    """Refuse changes to the tree `old` that bring a name which this disk cannot tell from another."""
    added = [path for path, before, after in changes if after and not before]
    if not added or (all(path.isascii() for path in added) and not ignores_case(git.cwd)):
        return
    files = set(git.fields("ls-tree", "-r", "-z", "--name-only", old))
    staying = files - {path for path, _, after in changes if not after}
    arriving = with_folders(added) - with_folders(files)
    if pairs := sorted(_collisions(git.cwd, with_folders(staying), arriving)):
        raise HarnessError(
            "name_collision",
            listing("this disk cannot tell these names apart, so nothing was changed:", map(_both, pairs)),
            "rename one of each pair; in a session: gz-ia session exec ID -- git mv OLD NEW",
            files=sorted({path for pair in pairs for path in pair}),
        )


def _collisions(root: Path, present: set[str], arriving: set[str]) -> Iterator[tuple[str, str]]:
    spellings: dict[str, list[str]] = {fold(path): [] for path in arriving}
    for path in (*present, *sorted(arriving)):
        if (others := spellings.get(fold(path))) is None:
            continue
        folder, _, name = path.rpartition("/")
        for other in others if path in arriving else ():
            # Names in two folders that collide need no mention of their own.
            other_folder, _, other_name = other.rpartition("/")
            if name != other_name and (folder == other_folder or folder in present):
                yield from [(other, path)] if _confuses(root, name, other_name) else []
        others.append(path)


def _confuses(root: Path, one: str, other: str) -> bool:
    """Disks differ in what they ignore, so try it."""
    if one.isascii() and other.isascii():
        return ignores_case(root)
    with tempfile.TemporaryDirectory(prefix=".gz-ia-", dir=root) as folder:
        os.mkdir(Path(folder, one))
        return os.path.lexists(Path(folder, other))


def _both(pair: tuple[str, str]) -> str:
    alike = len({unicodedata.normalize("NFC", path) for path in pair}) == 1
    return " and ".join(map(ascii, pair) if alike else pair)
