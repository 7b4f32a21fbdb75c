"""What differs between a work tree and its index."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from harness.core.outside_messages import FOLDER_IS_GONE, SKIPPED_FOLDER, says
from harness.git.refs import special_refs
from harness.git.runner import Git, split_nul

# No git command tells of these, and they are files wherever refs are stored.
_OPERATION_FILES = {"rebase-merge": "rebase", "rebase-apply": "rebase", "MERGE_HEAD": "merge"}
# These are refs, which need not be files.
_OPERATION_REFS = {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


class Tracked(NamedTuple):
    staged_mode: str
    staged_oid: str
    working_mode: str


@dataclass
class Status:
    head: str | None = None
    """None on a branch that has no commit."""
    staged: list[str] = field(default_factory=list)
    modified: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    unmerged: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)
    """A nested repository appears as its folder, ending in a slash."""
    ignored: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    entries: dict[str, Tracked] = field(default_factory=dict, compare=False)
    """Of the staged, modified and deleted paths."""

    @property
    def paths(self) -> list[str]:
        return sorted({*self.staged, *self.modified, *self.deleted, *self.unmerged, *self.untracked})


def read_status(git: Git, *options: str) -> Status:
    # To see whether a submodule is dirty, git would run that submodule's own filters.
    fixed = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all")
    result = git.run("status", *fixed, "--ignore-submodules=dirty", *options)
    status = parse_status(split_nul(result.stdout))
    skipped = re.findall(SKIPPED_FOLDER, os.fsdecode(result.stderr))
    status.unreadable = [path for path, why in skipped if not says(why, FOLDER_IS_GONE)]
    return status


def parse_status(lines: Sequence[str]) -> Status:
    status = Status()
    for line in lines:
        if line.startswith("# branch.oid ") and not line.endswith(")"):
            status.head = line.rpartition(" ")[2]
        elif line.startswith("? "):
            status.untracked.append(line[2:])
        elif line.startswith("! "):
            status.ignored.append(line[2:])
        elif line.startswith("u "):
            status.unmerged.append(line.split(" ", 10)[10])
        elif line.startswith("1 "):
            *_, staged_mode, working_mode, _, staged_oid, path = line.split(" ", 8)
            status.entries[path] = Tracked(staged_mode, staged_oid, working_mode)
            if line[2] != ".":
                status.staged.append(path)
            if line[3] != ".":
                (status.deleted if line[3] == "D" else status.modified).append(path)
    return status


def operation_in_progress(git_dir: Path) -> str | None:
    for file, operation in _OPERATION_FILES.items():
        if (git_dir / file).exists():
            return operation
    for ref in special_refs(Git(git_dir, git_dir), *_OPERATION_REFS):
        return _OPERATION_REFS[ref]
    with suppress(FileNotFoundError):  # between two commits of a series
        return "revert" if (git_dir / "sequencer/todo").read_bytes().startswith(b"revert") else "cherry-pick"
    return "bisect" if (git_dir / "BISECT_LOG").exists() else None
