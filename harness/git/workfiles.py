"""Look at the files that a change would replace, and find whatever would be lost."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from harness.core.outside_messages import READ_TREE_REFUSED, says
from harness.git.conversion import converted_paths, still_holding
from harness.git.folding import fold, require_distinct_names, same_file
from harness.git.runner import Git, GitError, join_nul
from harness.git.trees import GITLINK, Change, Entry, changes, set_entries, temporary_index


def working_entries(
    git: Git, known: Mapping[str, Entry | None], *, store: bool = False
) -> dict[str, Entry | None]:
    """What each path holds on disk now, as git would record it over its `known` entry.

    The files themselves are read, so neither assume-unchanged nor a stale timestamp hides an edit.
    """
    found = {path: entry if entry and entry.mode == GITLINK else None for path, entry in known.items()}
    spellings = Counter(map(fold, known))
    files = [
        path
        for path in known
        if is_file(git.cwd, path) and (spellings[fold(path)] == 1 or _is_spelled_so(git.cwd, path))
    ]
    if not files:
        return found
    with temporary_index(git.with_settings("core.safecrlf=false")) as (scratch, _):
        if seeds := {path: entry for path in files if (entry := known[path])}:
            set_entries(scratch, seeds, like=next(iter(seeds.values())).oid)
        options = ("--add", "--replace", *(() if store else ("--info-only",)), "-z", "--stdin")
        scratch.run("update-index", *options, stdin=join_nul(files))
        found |= index_entries(scratch)
    differing = {
        path: seed
        for path, seed in seeds.items()
        if seed.is_regular and (entry := found[path]) and entry.mode == seed.mode and entry != seed
    }
    converted = converted_paths(git, list(differing))
    return found | still_holding(git, {path: differing[path] for path in converted})


def _is_spelled_so(root: Path, path: str) -> bool:
    """On a disk that folds names, this tells the two halves of a rename apart."""
    return all(step.name in os.listdir(root / step.parent) for step in (Path(path), *Path(path).parents[:-1]))


def index_entries(git: Git) -> dict[str, Entry | None]:
    lines = (line.partition("\t") for line in git.fields("ls-files", "--stage", "-z"))
    return {path: Entry(*header.split(" ")[:2]) for header, _, path in lines}


def is_file(root: Path, path: str) -> bool:
    """A regular file or a symlink, reached through real folders only."""
    return (os.path.islink(root / path) or os.path.isfile(root / path)) and not _blocking_parent(root, path)


def _blocking_parent(root: Path, path: str) -> str | None:
    parent = ""
    for part in path.split("/")[:-1]:
        parent = f"{parent}/{part}" if parent else part
        if os.path.islink(root / parent) or (
            os.path.exists(root / parent) and not os.path.isdir(root / parent)
        ):
            return parent
    return None


def obstacles(git: Git, old: str, changes: Sequence[Change]) -> dict[str, str]:
    """The local work that these changes from the tree `old` would destroy, and why.

    Raises if they bring names that the disk cannot hold side by side.
    """
    require_distinct_names(git, old, changes)
    staged = set(git.fields("diff-index", "--cached", "--name-only", "-z", "--ignore-submodules=none", old))
    found = {path: "staged changes" for path, _, _ in changes if path in staged}
    found |= {line.partition("\t")[2]: "unresolved conflict" for line in git.fields("ls-files", "-u", "-z")}
    working = working_entries(git, {path: entry for path, entry, _ in changes if entry})
    edited = [change for change in changes if change.old and working[change.path] != change.old]
    sparse = left_off_disk(git) if any(working[change.path] is None for change in edited) else set()
    for path, _, new in edited:
        if working[path] or os.path.lexists(git.cwd / path):
            found.setdefault(path, "uncommitted changes")
        elif new and path not in sparse:
            found.setdefault(path, "deleted, but not committed")
    return dict.fromkeys(in_the_way(git.cwd, changes), "untracked or ignored") | found


def left_off_disk(git: Git) -> set[str]:
    """The files that are in the index, and that git does not expect in the worktree."""
    return {line[2:] for line in git.fields("ls-files", "-t", "-z") if line.startswith("S ")}


def in_the_way(root: Path, changes: Sequence[Change]) -> Iterator[str]:
    """Untracked and ignored files where new ones go. git overwrites ignored files without a word."""
    leaving = {path for path, old, new in changes if old and not new}
    by_fold = {fold(path): path for path in leaving}

    def stays(path: str) -> bool:
        # Where the disk folds names, `readme` seems to be in the way of `README`.
        return path not in leaving and not (
            fold(path) in by_fold and same_file(root, path, by_fold[fold(path)])
        )

    for path, old, new in changes:
        if not new or (old and (old.mode != GITLINK or new.mode == GITLINK)):
            continue
        if parent := _blocking_parent(root, path):
            yield from filter(stays, [parent])
        elif os.path.isdir(root / path) and not os.path.islink(root / path):
            if new.mode != GITLINK:
                yield from filter(stays, files_below(root, path))
        elif os.path.lexists(root / path) and stays(path):
            yield path


def files_below(root: Path, folder: str) -> Iterator[str]:
    """Everything but folders. Symlinks are listed and not followed."""
    for entry in list(os.scandir(root / folder)):
        if entry.is_dir(follow_symlinks=False):
            yield from files_below(root, f"{folder}/{entry.name}")
        else:
            yield f"{folder}/{entry.name}"


def switch_files(git: Git, old: str, new: str) -> None:
    """Move the index and files from one tree to another, keeping changes to other paths."""
    git.run("update-index", "-q", "--ignore-submodules", "--refresh", check=False, patient=True)
    switch = ("read-tree", "-m", "-u", "--no-recurse-submodules", old, new)
    try:
        git.run(*switch, patient=True)
    except GitError as error:
        if not (says(error.stderr, READ_TREE_REFUSED) and _clear_away(git, changes(git, old, new))):
            raise
        git.run(*switch, patient=True)


def _clear_away(git: Git, moving: Sequence[Change]) -> bool:
    """Delete the files that are to be replaced, if none of them holds any work.

    git calls a file edited if it does not convert back to its blob, and untracked if its spelling changes.
    """
    known = {path: old for path, old, _ in moving if old and old.mode != GITLINK}
    present = {path: entry for path, entry in working_entries(git, known).items() if entry}
    if any(entry != known[path] for path, entry in present.items()) or any(in_the_way(git.cwd, moving)):
        return False
    for path in present:
        (git.cwd / path).unlink()
        with suppress(OSError):
            for folder in Path(path).parents[:-1]:
                (git.cwd / folder).rmdir()
    return True
