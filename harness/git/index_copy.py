"""Run `git status` on a copy of an index, and keep the refreshed copy for the next time."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from harness.core.files import private_dir
from harness.git.runner import Git, join_nul
from harness.git.status import Status, read_status

# Settings that trade certainty for speed could hide an edit.
THOROUGH = (
    "core.ignoreStat=false",
    "core.checkStat=default",
    "core.trustctime=true",
    "core.untrackedCache=false",
)


def status_with_index(git: Git, index: Path, cache: Path) -> Status:
    """The work tree's status. The copy that it was read from is left at `index`.

    After a checkout git distrusts the index's timestamps and reads every file, until something writes the
    index again. So the refreshed copy is kept in `cache` for as long as the real index is the same file.
    """
    assert git.git_dir
    real, copy = git.git_dir / "index", git.with_settings(*THOROUGH).with_index(index)
    keepable, kept = True, cache / f"index-{identity(real)}"
    if not copy_index(kept, index):
        if copy_index(real, index):
            keepable = _reveal_hidden_edits(copy) and kept.name == f"index-{identity(real)}"
        else:
            copy.run("read-tree", "HEAD")
            keepable = False
    before = identity(index)
    status = read_status(copy.with_env(GIT_OPTIONAL_LOCKS="1"))
    if keepable and (identity(index) != before or not kept.exists()):
        with suppress(OSError):  # the state is read-only inside the sandbox
            _keep(index, kept)
    return status


def identity(path: Path) -> str:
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
