"""The head of the pull request that a session builds on."""

from harness.git.refs import set_refs
from harness.git.remotes import fetch_ref
from harness.git.runner import Git
from harness.sessions.paths import ref_name, temporary_ref
from harness.sessions.schema import PullOrigin, Record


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
