"""The work that a session has from its parent in a stack.

It is one commit for each ancestor, which only the child has. The topmost is the child's fork, so whatever
measures from the fork leaves all of them out of its work.
"""

from collections.abc import Iterable, Mapping

from harness.core.errors import HarnessError
from harness.git.merging import merge_trees
from harness.git.refs import is_ancestor
from harness.git.runner import Git
from harness.git.trees import changed_paths
from harness.project.repository import Repository
from harness.sessions.paths import ref_name
from harness.sessions.records import load
from harness.sessions.schema import Inherited, Record
from harness.worktrees.human_edits import edits_beneath


def ancestors(repo: Repository, record: Record) -> list[Record]:
    """The sessions beneath this one, removed ones too, in the order in which they land."""
    found = {record.id: record}
    while record.parent and record.parent not in found:
        try:
            record = load(repo, record.parent)
        except HarnessError as error:
            error.hints.append(f"or go on without that parent: gz-ia session sync {record.id} --onto BRANCH")
            raise
        found[record.id] = record
    return list(found.values())[:0:-1]


def are_stacked(parents: Mapping[str, str | None], one: str, other: str) -> bool:
    """Whether either session builds on the other. `parents` maps each id to its parent's."""
    for child, wanted in ((one, other), (other, one)):
        seen: list[str | None] = [child]
        while (parent := parents.get(seen[-1] or "")) not in seen:
            seen.append(parent)
        if wanted in seen:
            return True
    return False


def inherited_beneath(git: Git, record: Record, commit: str) -> list[Inherited]:
    return [work for work in record.inherited if is_ancestor(git, work.commit, commit)]


def is_borrowed(git: Git, record: Record, fork: str) -> bool:
    """The fork holds a parent's work or the human's edits, in commits that must not leave the session."""
    return bool(edits_beneath(git, record, fork) or inherited_beneath(git, record, fork))


def inherited_refs(session: str, works: Iterable[Inherited]) -> dict[str, str]:
    return {ref_name(session, "inherited", work.commit[:12]): work.commit for work in works}


def lacking_files(git: Git, work: Inherited, head: str) -> tuple[set[str], set[str]]:
    """The files in which `head` lacks that work, and those in which it has other lines in its place."""
    merge = merge_trees(git, work.on, head, work.tree)
    return changed_paths(git, head, merge.tree) - set(merge.conflicts), set(merge.conflicts)


def has_parents_tree(child: Record, tree: str) -> bool:
    """Whether these are the files that its parent had when the child was last given them."""
    given = [work.source or work.tree for work in child.inherited if work.session == child.parent]
    return given[-1:] == [tree]
