"""A comment that an agent proposed is posted by the human who allows it, with that human's token."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from harness.core.errors import HarnessError
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.approvals import Approval

if TYPE_CHECKING:
    from harness.github.comments import Comment

COMMENT = "github.comment"

# The GitHub modules are imported late, since every other approval passes through here as well.


def describe(repo: Repository, approval: Approval) -> str | None:
    """The exact write, for a list of what waits. None if the request is no write to GitHub."""
    if approval.action != COMMENT:
        return None
    comment = _proposed(approval)
    if not comment.account:
        with suppress(HarnessError):  # `prepare` reports it, once the human wants to go ahead
            comment = _as_this_human(comment)
    return comment.preview()


def prepare(repo: Repository, approval: Approval) -> str | None:
    """The exact write. Raises, before the request is claimed, if this process could not send it."""
    if approval.action != COMMENT:
        return None
    return _as_this_human(_proposed(approval)).preview()


def carry_out(repo: Repository, approval: Approval) -> dict[str, Any] | None:
    if approval.action != COMMENT:
        return None
    from harness.github.client import blocking
    from harness.github.comments import post_comment

    repo.require_human("write to GitHub")
    comment = _as_this_human(_proposed(approval))
    return blocking(post_comment(comment, (repo, approval.session))).model_dump()


def _proposed(approval: Approval) -> "Comment":
    from harness.github.comments import Comment

    return Comment.model_validate(approval.input)


def _as_this_human(proposed: "Comment") -> "Comment":
    from harness.core.secrets import WRITE_TOKEN
    from harness.github.client import blocking
    from harness.github.comments import with_account

    if proposed.api_url != (configured := load_config(None).github.api_url):
        raise proposed.operation.error(
            "invalid_input",
            f"it was proposed for {proposed.api_url}, and your token is for {configured}",
            "deny it, or set GITHUB_API_URL as it was when the run began",
        )
    comment = blocking(with_account(proposed))
    if proposed.account not in (None, comment.account):
        raise proposed.operation.error(
            "auth",
            f"the request says that {proposed.account} will act, but your {WRITE_TOKEN} is another's",
            "deny it, or allow it with that account's token",
        )
    return comment
