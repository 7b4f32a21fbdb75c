"""Three-way merges, computed in the object store."""

import os
import re
import tempfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from harness.git.refs import set_refs
from harness.git.runner import Git, GitError, split_nul
from harness.git.trees import Entry, changes, edit_tree, entry_at, internal_commit, read_blob, write_blob


class Merge(NamedTuple):
    tree: str
    """Conflicted files hold markers."""
    conflicts: Sequence[str] = ()
    stages: Sequence[str] = ()
    """The conflicts' index entries, as `update-index --index-info` takes them."""
    sides: Sequence[str] = ()
    """What the conflict markers call the two sides."""


def merge_trees(git: Git, ancestor: str, ours: str, theirs: str, *, labels: Sequence[str] = ()) -> Merge:
    """Apply the change from `ancestor` to `theirs` onto `ours`.

    `labels` are two unused refs. Conflict markers show their names in place of commit ids.
    """
    ancestor, ours, theirs = git.text(
        "rev-parse", *(f"{side}^{{tree}}" for side in (ancestor, ours, theirs))
    ).split()
    if theirs in (ancestor, ours):
        return Merge(ours)
    if ours == ancestor:
        return Merge(theirs)
    # `merge-tree --merge-base` needs git 2.40, so give both sides a parent that says the same.
    parent = internal_commit(git, ancestor)
    sides = [internal_commit(git, side, parent) for side in (ours, theirs)]
    if not labels:
        return merge_commits(git, *sides)
    set_refs(git, dict(zip(labels, sides, strict=True)))
    try:
        return merge_commits(git, *(label.removeprefix("refs/") for label in labels))
    finally:
        set_refs(git, dict.fromkeys(labels))


def with_named_sides(git: Git, merge: Merge, *names: str) -> str:
    """The merge's tree, with `names` in its conflict markers. Unlike `labels`, this writes no ref."""
    named = {}
    for path in merge.conflicts:
        if (entry := entry_at(git, merge.tree, path)) and entry.is_regular:
            content = read_blob(git, entry.oid)
            for side, name in zip(merge.sides, names, strict=True):
                content = content.replace(os.fsencode(side), os.fsencode(name))
            named[path] = entry._replace(oid=write_blob(git, content))
    return edit_tree(git, merge.tree, named) if named else merge.tree


def merger(git: Git) -> Callable[[str, str, str], Merge]:
    """`merge_trees` for many merges among few trees. Each side is prepared once, and each merge made once."""
    commit = cache(partial(internal_commit, git))

    @cache
    def merge(ancestor: str, ours: str, theirs: str) -> Merge:
        return merge_commits(git, *(commit(side, commit(ancestor)) for side in (ours, theirs)))

    return merge


def merge_keeping_ours(git: Git, ancestor: str, ours: str, theirs: str) -> str:
    """Like `merge_trees`, but where the sides conflict, `ours` stays. `merge-tree -X` needs git 2.43."""
    merge = merge_trees(git, ancestor, ours, theirs)
    if not merge.conflicts:
        return merge.tree
    stages: dict[str, list[Entry]] = {}
    for header, _, path in (line.partition("\t") for line in merge.stages):
        stages.setdefault(path, []).append(Entry(*header.split(" ")[:2]))
    conflicts = {*merge.conflicts, *stages}
    resolved = {
        path: (old and _merge_lines(git, stages.get(path, []))) or old
        for path, old, _ in changes(git, ours, merge.tree)
        if path in conflicts
    }
    return edit_tree(git, merge.tree, resolved)


def _merge_lines(git: Git, stages: Sequence[Entry]) -> Entry | None:
    """None unless the file is text on all three sides."""
    if len(stages) < 3 or not all(stage.is_regular for stage in stages):
        return None
    with tempfile.TemporaryDirectory(prefix="gz-ia-") as folder:
        ancestor, ours, theirs = files = [Path(folder, name) for name in ("ancestor", "ours", "theirs")]
        for file, stage in zip(files, stages, strict=True):
            file.write_bytes(read_blob(git, stage.oid))
        merged = git.run(
            "merge-file", "--stdout", "--ours", str(ours), str(ancestor), str(theirs), check=False
        )
    return None if merged.returncode else Entry(stages[1].mode, write_blob(git, merged.stdout))


def merge_commits(git: Git, *sides: str) -> Merge:
    result = git.run("merge-tree", "--write-tree", "-z", "--allow-unrelated-histories", *sides, check=False)
    fields = split_nul(result.stdout)
    # Exit code 1 means a conflict, but also a bad revision. Only the first prints a tree.
    if result.returncode > 1 or not fields or not re.fullmatch("[0-9a-f]{40,}", fields[0]):
        raise GitError("merge-tree", result.stderr)
    return parse_conflicts(fields)._replace(sides=sides) if result.returncode else Merge(fields[0])


def parse_conflicts(fields: Sequence[str]) -> Merge:
    tree, *rest = fields
    end = rest.index("") if "" in rest else len(rest)
    stages, messages = rest[:end], iter(rest[end + 1 :])
    # Where a file meets a folder, git names the file `path~commit`.
    conflicts = [re.sub("~[0-9a-f]{40,}$", "", stage.partition("\t")[2]) for stage in stages]
    # Some conflicts, such as a folder renamed two ways, appear only among the messages.
    for count in messages if not conflicts else ():
        paths = [next(messages) for _ in range(int(count))]
        kind, _ = next(messages), next(messages)
        conflicts += paths if kind.startswith("CONFLICT") else []
    return Merge(tree, sorted(set(conflicts)) or ["."], stages)
