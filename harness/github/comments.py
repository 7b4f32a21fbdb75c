"""A comment on an issue or a pull request: checked, shown, and only then posted."""

from harness.core.model import Model
from harness.core.secrets import mask
from harness.github.client import connect
from harness.github.errors import Operation
from harness.github.models import CommentDraft, Posted, RepositoryName
from harness.github.reads import locate
from harness.github.writes import WriteLog, account_label, acting_account, quoted, send_once
from harness.project.repository import Repository


class Comment(Model):
    """Exactly what is shown to the human, and what is sent."""

    owner: str
    repository: str
    number: int
    body: str
    api_url: str
    account: str | None = None

    @property
    def operation(self) -> Operation:
        return Operation(f"comment on #{self.number} of", f"{self.owner}/{self.repository}")

    def preview(self) -> str:
        heading = f"Comment on {self.operation.repository}#{self.number} as {account_label(self.account)}:"
        return f"{heading}\n{quoted(self.body)}"

    def journal(self, session: tuple[Repository, str] | None = None) -> WriteLog:
        facts = self.model_dump(include={"number", "body", "account"})
        return WriteLog({"action": "comment", "repository": self.operation.repository, **facts}, session)


def draft_comment(draft: CommentDraft, repo: Repository | None = None) -> Comment:
    api_url, name = locate(draft, repo)
    comment = Comment(
        owner=name.owner, repository=name.name, number=draft.number, body=mask(draft.body), api_url=api_url
    )
    if not comment.body.strip():
        raise comment.operation.error("invalid_input", "the comment is blank", "write something in it")
    return comment


async def with_account(comment: Comment) -> Comment:
    """Raises if the write token is missing or not valid."""
    async with connect(comment.api_url, comment.operation, write=True) as client:
        return comment.model_copy(update={"account": await acting_account(client)})


async def post_comment(comment: Comment, session: tuple[Repository, str] | None = None) -> Posted:
    """Call this only once a human has agreed to `comment.preview()`."""
    name = RepositoryName(owner=comment.owner, name=comment.repository)
    async with connect(comment.api_url, comment.operation, write=True) as client:
        path = f"repos/{name}/issues/{comment.number}/comments"
        created = await send_once(client, path, {"body": comment.body}, comment.journal(session))
    return Posted(
        repository=name, number=comment.number, url=created.get("html_url"), account=comment.account
    )
