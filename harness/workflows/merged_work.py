"""Whether a session's work has been through a pull request that was merged."""

from datetime import datetime

from harness.core.errors import HarnessError
from harness.git.merging import merge_commits
from harness.git.refs import is_ancestor, resolve
from harness.git.runner import Git
from harness.git.trees import tree_of
from harness.github.pulls import ExistingPullRequest, LookupResult
from harness.sessions.schema import Record, Snapshot


def merged_with_all(
    git: Git, record: Record, snapshot: Snapshot, found: LookupResult, pushed: str | None
) -> ExistingPullRequest | None:
    """The merged pull request that held exactly this work. Refuses if another would repeat a part of it.

    `pushed` is the last commit that `session pr` made.
    """
    into_base = (pull for pull in found.closed if pull.base in (None, found.request.base))
    if not (pull := next((pull for pull in into_base if _merged_ours(record, pull)), None)):
        return None
    head = (pull.commit and resolve(git, pull.commit)) or pushed  # a reviewer's commits may not be here
    if _has_merge(git, snapshot.fork, pull, head):
        return None  # the session has synced since, so its changes are the later ones only
    for sent in filter(None, (head, pushed)):
        if head and is_ancestor(git, sent, head) and tree_of(git, sent) == snapshot.tree:
            return pull.model_copy(update={"commit": sent})
    raise HarnessError(
        "merged",
        f"{pull.url} was merged, and another pull request would repeat its changes; nothing was sent",
        f"to propose the later work, pull {found.request.base} from {found.request.repository}, "
        f"then: gz-ia session sync {record.id}",
        "then repeat the command",
    )


def _merged_ours(record: Record, pull: ExistingPullRequest) -> bool:
    """An older session of the same name had the same branch. And we may not have seen ours being opened."""
    if not pull.merged_at:
        return False
    recent = pull.merged_at >= datetime.fromisoformat(record.created)
    return recent or pull.number in record.pull_requests.get(pull.branch, ())


def _has_merge(git: Git, fork: str, pull: ExistingPullRequest, head: str | None) -> bool:
    if pull.merge_commit:
        return bool(resolve(git, pull.merge_commit)) and is_ancestor(git, pull.merge_commit, fork)
    # GitHub may name no commit, and then the content has to tell.
    return head is not None and merge_commits(git, fork, head).tree == tree_of(git, fork)
