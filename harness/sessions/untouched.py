"""Keep out of a snapshot the differences that git's own conversion makes to a file that nobody changed."""

import posixpath
from typing import NamedTuple

from harness.git.conversion import converted_paths, still_holding
from harness.git.runner import Git
from harness.git.status import Status
from harness.git.trees import Change, Entry, changes, edit_tree
from harness.sessions.schema import Record

_CONVERTED = "only git's conversion changed it; if that is meant, commit it by itself"


class Untouched(NamedTuple):
    tree: str
    since_fork: list[Change]
    left_out: dict[str, str]
    """The conversions that the agent had committed, and why they do not count."""


def without_conversion(git: Git, record: Record, status: Status, tree: str, fork: str) -> Untouched:
    """`tree`, with the known entry for each file that still holds it.

    A filter may also give another result each time, as encryption does. A file must not seem to change for
    that after it was committed, reviewed or got.
    """
    changed = changes(git, fork, tree)
    files = [path for path, _, new in changed if new and new.is_regular]
    if not (waiting := set(converted_paths(git, files))):
        return Untouched(tree, changed, {})
    head = status.head or fork
    at_fork = {path: old for path, old, _ in changed}
    edits = _known_entries(git, changed, waiting)
    committed = {change.path for change in changes(git, fork, head)} if edits else set()
    if added := edits.keys() & {*committed, *status.staged}:
        new_rules = any(_is_attributes(change.path) for change in changed)
        meant = added if new_rules else _committed_alone(git, fork, head, added & committed)
        edits = {path: entry for path, entry in edits.items() if path not in meant}
    undone = dict.fromkeys(sorted(edits.keys() & committed), _CONVERTED)

    snapshots = [*(landing.snapshot for landing in record.landings[-1:]), record.reviewed]
    for known in [*(snapshot.raw for snapshot in snapshots if snapshot), *({head} - {fork})]:
        since = [change for change in changes(git, known, tree) if change.old != at_fork.get(change.path)]
        edits |= _known_entries(git, since, waiting - edits.keys())
    tree = edit_tree(git, tree, edits)
    return Untouched(tree, changes(git, fork, tree), undone)


def _known_entries(git: Git, changed: list[Change], paths: set[str]) -> dict[str, Entry]:
    olds = {path: old for path, old, new in changed if path in paths and old and new and old.is_regular}
    modes = {path: new.mode for path, _, new in changed if new}
    return {path: Entry(modes[path], old.oid) for path, old in still_holding(git, olds).items()}


def _is_attributes(path: str) -> bool:
    return posixpath.basename(path) == ".gitattributes"


def _committed_alone(git: Git, fork: str, head: str, paths: set[str]) -> set[str]:
    """`git commit -a` sweeps such files in with the work. A commit of nothing else was made for them."""
    meant: set[str] = set()
    for commit in git.text("rev-list", "--no-merges", "--min-parents=1", f"{fork}..{head}").split():
        if (files := {change.path for change in changes(git, f"{commit}^", commit)}) <= paths:
            meant |= files
    return meant
