"""Ask git what changed in a worktree, on a copy of the index so that the agent's stays untouched."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.core.files import private_dir
from harness.git.runner import Git, join_nul
from harness.git.spelling import follow_spelling
from harness.git.status import Status, read_status
from harness.git.trees import temporary_index

# Settings that trade certainty for speed could hide an edit.
_THOROUGH = (
    "core.ignoreStat=false",
    "core.checkStat=default",
    "core.trustctime=true",
    "core.untrackedCache=false",
)


@contextmanager
def status_on_index_copy(git: Git, cache: Path) -> Iterator[tuple[Git, Status]]:
    """The worktree's status, and git on a throwaway index that the caller may change.

    After a checkout git distrusts the index's timestamps and reads every file, until something writes the
    index again. So the refreshed copy is kept in `cache` for as long as the agent's index is the same file.
    """
    assert git.git_dir
    real = git.git_dir / "index"
    with temporary_index(git.with_settings(*_THOROUGH)) as (copy, index):
        keepable, kept = True, cache / f"index-{_identity(real)}"
        if not copy_index(kept, index):
            if copy_index(real, index):
                keepable = _reveal_hidden_edits(copy) and kept.name == f"index-{_identity(real)}"
            else:
                copy.run("read-tree", "HEAD")
                keepable = False
        before = _identity(index)
        status = read_status(copy.with_env(GIT_OPTIONAL_LOCKS="1"))
        if keepable and (_identity(index) != before or not kept.exists()):
            with suppress(OSError):  # the state is read-only inside the sandbox
                _keep(index, kept)
        yield copy, follow_spelling(copy, status)


def staged_state(git: Git, cache: Path, if_unmerged: str) -> tuple[str, list[str]]:
    """The index as a tree, and its unmerged entries. With such entries, the tree is `if_unmerged`."""
    with status_on_index_copy(git, cache) as (copy, _):
        unmerged = copy.fields("ls-files", "--unmerged", "-z")
        return if_unmerged if unmerged else copy.text("write-tree"), unmerged


def _identity(path: Path) -> str:
    try:
        stat = path.stat()
    except FileNotFoundError:
        return "none"
    return f"{stat.st_ino}-{stat.st_size}-{stat.st_mtime_ns}"


def copy_index(source: Path, target: Path) -> bool:
    try:
        with source.open("rb") as reader, target.open("wb") as writer:
            shutil.copyfileobj(reader, writer)
            modified = os.fstat(reader.fileno()).st_mtime_ns
    except FileNotFoundError:
        return False
    # With a newer time, git would miss an edit of the same size made in the second of a `git add`.
    os.utime(target, ns=(modified, modified))
    return True


def _keep(index: Path, kept: Path) -> None:
    staged = private_dir(kept.parent) / f"index-{os.urandom(4).hex()}.tmp"
    copy_index(index, staged)
    staged.replace(kept)
    for old in kept.parent.glob("index-*"):
        if old != kept:
            old.unlink(missing_ok=True)


def _reveal_hidden_edits(git: Git) -> bool:
    """Clear the marks that make git skip a file. Returns False if absent files still carry one."""
    listing = b"\0" + git.run("ls-files", "-v", "-z").stdout
    marked = [(tag, os.fsdecode(path)) for tag, path in re.findall(rb"\0([a-zS]) ([^\0]+)", listing)]
    assumed = [path for tag, path in marked if tag.islower()]
    skipped = [path for tag, path in marked if tag in b"Ss"]
    present = [path for path in skipped if os.path.lexists(git.cwd / path)]
    for option, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", present)):
        if paths:
            git.run("update-index", option, "-z", "--stdin", stdin=join_nul(paths))
    return len(present) == len(skipped)
