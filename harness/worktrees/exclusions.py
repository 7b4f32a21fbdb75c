"""Leave out of a snapshot what is not the session's work: copied files, `setup`'s edits and conversions."""

import os
import posixpath
from typing import NamedTuple

from harness.git.conversion import converted_paths, still_holding
from harness.git.merging import merge_trees
from harness.git.runner import Git
from harness.git.status import Status
from harness.git.submodules import submodules
from harness.git.trees import GITLINK, Change, Entry, changes, edit_tree, is_under, read_blob, write_blob
from harness.project.repository import Repository
from harness.sessions.schema import Record

_CONVERTED = "only git's conversion changed it; if that is meant, commit it by itself"


class OwnWork(NamedTuple):
    tree: str
    nested: list[str]
    """Repositories that the agent added, which were dropped."""
    copied: list[str]
    """Entries of `.worktreeinclude` that the agent added files from, which were dropped."""


def is_hidden(repo: Repository, record: Record, untracked: str) -> bool:
    """Whether an untracked path stays out of snapshots although git does not ignore it."""
    path = untracked.rstrip("/")
    return is_under(path, record.provisioned.hidden) or _was_copied(repo, record, path)


def _was_copied(repo: Repository, record: Record, path: str) -> bool:
    """A file that the agent made inside a copied folder is its own, and the checkout has no such file."""
    copied = record.provisioned.copied
    if path in copied or not is_under(path, copied):
        return path in copied
    return os.path.lexists(repo.checkout / path) and not any(path in x.files for x in record.landings)


def own_work(
    repo: Repository,
    record: Record,
    worktree: Git,
    raw: str,
    fork: str,
    since_fork: list[Change] | None = None,
) -> OwnWork:
    """`since_fork` is the changes from `fork` to `raw`, if the caller has them."""
    git, provisioned = repo.git, record.provisioned
    changed = {
        change.path: change for change in (changes(git, fork, raw) if since_fork is None else since_fork)
    }
    edits = _without_setup(git, raw, fork, *provisioned.setup) if provisioned.setup else {}
    edits = {path: entry for path, entry in edits.items() if path in changed}

    added = [path for path, old, _ in changed.values() if old is None and _was_copied(repo, record, path)]
    edits |= dict.fromkeys(added)
    copied = [entry for entry in provisioned.copied if any(is_under(path, [entry]) for path in added)]

    for path, text in provisioned.insertions:
        if path in changed and path not in edits:
            edits |= _without_insertion(git, changed[path], text.encode())

    # `git add` records a nested repository as a bare commit id, which would land as an empty folder.
    links = [path for path, old, new in changed.values() if _is_link(new) and not _is_link(old)]
    nested = [path for path in links if path not in submodules(worktree) and path not in edits]
    edits |= {path: changed[path].old for path in nested}
    tree = edit_tree(git, raw, edits) if edits else raw
    return OwnWork(tree, [f"{path}/" for path in nested], copied)


def _is_link(entry: Entry | None) -> bool:
    return entry is not None and entry.mode == GITLINK


def _without_setup(git: Git, raw: str, fork: str, before: str, after: str) -> dict[str, Entry | None]:
    """Revert `setup`'s edits, unless the agent has changed the same lines or the base now has them too."""
    reverted = merge_trees(git, after, raw, before)
    by_setup = {change.path for change in changes(git, before, after)}
    in_base = changes(git, fork, merge_trees(git, after, fork, before).tree)
    revertible = by_setup - {*reverted.conflicts, *(change.path for change in in_base)}
    return {path: new for path, _, new in changes(git, raw, reverted.tree) if path in revertible}


def _without_insertion(git: Git, change: Change, text: bytes) -> dict[str, Entry | None]:
    path, old, new = change
    if not new or GITLINK in (new.mode, old and old.mode) or (old and text in read_blob(git, old.oid)):
        return {}
    rest = read_blob(git, new.oid).replace(text, b"", 1)
    return {path: Entry(new.mode, write_blob(git, rest)) if rest or old else None}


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
    """`git commit -a` includes converted files by accident. A commit of only such files is deliberate."""
    meant: set[str] = set()
    for commit in git.text("rev-list", "--no-merges", "--min-parents=1", f"{fork}..{head}").split():
        if (files := {change.path for change in changes(git, f"{commit}^", commit)}) <= paths:
            meant |= files
    return meant
