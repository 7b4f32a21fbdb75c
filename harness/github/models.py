"""What is asked of GitHub and what comes back. The command line and the tools share these models."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError

from harness.core.model import Model
from harness.core.secrets import without_credentials
from harness.github.errors import Operation

DEFAULT_LIMIT = 10
MAX_LIMIT = 100
MAX_BODY = 65536


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


Limit = Annotated[int, Field(ge=1, le=MAX_LIMIT), BeforeValidator(_not_boolean)]


class Query(Model):
    model_config = ConfigDict(extra="forbid")
    purpose: ClassVar[str] = "read the issues of"

    owner: str | None = Field(default=None, description="A user or an organization.")
    repository: str | None = Field(
        default=None, description="Its name. Leave out both to mean this project's origin."
    )

    @classmethod
    def of(cls, **values: Any) -> Self:
        """For the command line. A tool's arguments are checked against the same model by Orchy."""
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            name, reason = problem["loc"][0], problem["msg"].removeprefix("Input ").removeprefix("String ")
            hint = (
                f"give --limit a number from 1 to {MAX_LIMIT}" if name == "limit" else f"correct the {name}"
            )
            operation = cls.model_construct(**values).operation
            raise operation.error("invalid_input", f"the {name} {reason}", hint) from error

    @property
    def operation(self) -> Operation:
        """With the repository as it was typed."""
        typed = "/".join(filter(None, (self.owner, self.repository)))
        return Operation(self.purpose, without_credentials(typed) or "origin")


class IssueQuery(Query):
    purpose = "list the issues of"

    limit: Limit = DEFAULT_LIMIT


class CommitQuery(Query):
    purpose = "list the commits of"

    limit: Limit = DEFAULT_LIMIT
    since: str | None = Field(
        default=None, description="An ISO day or timestamp, such as 2026-03-04. Days are UTC."
    )
    until: str | None = Field(default=None, description="The same. A day is included.")
    last: str | None = Field(
        default=None, description="A span such as 7d or 12h, in place of since and until."
    )


class CommentDraft(Query):
    purpose = "comment in"

    number: Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)] = Field(
        description="The issue or pull request."
    )
    body: str = Field(min_length=1, max_length=MAX_BODY, description="The comment, in Markdown.")


class RepositoryName(Model):
    owner: str
    name: str

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}"

    def same_as(self, other: object) -> bool:
        """GitHub ignores case."""
        return str(self).lower() == str(other).lower()


class Issue(Model):
    number: int
    title: str
    url: str
    author: str | None
    labels: list[str]
    created: str | None


class IssueList(Model):
    repository: RepositoryName
    issues: list[Issue]
    truncated: bool


class Commit(Model):
    sha: str
    message: str
    author: str | None
    date: str | None
    committed: str | None
    url: str


class CommitList(Model):
    repository: RepositoryName
    commits: list[Commit]
    truncated: bool


class Posted(Model):
    repository: RepositoryName
    number: int
    url: str | None
    account: str | None
