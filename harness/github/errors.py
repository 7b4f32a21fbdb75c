"""The six ways in which a GitHub operation fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from harness.core.errors import HarnessError, InputError

Kind = Literal["invalid_input", "auth", "rate_limited", "not_found", "temporary", "cancelled"]


class GitHubError(HarnessError):
    def __init__(self, kind: Kind, message: str, *hints: str, **details: Any) -> None:
        super().__init__(kind, message, *hints, **details)
        self.exit_code = {"invalid_input": 2, "cancelled": 130}.get(kind, 1)


@dataclass(frozen=True)
class Operation:
    """What is being done, so that every error can say so."""

    name: str
    """Reads on into the repository's name, as in "list the issues of"."""
    repository: str

    def error(self, kind: Kind, cause: str, *hints: str, **details: Any) -> GitHubError:
        return GitHubError(
            kind,
            f"could not {self.name} {self.repository}: {cause}",
            *hints,
            operation=self.name.rpartition(" ")[0],
            repository=self.repository,
            cause=cause,
            **details,
        )

    @contextmanager
    def checking_input(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self.error("invalid_input", error.message, *error.hints) from error
