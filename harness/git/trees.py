"""Compare, edit and commit trees. Nothing here touches a work tree or a real index."""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from harness.core.model import Model
from harness.git.runner import Git, join_nul

GITLINK = "160000"

# Commits that only hold objects together must work for a user who has no git identity.
_OURS = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "gz-ia"), ("EMAIL", "gz-ia@localhost"))
}
_STATUS = {"A": "added", "D": "deleted", "R": "renamed"}
_RAW_DIFF = ("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none")


class Entry(NamedTuple):
    mode: str
    oid: str

    @property
    def is_regular(self) -> bool:
        """A file, and not a link, a folder or a submodule."""
        return self.mode.startswith("100")


class Change(NamedTuple):
    """None stands for a path that is absent."""

    path: str
    old: Entry | None
    new: Entry | None


class FileChange(Model):
    path: str
    status: str
    """added, modified, deleted or renamed."""
    added: int | None
    """None for a binary file."""
    deleted: int | None
    old_path: str | None = None

    @property
    def paths(self) -> list[str]:
        return [self.old_path, self.path] if self.old_path else [self.path]


def tree_of(git: Git, treeish: str) -> str:
    return git.text("rev-parse", "--verify", f"{treeish}^{{tree}}")


def changes(git: Git, old: str, new: str) -> list[Change]:
    """Every path that differs, with no guessing at renames."""
    if old == new:
        return []
    return _parse_changes(git.fields(*_RAW_DIFF, old, new))


def changes_in_turn(git: Git, steps: Iterable[tuple[str, str]]) -> list[Change]:
    """The `changes` of each (old, new) pair of commit ids, one after the other, from a single git."""
    lines = "".join(f"{new} {old}\n" for old, new in steps)
    return _parse_changes(git.fields(*_RAW_DIFF, "--stdin", "--no-commit-id", stdin=lines.encode()))


def _parse_changes(fields: Sequence[str]) -> list[Change]:
    found = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_oid, new_oid, _ = header[1:].split(" ")
        found.append(Change(path, _entry(old_mode, old_oid), _entry(new_mode, new_oid)))
    return found


def changed_paths(git: Git, old: str, new: str) -> set[str]:
    return {change.path for change in changes(git, old, new)}


def _entry(mode: str, oid: str) -> Entry | None:
    return None if mode == "000000" else Entry(mode, oid)


def changed_files(git: Git, old: str, new: str, paths: Sequence[str] = ()) -> list[FileChange]:
    """What a reviewer wants to know of each file."""
    return parse_numstat(git.fields(*_diff(old, new, paths, "-z", "--raw", "--numstat")))


def ignoring_whitespace(git: Git, old: str, new: str, paths: Sequence[str] = ()) -> list[FileChange]:
    """The files in which more than whitespace has changed, with their lines counted so."""
    counts = {}
    stream = iter(git.fields(*_diff(old, new, paths, "-z", "--numstat", "-w")))
    for field in stream:
        added, deleted, path = field.split("\t", 2)
        path = path or (next(stream), next(stream))[1]  # a rename's two names follow
        counts[path] = {} if added == "-" else {"added": int(added), "deleted": int(deleted)}
    files = changed_files(git, old, new, paths)
    return [file.model_copy(update=counts[file.path]) for file in files if file.path in counts]


def parse_numstat(fields: Sequence[str]) -> list[FileChange]:
    """Read `-z --raw --numstat`: first a raw record for each file, then its counts in the same order."""
    named = []
    files: list[FileChange] = []
    stream = iter(fields)
    for field in stream:
        if field.startswith(":"):
            letter = field.rpartition(" ")[2][0]
            named.append((letter, next(stream) if letter == "R" else None, next(stream)))
            continue
        letter, old_path, path = named[len(files)]
        if old_path:  # a rename's counts are followed by its two names again
            next(stream), next(stream)
        added, deleted = (None if count == "-" else int(count) for count in field.split("\t")[:2])
        status = _STATUS.get(letter, "modified")
        files.append(FileChange(path=path, status=status, added=added, deleted=deleted, old_path=old_path))
    return files


def patch(
    git: Git,
    old: str,
    new: str,
    paths: Sequence[str] = (),
    *,
    binary: bool = False,
    context: int = 3,
    ignore_whitespace: bool = False,
) -> str:
    """With `binary`, a patch that `git apply` takes whole. `os.fsencode` gives back its exact bytes."""
    readable = git.with_settings("core.quotePath=false", "diff.suppressBlankEmpty=false")
    options = ("--binary" if binary else "--patch", f"--unified={context}", *["-w"] * ignore_whitespace)
    return os.fsdecode(readable.run(*_diff(old, new, paths, *options)).stdout)


def _diff(old: str, new: str, paths: Sequence[str], *options: str) -> list[str]:
    command = ("--literal-pathspecs", "diff-tree", "-r", "-M", "--ignore-submodules=none")
    return [*command, *options, old, new, "--", *paths]


def entry_at(git: Git, tree: str, path: str) -> Entry | None:
    for line in git.fields("--literal-pathspecs", "ls-tree", "-z", "--full-tree", tree, "--", path):
        header, _, name = line.partition("\t")
        if name == path:
            return Entry(*header.split(" ")[::2])
    return None


def read_blob(git: Git, oid: str) -> bytes:
    return git.run("cat-file", "blob", oid).stdout


def write_blob(git: Git, content: bytes) -> str:
    return git.text("hash-object", "-w", "--stdin", stdin=content)


@contextmanager
def temporary_index(git: Git) -> Iterator[tuple[Git, Path]]:
    """An index that starts empty, and the path of its file."""
    with tempfile.TemporaryDirectory(prefix="gz-ia-") as folder:
        index = Path(folder, "index")
        yield git.with_index(index), index


def set_entries(git: Git, entries: Mapping[str, Entry | None], *, like: str) -> None:
    """Set or remove paths in the index. `like` is any object id, to give the length of a null one."""
    gone = Entry("0", "0" * len(like))
    # Removals go first, so that a file can take the place of a folder.
    ordered = sorted(entries.items(), key=lambda item: item[1] is not None)
    lines = ["{} {}\t{}".format(*(entry or gone), path) for path, entry in ordered]
    git.run("update-index", "-z", "--index-info", stdin=join_nul(lines))


def edit_tree(git: Git, tree: str, entries: Mapping[str, Entry | None]) -> str:
    if not entries:
        return tree_of(git, tree)
    with temporary_index(git) as (scratch, _):
        scratch.run("read-tree", tree)
        set_entries(scratch, entries, like=tree)
        return scratch.text("write-tree")


def only_paths(git: Git, old: str, new: str, paths: Collection[str]) -> str:
    """`old`, with these paths as they are in `new`."""
    return edit_tree(git, old, {path: entry for path, _, entry in changes(git, old, new) if path in paths})


def internal_commit(git: Git, tree: str, *parents: str, message: str = "gz-ia") -> str:
    options = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
    return git.with_env(**_OURS).text(
        "commit-tree", "--no-gpg-sign", *options, "-m", message, f"{tree}^{{tree}}"
    )


def is_under(path: str, folders: Collection[str]) -> bool:
    """Whether `path` is one of `folders`, or lies beneath one."""
    while path and path not in folders:
        path = path.rpartition("/")[0]
    return bool(path)
