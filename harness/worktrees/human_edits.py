"""The human's uncommitted edits, which `--with-changes` gives a session.

They become one commit that only the session has. That commit is the session's fork, so whatever measures
from the fork leaves them out of its work.
"""

from collections.abc import Collection
from typing import NamedTuple

from harness.core.errors import HarnessError, listing
from harness.git.index_copy import copy_index
from harness.git.merging import merge_keeping_ours
from harness.git.refs import is_ancestor
from harness.git.runner import Git, join_nul
from harness.git.status import read_status
from harness.git.trees import (
    changed_paths,
    changes,
    edit_tree,
    internal_commit,
    is_under,
    temporary_index,
    tree_of,
)
from harness.git.workfiles import working_entries
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.schema import Record
from harness.worktrees.folders import HOME
from harness.worktrees.snapshots import add_files, why_refused, with_reasons

_MESSAGE = """Uncommitted changes from the human's checkout

Build on this commit. If you amend or rebase it, they count as your work."""


class Taken(NamedTuple):
    commit: str | None
    """None if there was nothing to take."""
    notices: list[str]


def take_edits(repo: Repository, head: str) -> Taken:
    """Commit the checkout's files on top of `head`. It works on a copy of the index, and moves no ref."""
    with temporary_index(repo.git) as (git, index):
        if not copy_index(repo.git_dir / "index", index):
            git.run("read-tree", head)
        status = read_status(git)
        if status.unmerged:
            raise HarnessError(
                "operation_in_progress",
                listing("your checkout has unresolved conflicts, so nothing was started:", status.unmerged),
                "resolve them, or leave out --with-changes",
            )
        if status.head != head:
            raise HarnessError("head_moved", "your checkout changed as it was read", "repeat the command")
        new = [path for path in status.untracked if not is_under(path.rstrip("/"), {HOME})]
        left = {path: "a nested git repository" for path in new if path.endswith("/")}
        left |= dict.fromkeys(status.unreadable, "a folder that cannot be read")
        for paths, most in ((new, load_config(repo).max_file_bytes), (status.modified, None)):
            left |= {path: why for path in paths if (why := why_refused(git.cwd / path, most))}
        git.run("update-index", "--force-remove", "-z", "--stdin", stdin=join_nul(status.deleted))
        add_files(git, [path for path in (*status.modified, *new) if path not in left])
        tree = git.text("write-tree")
    notices = [listing("left behind in your checkout:", with_reasons(left))] if left else []
    return Taken(_commit(repo.git, tree, head), notices)


def _commit(git: Git, tree: str, parent: str) -> str | None:
    return None if tree == tree_of(git, parent) else internal_commit(git, tree, parent, message=_MESSAGE)


def edits_beneath(git: Git, record: Record, commit: str) -> str | None:
    """The commit of the human's edits that `commit` builds on."""
    return next((edits for edits in reversed(record.human_edits) if is_ancestor(git, edits, commit)), None)


def edited_paths(git: Git, edits: str) -> set[str]:
    return changed_paths(git, f"{edits}^", edits)


def never_committed(git: Git, edits: str, head: str) -> set[str]:
    """The edited files that `head` still has as they were before the edits."""
    return edited_paths(git, edits) - changed_paths(git, f"{edits}^", head)


def with_working_files(git: Git, head: str, edits: str, paths: Collection[str]) -> str:
    """`head`'s tree, with those of the edited files that are in `paths` as the checkout holds them now."""
    known = {path: new or old for path, old, new in changes(git, f"{edits}^", edits) if path in paths}
    return edit_tree(git, head, working_entries(git, known, store=True))


def carry_edits(git: Git, edits: str, tip: str) -> Taken:
    """For a sync: what is still uncommitted in the edited files, on top of the base's `tip`."""
    working = with_working_files(git, "HEAD", edits, edited_paths(git, edits))
    tree = merge_keeping_ours(git, "HEAD", working, tip)
    if git.text("rev-parse", f"{edits}^") == tip and tree == tree_of(git, edits):
        return Taken(edits, [])
    gone = sorted(changed_paths(git, tree, merge_keeping_ours(git, f"{edits}^", tree, edits)))
    heading = "edits of yours are now in neither the base nor your checkout, so the session loses them too:"
    return Taken(_commit(git, tree, tip), [listing(heading, gone)] if gone else [])


def rewritten_warning(git: Git, record: Record, fork: str) -> list[str]:
    if record.base.commit not in record.human_edits or is_ancestor(git, record.base.commit, fork):
        return []
    return ["the agent rewrote the commit that held your uncommitted edits, so they count as its work"]
