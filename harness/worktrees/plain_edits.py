"""Recognise the usual worktree: a few small files have changed, and git would store them byte for byte.

Its snapshot is HEAD with those files, which needs no index. Whatever `capture` treats specially is not plain.
"""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.core.files import write_atomically
from harness.git.conversion import converted_paths
from harness.git.many_trees import Content, Edits, survives_the_index
from harness.git.runner import Git
from harness.git.status import Status
from harness.git.trees import GITLINK, Entry, changes, is_under
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.paths import counts_cache
from harness.sessions.schema import Record
from harness.worktrees.base import fork_point
from harness.worktrees.exclusions import is_hidden
from harness.worktrees.snapshots import merge_heads

_MOST_BYTES = 1 << 20
_FILE_MODES = ("100644", "100755")
# It needs no quoting, and no file system could take a part of it for `.git`.
_PLAIN_PATH = re.compile(r"(?!(.*/)?\.git[. ]*(/|$))[\w ./@+,=()\[\]$-]+", re.ASCII | re.IGNORECASE)


class PlainEdits(NamedTuple):
    head: str
    fork: str
    edits: Edits


def plain_edits(repo: Repository, record: Record, git: Git, status: Status) -> PlainEdits | None:
    """`repo` must write to scratch objects."""
    made, head = record.provisioned, status.head
    special = (status.unmerged, status.unreadable, made.setup, record.sync_conflicts, merge_heads(git))
    if not head or any(special) or (git.cwd / ".gitmodules").exists():
        return None
    if not (edits := _read_edits(repo, record, git.cwd, status)):
        return None
    fork = fork_point(repo, record, [head])
    committed = {path: new for path, _, new in changes(repo.git, fork, head)}
    if any(new and new.mode == GITLINK for new in (committed | edits).values()):
        return None
    paths, not_its_own = sorted({*committed, *edits}), {*made.copied, *dict(made.insertions)}
    if any(is_under(path, not_its_own) for path in paths) or converted_paths(git, paths):
        return None
    return PlainEdits(head, fork, edits) if _has_usual_trees(repo, record, fork) else None


def _read_edits(
    repo: Repository, record: Record, root: Path, status: Status
) -> dict[str, Entry | Content | None] | None:
    edits: dict[str, Entry | Content | None] = {
        path: None if status.entries[path].staged_mode == "000000" else Entry(*status.entries[path][:2])
        for path in status.staged
    }
    edits |= dict.fromkeys(status.deleted)
    new = [path for path in status.untracked if not is_hidden(repo, record, path)]
    if not all(map(_PLAIN_PATH.fullmatch, (*edits, *status.modified, *new))):
        return None
    room = min(_MOST_BYTES, load_config(repo).max_file_bytes) if new else _MOST_BYTES
    modes = {path: status.entries[path].working_mode for path in status.modified}
    for path in (*modes, *new):
        try:
            found = os.lstat(name := f"{root}/{path}")
            # Whether a new file may be executable depends on git's settings.
            mode = modes.get(path) or (None if found.st_mode & stat.S_IXUSR else "100644")
            if not stat.S_ISREG(found.st_mode) or mode not in _FILE_MODES or found.st_size > room:
                return None
            with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                data = file.read(found.st_size + 1)
        except OSError:
            return None
        if len(data) != found.st_size or b"\r" in data:  # so do line endings
            return None
        edits[path], room = Content(mode, data), room - len(data)
    return edits


def _has_usual_trees(repo: Repository, record: Record, fork: str) -> bool:
    """Asked once for each fork, since git reads every tree for it."""
    remembered = counts_cache(repo, record.id).with_name("usual-trees")
    with suppress(OSError, ValueError):
        commit, answer = remembered.read_text().split()
        if commit == fork:
            return answer == "True"
    usual = survives_the_index(repo.git, fork)
    with suppress(OSError):
        write_atomically(remembered, f"{fork} {usual}", durable=False)
    return usual
