"""The head of the pull request that a session builds on."""

from harness.core.errors import HarnessError
from harness.git.merging import merge_commits
from harness.git.refs import set_refs
from harness.git.remotes import fetch_ref
from harness.git.runner import Git
from harness.git.trees import tree_of
from harness.sessions.paths import ref_name, temporary_ref
from harness.sessions.schema import Base, PullOrigin, Record


def followed_pull(record: Record) -> PullOrigin | None:
    """None if the session began elsewhere, or has been given another base since."""
    return record.pull if record.base.tracks == ref_name(record.id, "pull") else None


def fetch_head(git: Git, pull: PullOrigin) -> str:
    """The commit. The caller gives it a ref once it is wanted."""
    ref = temporary_ref()
    fetch_ref(git, pull.remote, pull.head_ref, ref)
    commit = git.text("rev-parse", ref)
    set_refs(git, {ref: None})
    return commit


def require_pull_in(git: Git, record: Record, fork: str, base: Base) -> None:
    """A sync moves only the session's own work to another base, and would leave the pull request behind."""
    if merge_commits(git, base.commit, fork).tree != tree_of(git, base.commit):
        raise HarnessError(
            "foreign_history",
            f"session {record.id} builds on a pull request that {base.ref} lacks, so nothing was changed",
            f"to merge it into the pull request: gz-ia session exec {record.id} -- git merge {base.ref}",
        )
