"""Tell which of a worktree's conflicts are still unresolved."""

import re
from collections import Counter

from harness.git.merging import merge_trees
from harness.git.runner import Git
from harness.git.trees import Entry, edit_tree, entry_at, read_blob
from harness.project.repository import Repository
from harness.sessions.schema import Record

_MARKER = re.compile(rb"^(?:[<>|]{7,}(?: [^\r\n]*)?|={7,})(?=\r?$)", re.MULTILINE)

Stages = dict[str, Entry]
"""A conflicted file's index entries: "1" is the ancestor's, "2" the session's and "3" the other side's."""


def unmerged_stages(worktree: Git) -> dict[str, Stages]:
    found: dict[str, Stages] = {}
    for header, _, path in (line.partition("\t") for line in worktree.fields("ls-files", "--unmerged", "-z")):
        mode, oid, stage = header.split(" ")
        found.setdefault(path, {})[stage] = Entry(mode, oid)
    return found


def still_conflicting(repo: Repository, unmerged: dict[str, Stages], tree: str) -> list[str]:
    """Taking the markers out resolves a conflict. Where there were none, only staging shows a decision."""
    git = repo.git
    clean = {
        path: stages for path, stages in unmerged.items() if _has_markers(git, tree, path, stages) is False
    }
    if not clean:
        return list(unmerged)
    # Merge those files once more, to learn which of them git gave markers.
    sides = (edit_tree(git, tree, {path: stages.get(n) for path, stages in clean.items()}) for n in "123")
    merged = merge_trees(git, *sides).tree
    return [path for path in unmerged if not (path in clean and _has_markers(git, merged, path, clean[path]))]


def _has_markers(git: Git, tree: str, path: str, stages: Stages) -> bool | None:
    """None unless it is a file on both sides and in `tree`. A line that a side has is no marker."""
    entries = [entry_at(git, tree, path), stages.get("2"), stages.get("3")]
    if not all(entry and entry.is_regular for entry in entries):
        return None
    now, ours, theirs, ancestor = (
        Counter(_MARKER.findall(read_blob(git, entry.oid)) if entry and entry.is_regular else ())
        for entry in (*entries, stages.get("1"))
    )
    return bool(now - ((ours + theirs - ancestor) | ours | theirs))


def with_sync_markers(repo: Repository, record: Record, tree: str) -> list[str]:
    """`git add` clears a conflict from the index whether or not anyone resolved it."""
    if not record.sync_conflicts:
        return []
    search = ("grep", "-l", "-z", "--no-color", "-E", "^(<{7,}|>{7,}) harness/[^/]+/(session|incoming)")
    found = repo.git.maybe("--literal-pathspecs", *search, tree, "--", *record.sync_conflicts) or ""
    return [name.partition(":")[2] for name in found.split("\0")[:-1]]
